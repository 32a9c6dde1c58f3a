// Work on two f16 at once, in the halves of a word.

#ifndef IRON_LIB_CONVERSION_TILESTOTHREADS_PAIRS_H
#define IRON_LIB_CONVERSION_TILESTOTHREADS_PAIRS_H

#include "Share.h"

namespace iron {

/// What the elementwise `op` gives for two rows of operands, or nothing if it gains nothing by
/// taking them together.
Elements applyToPair(Emitter &emit, mlir::Operation *op, llvm::ArrayRef<mlir::Value> low,
                     llvm::ArrayRef<mlir::Value> high, TargetAttr target);

} // namespace iron

#endif
