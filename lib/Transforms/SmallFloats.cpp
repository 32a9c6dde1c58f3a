#include "SmallFloats.h"

#include "iron/Analysis/Layouts.h"

using namespace mlir;

namespace iron {
namespace {

constexpr uint32_t kInfinity = 0x7f800000, kSign = 0x80000000;
constexpr int kMantissaBits = 23, kHalfMantissaBits = 10;

/// The bits of the f32 that is 2 to this power.
constexpr uint32_t powerOfTwo(int exponent) { return (127 + exponent) << kMantissaBits; }

constexpr uint32_t kLeastNormalHalf = powerOfTwo(-14);

template <typename CastOp>
Value exactCast(Emitter &emit, Type type, Value value) {
  auto cast = emit.create<CastOp>(type, value);
  cast->setAttr(kExactAttr, emit.getUnitAttr());
  return cast;
}

Num exactly(Num result) {
  Value(result).getDefiningOp()->setAttr(kExactAttr, result.builder().getUnitAttr());
  return result;
}

Num bitsOf(Num real) { return real.as(real.builder().getI32Type()); }
Num realOf(Num bits) { return bits.as(bits.builder().getF32Type()); }

/// What `body` gives for `operand`. A tile's conversions would otherwise be much of a module.
Num asRoutine(Num operand, function_ref<Num(Num)> body) {
  Emitter &emit = operand.builder();
  auto routine = emit.create<RoutineOp>(operand.type(), operand);
  OpBuilder::InsertionGuard guard(emit);
  Block *block = emit.createBlock(&routine.getBody(), {}, operand.type(), emit.getLoc());
  Num result = body(emit(block->getArgument(0)));
  emit.create<ResultOp>(result);
  routine.getResult().setType(result.type());
  return emit(routine);
}

/// The bits of the power of two that the mantissa of the nearest f16 is scaled by.
Num halfBinadeOf(Num bits) { return (bits & kInfinity).combine(Combine::UMax, kLeastNormalHalf); }

/// `value` in last places of an f16 of that binade, as a whole number. The product is exact, so no
/// rounding mode plays a part.
Num inLastPlaces(Num value, Num binade) {
  Num perUnit = realOf(binade.like(powerOfTwo(kHalfMantissaBits) + powerOfTwo(0)) - binade);
  return exactly(value.builder().make<math::RoundEvenOp>(exactly(value * perUnit)));
}

/// The mantissa of the nearest f16, with its leading one if it has one.
Num halfMantissaOf(Num magnitude, Num binade) {
  return magnitude.builder().make<arith::FPToUIOp>(binade.type(),
                                                   inLastPlaces(realOf(magnitude), binade));
}

/// Any device widens a normal half exactly. The mantissa is also read as a denormal's, which comes
/// to more only if the device flushed one.
Num decodeHalfAndMend(Num word, int64_t position) {
  Emitter &emit = word.builder();
  Num wide = emit.make<UnpackHalfOp>(word & 0x7fff7fff, position);
  // The last place of 0.5 is the least denormal half.
  Num denormal = exactly(realOf(((word >> 16 * position) & 0x3ff) | powerOfTwo(-1)) - 0.5);
  Num sign = (word << 16 * (1 - position)) & kSign;
  return realOf(bitsOf(wide).combine(Combine::UMax, bitsOf(denormal)) | sign);
}

Num castToHalves(Num low, Value high) {
  Emitter &emit = low.builder();
  Type half = emit.getF16Type();
  Value first = exactCast<arith::TruncFOp>(emit, half, low);
  Value pair = emit.pack(
      {first, high ? exactCast<arith::TruncFOp>(emit, half, high) : Value(emit.constant(half, 0))});
  Value word = emit.create<vector::BitCastOp>(VectorType::get({1}, emit.getI32Type()), pair);
  return emit(emit.create<vector::ExtractOp>(word, 0));
}

Num halfSignOf(Num bits) { return (bits >> 16) & 0x8000; }

/// For a device that rounds to nearest even, but may flush the result.
Num encodeHalfAndMend(Num value) {
  Num bits = bitsOf(value), magnitude = bits & ~kSign, least = bits.like(kLeastNormalHalf);
  Num denormal = halfMantissaOf(magnitude, least) | halfSignOf(bits);
  return denormal.where(magnitude < least, castToHalves(value, nullptr));
}

Num encodeHalfInAnyMode(Num value) {
  Num bits = bitsOf(value), magnitude = bits & ~kSign;
  // A mantissa that rounds up carries into the exponent, and 2^16 comes out as infinity.
  Num clamped = magnitude.combine(Combine::UMin, powerOfTwo(16)), binade = halfBinadeOf(clamped);
  Num exponent = (binade - kLeastNormalHalf) >> (kMantissaBits - kHalfMantissaBits);
  return (exponent + halfMantissaOf(clamped, binade)).unless(magnitude > kInfinity, 0x7e00) |
         halfSignOf(bits);
}

Num roundInAnyMode(Num value) {
  constexpr double leastThatOverflows = 65520, lastPlace = 1.0 / (1 << kHalfMantissaBits);
  Num binade = halfBinadeOf(bitsOf(value));
  Num isFinite = value.builder().make<math::AbsFOp>(value) < leastThatOverflows;
  Num mantissa = inLastPlaces(value, binade) * value.like(lastPlace).where(isFinite, HUGE_VAL);
  return exactly(exactly(mantissa) * realOf(binade));
}

Num encodeBFloat(Num value) {
  Num bits = bitsOf(value), upper = bits >> 16;
  // Rounding could carry a NaN into an infinity or a zero.
  return ((bits + 0x7fff + (upper & 1)) >> 16).unless((bits & ~kSign) > kInfinity, upper | 0x40);
}

} // namespace

Num decodeBFloat(Num bits) { return realOf(bits << 16); }

Num decodeHalf(Num bits, int64_t position, TargetAttr target) {
  if (!hasExactHalves(target))
    return asRoutine(bits, [&](Num word) { return decodeHalfAndMend(word, position); });
  Emitter &emit = bits.builder();
  Value word = emit.create<vector::FromElementsOp>(VectorType::get({1}, bits.type()), Value(bits));
  Value pair = emit.create<vector::BitCastOp>(VectorType::get({2}, emit.getF16Type()), word);
  Value half = emit.create<vector::ExtractOp>(pair, position);
  return emit(exactCast<arith::ExtFOp>(emit, emit.getF32Type(), half));
}

Num roundToHalf(Num value) { return asRoutine(value, roundInAnyMode); }

Num encodeHalves(Num low, Value high) {
  // NVIDIA's driver cancels a rounding against a later widening, NoContraction or not. It cannot
  // see through a zero that only the host knows to be one.
  Num bits = castToHalves(low, high);
  return bits ^ low.builder().make<ArgumentOp>(bits.type(), "0");
}

Num encodeSmallFloat(Num value, Type small, TargetAttr target) {
  if (small.isBF16())
    return encodeBFloat(value);
  if (hasExactHalves(target))
    return encodeHalves(value, nullptr);
  bool roundsToEven = target.has("shaderFloat16") && target.has("shaderRoundingModeRTEFloat16");
  return asRoutine(value, roundsToEven ? encodeHalfAndMend : encodeHalfInAnyMode);
}

} // namespace iron
