// Vulkan's own sine has an absolute error of 2^-11, and only up to pi, so none of these use it.

#include "Functions.h"

using namespace mlir;

namespace iron::maths {
namespace {

/// quadrant * pi/2 + rest, where the rest is within about pi/4 of 0.
struct Angle {
  Num quadrant, rest;
};

constexpr double kLargeAngle = 0x1p15;

/// Cody and Waite's reduction.
Angle reduceSmall(Num a) {
  // pi/2 in pieces of 9 bits, whose products with a quadrant of 15 bits are exact.
  constexpr std::array kPieces{0x1.92p+0, 0x1.f8p-12, 0x1.aap-19,
                               0x1.1p-30, 0x1.68p-39, 0x1.84698ap-48};
  Num quadrant = roundToEven(a * (2 / kPi)), rest = a;
  for (double piece : kPieces)
    rest = fma(quadrant, -piece, rest);
  return {toInteger(quadrant), rest};
}

/// The high word of the product of 24 bits and 32.
Num highProduct(Num mantissa, Num word) {
  Num top = mantissa >> 16, bottom = mantissa & 0xffff, left = word >> 16, right = word & 0xffff;
  Num cross = bottom * left + ((bottom * right) >> 16);
  return top * left + (cross >> 16) + ((top * right + (cross & 0xffff)) >> 16);
}

/// Payne and Hanek's reduction: of all the bits of 2/pi, only 96 matter to a * 2/pi modulo 4.
Angle reduceLarge(Num a) {
  // The first word lies before the binary point.
  constexpr std::array<uint32_t, 8> kTwoOverPi{0,          0xa2f9836e, 0x4e441529, 0xfc2757d1,
                                               0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab};
  constexpr size_t kWindowWords = 4;
  Num bits = bitsOf(a), mantissa = (bits & 0x7fffff) | 0x800000;
  Num start = (bits >> 23) - 120, firstWord = start >> 5, shift = start & 31;
  SmallVector<Num> words;
  for (size_t i = 0; i < kWindowWords; ++i) {
    Num word = bits.like(kTwoOverPi[i]);
    for (size_t first = 1; first + kWindowWords <= kTwoOverPi.size(); ++first)
      word = word.unless(firstWord.equals(first), kTwoOverPi[first + i]);
    words.push_back(word);
  }
  // A shift by all 32 bits is undefined, so the right one goes in two steps.
  for (size_t i = 0; i + 1 < kWindowWords; ++i)
    words[i] = (words[i] << shift) | (words[i + 1] >> 1 >> (shift ^ 31));

  // The product, with 2 bits before the point and 62 after.
  Num middle = mantissa * words[1], low = middle + highProduct(mantissa, words[2]);
  Num high = mantissa * words[0] + highProduct(mantissa, words[1]);
  high = high.unless(low.below(middle), high + 1);

  Num quadrant = (high + (1 << 29)) >> 30, fraction = high - (quadrant << 30);
  Num sign = fraction.shiftRightSigned(31);
  Num tail = a.builder().make<arith::UIToFPOp>(a.type(), low ^ sign);
  Num size = fma(tail, 0x1p-32, toFloat(fraction ^ sign)) * (kPi * 0x1p-31);
  return {quadrant, timesSignOf(size, fromBits(sign)).where(isFinite(a), kNaN)};
}

/// Reduces |x|. Large angles are rare and cost several times as much, so they get a branch.
Angle reduce(Num x) {
  Emitter &emit = x.builder();
  Num a = absolute(x);
  Angle small = reduceSmall(a);
  auto choice = emit.create<scf::IfOp>(TypeRange{small.quadrant.type(), a.type()}, a >= kLargeAngle,
                                       /*withElseRegion=*/true);
  auto yield = [&](Angle angle) {
    emit.create<scf::YieldOp>(ArrayRef<Value>{angle.quadrant, angle.rest});
  };
  emit.setInsertionPointToEnd(choice.thenBlock());
  yield(reduceLarge(a));
  emit.setInsertionPointToEnd(choice.elseBlock());
  yield(small);
  emit.setInsertionPointAfter(choice);
  return {emit(choice.getResult(0)), emit(choice.getResult(1))};
}

Num sinNearZero(Num r) { return oddPolynomial(r, {-0.16666654, 0.008332106, -0.00019507846}); }

Num cosNearZero(Num r) {
  return polynomial(r * r, {1, -0.5, 0.041666646, -0.0013887304, 2.4431201e-05});
}

Num isOdd(Num quadrant) { return (quadrant & 1).differs(0); }

Num sinOf(Angle angle) {
  Num value = sinNearZero(angle.rest);
  value = value.unless(isOdd(angle.quadrant), cosNearZero(angle.rest));
  return timesSignOf(value, fromBits(angle.quadrant << 30));
}

/// asin(a) where a is at most 1/2, and above that acos(a) / 2.
struct Arc {
  Num isSteep, angle;
};

Arc arcOf(Num a) {
  Num isSteep = a > 0.5, sine = refinedRoot(fma(a, -0.5, 0.5)).where(isSteep, a);
  Num angle = oddPolynomial(sine, {0.16666752, 0.0749531, 0.04546902, 0.024185503, 0.042157013});
  return {isSteep, angle.unless(a > 1, kNaN)};
}

/// The angle of a slope from 0 to 1, or where `isSteep` of its reciprocal.
Num angleOfSlope(Num slope, Num isSteep) {
  Num angle = oddPolynomial(slope, {-0.33333153, 0.19993769, -0.14211024, 0.10665893, -0.075519934,
                                    0.043209426, -0.01636652, 0.0029203598});
  return angle.unless(isSteep, angle.like(kPi / 2) - angle);
}

} // namespace

Num sin(Num x) { return timesSignOf(sinOf(reduce(x)), x); }

Num cos(Num x) {
  auto [quadrant, rest] = reduce(x);
  return sinOf({quadrant + 1, rest});
}

Num tan(Num x) {
  auto [quadrant, rest] = reduce(x);
  Num sine = sinNearZero(rest), cosine = cosNearZero(rest), odd = isOdd(quadrant);
  Num dividend = sine.unless(odd, -cosine);
  return timesSignOf(dividend / cosine.unless(odd, sine), x);
}

Num asin(Num x) {
  auto [isSteep, angle] = arcOf(absolute(x));
  return timesSignOf(angle.unless(isSteep, fma(angle, -2, kPi / 2)), x);
}

Num acos(Num x) {
  auto [isSteep, angle] = arcOf(absolute(x));
  Num twice = angle * 2, steep = twice.unless(x < 0, x.like(kPi) - twice);
  return steep.where(isSteep, -timesSignOf(angle, x) + kPi / 2);
}

Num atan(Num x) {
  Num a = absolute(x), isSteep = a > 1;
  Num slope = a.unless(isSteep, (a.like(1) / a).unless(a > 0x1p126, 0));
  return timesSignOf(angleOfSlope(slope, isSteep), x);
}

Num atan2(Num y, Num x) {
  // Scaling keeps the divisor within the range that Vulkan divides by.
  Num rise = absolute(y), run = absolute(x), size = rise + run;
  Num scale = x.like(1).unless(size > 0x1p64, 0x1p-32).unless(size < 0x1p-64, 0x1p32);
  rise = rise * scale;
  run = run * scale;
  Num isSteep = rise > run, lesser = run.where(isSteep, rise);
  Num slope = (lesser / rise.where(isSteep, run)).unless(rise.equals(run), 1);
  Num angle = angleOfSlope(slope.unless(lesser.equals(0), 0), isSteep);
  angle = angle.unless(bitsOf(x) < 0, x.like(kPi) - angle);
  return timesSignOf(angle, y).unless(isNaN(size), kNaN);
}

} // namespace iron::maths
