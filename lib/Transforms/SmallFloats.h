// Conversions between f32 and the bits of f16 or bf16, held in the low half of an i32.

#ifndef IRON_LIB_TRANSFORMS_SMALLFLOATS_H
#define IRON_LIB_TRANSFORMS_SMALLFLOATS_H

#include "iron/Dialect/Emitter.h"

namespace iron {

Num decodeBFloat(Num bits);
/// The low (0) or high f16 of a word. It is exact, for denormals too.
Num decodeHalf(Num bits, int64_t position, TargetAttr target);

/// Rounds to nearest even.
Num encodeSmallFloat(Num value, mlir::Type small, TargetAttr target);
/// The nearest f16, as an f32 again. It needs no promise from the device.
Num roundToHalf(Num value);

/// A word of two f16, by the device's own conversion. A null `high` is zero.
Num encodeHalves(Num low, mlir::Value high);

} // namespace iron

#endif
