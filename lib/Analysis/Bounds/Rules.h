// What each op of arithmetic makes of its operands' bounds.

#ifndef IRON_ANALYSIS_BOUNDS_RULES_H
#define IRON_ANALYSIS_BOUNDS_RULES_H

#include "Interval.h"
#include "iron/Analysis/Bounds/Notes.h"

namespace iron::bounds {

/// For an op that takes its operands as signed.
Bounds applyRule(mlir::Operation *op, llvm::ArrayRef<Bounds> operands);
Bounds applyNote(Note::Function function, llvm::ArrayRef<Bounds> arguments);

/// Whether it is a comparison, or `and`, `or` or `xor` of conditions.
bool isCondition(mlir::Operation *op);
/// Whether its result is right if it fits, even if its operands do not.
bool isExactInLowBits(mlir::Operation *op);
/// Whether its result fits if its operands do.
bool neverGrows(mlir::Operation *op);
/// Whether it mixes the bits of what is not a whole size, and so is meant to wrap.
bool isHash(mlir::Operation *op, llvm::ArrayRef<Bounds> operands);

} // namespace iron::bounds

#endif
