// A run's elements are separate values, so code for them is written out once for each. Long code
// goes in a loop over a small array instead. The driver unrolls it, and the module stays small.

#ifndef IRON_LIB_CONVERSION_TILESTOTHREADS_ELEMENTLOOPS_H
#define IRON_LIB_CONVERSION_TILESTOTHREADS_ELEMENTLOOPS_H

#include "Share.h"

namespace iron {

/// A new private array of these elements.
mlir::Value arrayHolding(Emitter &emit, llvm::ArrayRef<mlir::Value> elements);

/// What `element` gives for each index below `count`.
Elements fillInLoop(Emitter &emit, mlir::Type type, int64_t count,
                    llvm::function_ref<mlir::Value(Num)> element);

} // namespace iron

#endif
