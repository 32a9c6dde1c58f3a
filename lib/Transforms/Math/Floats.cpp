#include "Functions.h"

using namespace mlir;

namespace iron::maths {
namespace {

constexpr uint32_t kSignBit = 0x80000000, kInfinityBits = 0x7f800000;

Num magnitudeBits(Num x) { return bitsOf(x) & ~kSignBit; }

/// One comparison, where `isNaN` takes two steps to work on devices that do not preserve NaN.
Num comparesAsNaN(Num x) { return x.differs(x); }

/// A finite magnitude, as mantissa * 2^(exponent - 150).
struct Unpacked {
  Num mantissa, exponent;
};

Unpacked unpack(Num x) {
  Num bits = magnitudeBits(x);
  Num exponent = x.builder().make<arith::MaxUIOp>(bits >> 23, bits.like(1));
  return {bits - ((exponent - 1) << 23), exponent};
}

} // namespace

Num bitsOf(Num x) { return x.as(x.builder().getI32Type()); }

Num fromBits(Num bits) { return bits.as(bits.builder().getF32Type()); }

Num toFloat(Num integer) {
  return integer.builder().make<arith::SIToFPOp>(integer.builder().getF32Type(), integer);
}

Num toInteger(Num x) { return x.builder().make<arith::FPToSIOp>(x.builder().getI32Type(), x); }

Num absolute(Num x) { return x.builder().make<math::AbsFOp>(x); }

Num copySign(Num magnitude, Num sign) {
  return timesSignOf(fromBits(magnitudeBits(magnitude)), sign);
}

Num timesSignOf(Num value, Num x) {
  Num sign = bitsOf(x) & kSignBit;
  return fromBits(bitsOf(value) ^ sign);
}

Num isNaN(Num x) { return magnitudeBits(x) > kInfinityBits; }

Num isInfinite(Num x) { return magnitudeBits(x).equals(kInfinityBits); }

Num isFinite(Num x) { return magnitudeBits(x) < kInfinityBits; }

Num floor(Num x) { return x.builder().make<math::FloorOp>(x); }

Num trunc(Num x) { return timesSignOf(floor(absolute(x)), x); }

Num roundToEven(Num x) { return x.builder().make<math::RoundEvenOp>(x); }

Num roundAway(Num x) {
  Num a = absolute(x), whole = floor(a);
  return timesSignOf(whole.unless(a - whole >= 0.5, whole + 1), x);
}

// Constants are on the right by now, so testing that side folds away.

Num maximum(Num x, Num y) { return y.where((x < y) | comparesAsNaN(y), x); }

Num minimum(Num x, Num y) { return y.where((x > y) | comparesAsNaN(y), x); }

Num minimumNumber(Num x, Num y) { return x.where((x < y) | comparesAsNaN(y), y); }

Num floatRemainder(Num x, Num y) {
  // Long division of the mantissas, by the 8 bits that a word has to spare. Vulkan's own remainder
  // goes through a rounded quotient, and so can be wrong by a whole y.
  Emitter &emit = x.builder();
  Unpacked dividend = unpack(x), divisor = unpack(y);
  Num isZero = divisor.mantissa.equals(0), modulus = divisor.mantissa.unless(isZero, 1);
  Num gap = dividend.exponent - divisor.exponent, first = gap.like(0), step = gap.like(8);
  Value initial = dividend.mantissa % modulus;
  auto loop = emit.create<scf::ForOp>(first, gap, step, initial);
  emit.setInsertionPointToStart(loop.getBody());
  Num shift = emit.make<arith::MinUIOp>(gap - loop.getInductionVar(), step);
  emit.create<scf::YieldOp>(Value((emit(loop.getRegionIterArg(0)) << shift) % modulus));
  emit.setInsertionPointAfter(loop);

  Num rest = scaled(toFloat(emit(loop.getResult(0))), divisor.exponent - 150);
  Num result = timesSignOf(rest, x).unless(gap < 0, x);
  return result.unless(isZero | isNaN(y) | !isFinite(x), kNaN);
}

Num fma(Num x, Num::Operand factor, Num::Operand addend) {
  Num second = x.like(factor), third = x.like(addend);
  return x.builder().make<math::FmaOp>(x, second, third);
}

Num polynomial(Num x, ArrayRef<double> coefficients) {
  Num sum = x.like(coefficients.back());
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = fma(sum, x, coefficient);
  return sum;
}

Num oddPolynomial(Num x, ArrayRef<double> coefficients) {
  Num square = x * x;
  return fma(polynomial(square, coefficients) * square, x, x);
}

Num powerOfTwo(Num n) { return fromBits((n + 127) << 23); }

Num scaled(Num x, Num n) {
  Num half = n.shiftRightSigned(1);
  return x * powerOfTwo(half) * powerOfTwo(n - half);
}

Num refinedRoot(Num x) {
  Num inverse = x.builder().make<math::RsqrtOp>(x);
  Num root = x * inverse, residual = fma(-root, root, x);
  return fma(inverse * 0.5, residual, root).unless(x.equals(0), 0);
}

} // namespace iron::maths
