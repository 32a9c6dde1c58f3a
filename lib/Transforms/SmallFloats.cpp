#include "SmallFloats.h"

#include "iron/Analysis/Layouts.h"

using namespace mlir;

namespace iron {
namespace {

constexpr uint32_t kInfinity = 0x7f800000;
/// The difference between the exponent biases of f32 and f16, in f32's exponent field.
constexpr uint32_t kRebias = (127 - 15) << 23;

template <typename CastOp>
Value exactCast(Emitter &emit, Type type, Value value) {
  auto cast = emit.create<CastOp>(type, value);
  cast->setAttr(kExactAttr, emit.getUnitAttr());
  return cast;
}

Num shiftRightToEven(Num bits, Num shift) {
  return (bits + ((bits.like(1) << (shift - 1)) - 1) + ((bits >> shift) & 1)) >> shift;
}

Num decodeHalfWithIntegers(Num bits) {
  Emitter &emit = bits.builder();
  Num magnitude = bits & 0x7fff;
  Num denormal = emit.make<arith::UIToFPOp>(emit.getF32Type(), magnitude) * 0x1p-24;
  Num wide = ((magnitude << 13) + kRebias)
                 .unless(magnitude >= 0x7c00, (magnitude << 13) | kInfinity)
                 .unless(magnitude < 0x400, denormal.as(bits.type()));
  return (wide | ((bits & 0x8000) << 16)).as(emit.getF32Type());
}

Num encodeHalfWithIntegers(Num bits) {
  Emitter &emit = bits.builder();
  Num magnitude = bits & 0x7fffffff;
  Num shift = emit.make<arith::MinUIOp>(bits.like(126) - (magnitude >> 23), bits.like(25));
  Num denormal = shiftRightToEven((magnitude & 0x7fffff) | 0x800000, shift);
  Num half = shiftRightToEven(magnitude - kRebias, bits.like(13))
                 .unless(magnitude < 0x38800000, denormal)
                 .unless(magnitude >= 0x47800000, 0x7c00)
                 .unless(magnitude > kInfinity, 0x7e00);
  return half | ((bits >> 16) & 0x8000);
}

} // namespace

Num decodeSmallFloat(Num bits, Type small, TargetAttr target) {
  Emitter &emit = bits.builder();
  if (small.isBF16())
    return (bits << 16).as(emit.getF32Type());
  return hasExactHalves(target) ? decodeHalfOfWord(bits, 0) : decodeHalfWithIntegers(bits);
}

Num decodeHalfOfWord(Num bits, int64_t position) {
  Emitter &emit = bits.builder();
  Value word = emit.create<vector::FromElementsOp>(VectorType::get({1}, bits.type()), Value(bits));
  Value pair = emit.create<vector::BitCastOp>(VectorType::get({2}, emit.getF16Type()), word);
  Value half = emit.create<vector::ExtractOp>(pair, position);
  return emit(exactCast<arith::ExtFOp>(emit, emit.getF32Type(), half));
}

Num encodeHalves(Num low, Value high) {
  Emitter &emit = low.builder();
  Type half = emit.getF16Type();
  Value first = exactCast<arith::TruncFOp>(emit, half, low);
  Value pair = emit.pack(
      {first, high ? exactCast<arith::TruncFOp>(emit, half, high) : Value(emit.constant(half, 0))});
  Value word = emit.create<vector::BitCastOp>(VectorType::get({1}, emit.getI32Type()), pair);
  // NVIDIA's driver cancels a rounding against a later widening, NoContraction or not. It cannot
  // see through a zero that only the host knows to be one.
  Num bits = emit(emit.create<vector::ExtractOp>(word, 0));
  return bits ^ emit.make<ArgumentOp>(bits.type(), "0");
}

Num encodeSmallFloat(Num value, Type small, TargetAttr target) {
  Emitter &emit = value.builder();
  if (small.isF16() && hasExactHalves(target))
    return encodeHalves(value, nullptr);
  Num bits = value.as(emit.getI32Type());
  if (small.isF16())
    return encodeHalfWithIntegers(bits);
  // Rounding could carry a NaN into an infinity or a zero.
  return shiftRightToEven(bits, bits.like(16))
      .unless((bits & 0x7fffffff) > kInfinity, (bits >> 16) | 0x40);
}

} // namespace iron
