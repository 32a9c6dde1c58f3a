// Exponentials, logarithms and powers. exp and exp2 themselves are the device's.

#include "Functions.h"

using namespace mlir;

namespace iron::maths {
namespace {

/// ln 2 in two parts. The first has 16 bits, so its product with an exponent is exact.
constexpr double kLn2High = 0x1.62e4p-1, kLn2Low = kLn2 - kLn2High;

/// e^r - 1, for |r| up to half of ln 2.
Num expm1NearZero(Num r) {
  Num series = polynomial(r, {0.49999997, 0.16666542, 0.041667428, 0.0083668735, 0.0013872194});
  return fma(series * r, r, r);
}

/// A positive number as (1 + excess) * 2^exponent, with 1 + excess between the roots of 1/2 and 2.
struct Normalised {
  Num exponent, excess;
};

Normalised normalise(Num x) {
  constexpr int32_t kRootOfHalf = 0x3f3504f3;
  Num bits = bitsOf(x), isDenormal = bits.below(0x800000);
  Num normal = bits.unless(isDenormal, bitsOf(toFloat(bits)));
  Num exponent = (normal - kRootOfHalf).shiftRightSigned(23);
  return {exponent.unless(isDenormal, exponent - 149), fromBits(normal - (exponent << 23)) - 1};
}

/// The logarithm of 1 + excess. Vulkan's own has an absolute error here, which swamps the result.
Num logNearOne(Num excess) {
  Num series = polynomial(excess, {-0.49999988, 0.33333325, -0.250016, 0.20001999, -0.16608757,
                                   0.14181265, -0.13244839, 0.12908173, -0.076219074});
  return fma(series * excess, excess, excess);
}

Num naturalLog(Normalised x) {
  Num exponent = toFloat(x.exponent);
  return fma(exponent, kLn2High, fma(exponent, kLn2Low, logNearOne(x.excess)));
}

/// `logarithm`, except where `x` is not positive and finite.
Num withEdges(Num logarithm, Num x) {
  Num bits = bitsOf(x);
  Num result = logarithm.where(bits.below(0x7f800000), x.where(bits > 0, kNaN));
  return result.unless((bits << 1).equals(0), -kInfinity);
}

/// The top 12 bits of the mantissa. Two such numbers multiply exactly, with no need of an fma.
Num leadingHalf(Num x) { return fromBits(bitsOf(x) & 0xfffff000); }

struct Sum {
  Num high, low;
};

/// log2 to about 30 bits, of which `high` has 12.
Sum longLog2(Num x) {
  // ln(1 + f) = 2 atanh(s), where s = f / (2 + f). The residual of that division is exact.
  auto [exponent, f] = normalise(x);
  Num divisor = f + 2, sHigh = leadingHalf(f / divisor), fHigh = leadingHalf(f);
  Num residual = fma(-sHigh, f - fHigh, fma(-sHigh, fHigh, fma(sHigh, -2, f)));
  Num sLow = residual / divisor, s = sHigh + sLow, square = s * s;
  Num rest = fma(polynomial(square, {0.33333388, 0.19988792, 0.14935414}) * square, s, sLow);

  constexpr double kScale = 2 * kLog2E, kScaleHigh = 0x1.716p+1;
  Num whole = toFloat(exponent), first = sHigh * kScaleHigh;
  Num second = fma(rest, kScale, sHigh * (kScale - kScaleHigh));
  Num high = leadingHalf(whole + (first + second));
  return {high, whole - high + first + second};
}

/// a^y, for a that is not negative.
Num positivePower(Num a, Num y) {
  Sum logarithm = longLog2(a);
  Num yHigh = leadingHalf(y), first = yHigh * logarithm.high;
  Num second = fma(y, logarithm.low, (y - yHigh) * logarithm.high);
  Num whole = roundToEven(first + second);
  Num mantissa = expm1NearZero((first - whole + second) * kLn2) + 1;
  Num estimate = y * withEdges(logarithm.high, a);
  return scaled(mantissa, toInteger(whole))
      .unless(estimate > 129, kInfinity)
      .unless(estimate < -151, 0);
}

} // namespace

Exponential splitExp(Num x) {
  Num whole = roundToEven(x * kLog2E);
  return {toInteger(whole), expm1NearZero(fma(whole, -kLn2Low, fma(whole, -kLn2High, x)))};
}

Num deviceExp2(Num x) { return x.builder().make<math::Exp2Op>(x); }

Num expm1(Num x) {
  auto [exponent, excess] = splitExp(x);
  // Halved, because 2^128 is out of range.
  Num half = powerOfTwo(exponent - 1);
  Num result = (fma(half, excess, half - 0.5) * 2).unless(exponent.equals(0), excess);
  return copySign(result.unless(x < -18, 1).unless(x > 89, kInfinity), x);
}

Num sigmoid(Num x) {
  Num decay = deviceExp2(absolute(x) * -kLog2E);
  return decay.where(x < 0, 1) / (decay + 1);
}

Num log(Num x) { return withEdges(naturalLog(normalise(x)), x); }

Num log2(Num x) {
  auto [exponent, excess] = normalise(x);
  return withEdges(fma(logNearOne(excess), kLog2E, toFloat(exponent)), x);
}

Num log10(Num x) {
  constexpr double kLog10E = std::numbers::log10e, kLog10Of2High = 0x1.344p-2;
  auto [exponent, excess] = normalise(x);
  Num whole = toFloat(exponent);
  Num rest = fma(logNearOne(excess), kLog10E, whole * (kLn2 * kLog10E - kLog10Of2High));
  return withEdges(fma(whole, kLog10Of2High, rest), x);
}

Num log1p(Num x) {
  // The rounded sum picks the exponent, and the excess comes from x itself while the 1 matters.
  Num sum = x + 1;
  auto [exponent, excess] = normalise(sum);
  Num scale = powerOfTwo(-exponent);
  Num precise = fma(x, scale, scale - 1).where(exponent < 25, excess);
  Num result = withEdges(naturalLog({exponent, precise}), sum);
  return copySign(result, x);
}

Num pow(Num x, Num y) {
  Num a = fromBits(bitsOf(x) & 0x7fffffff), half = y * 0.5;
  Num isWhole = floor(y).equals(y), isOdd = isWhole & floor(half).differs(half);
  Num magnitude = positivePower(a, y).unless(a.equals(1), 1);
  Num isComplex = (bitsOf(x) < 0) & bitsOf(a).differs(0) & isFinite(x) & !isWhole;
  Num isOne = x.equals(1) | (absolute(y) < 0x1p-126);
  return magnitude.unless(isOdd, timesSignOf(magnitude, x))
      .unless(isComplex | isNaN(x) | isNaN(y), kNaN)
      .unless(isOne, 1);
}

} // namespace iron::maths
