// Conversions between f32 and the bits of f16 or bf16, held in the low half of an i32.

#ifndef IRON_LIB_TRANSFORMS_SMALLFLOATS_H
#define IRON_LIB_TRANSFORMS_SMALLFLOATS_H

#include "iron/Dialect/Emitter.h"

namespace iron {

/// Exact, for denormals too.
Num decodeSmallFloat(Num bits, mlir::Type small, TargetAttr target);

/// Rounds to nearest even.
Num encodeSmallFloat(Num value, mlir::Type small, TargetAttr target);

/// The low (0) or high f16 of a word, by the device's own conversion.
Num decodeHalfOfWord(Num bits, int64_t position);
/// A word of two f16, by the device's own conversion. A null `high` is zero.
Num encodeHalves(Num low, mlir::Value high);

} // namespace iron

#endif
