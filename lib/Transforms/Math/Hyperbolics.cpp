#include "Functions.h"

namespace iron::maths {
namespace {

/// e^a / 2 + sign * e^-a / 2. Halving first keeps it finite a little past where e^a overflows.
Num combinedExponentials(Num a, double sign) {
  auto [exponent, excess] = splitExp(a);
  Num half = scaled(excess + 1, exponent - 1);
  return (half + a.like(0.25 * sign) / half).unless(a > 20, half).unless(a > 90, kInfinity);
}

/// log(1 + excess), or log(2a) where `a` is so large that its square would be all that counts.
Num logOrAsymptote(Num excess, Num a) {
  Num isLarge = a > 0x1p24, logarithm = log1p(excess.unless(isLarge, a));
  return logarithm.unless(isLarge, logarithm + kLn2);
}

} // namespace

Num sinh(Num x) {
  Num a = absolute(x), series = oddPolynomial(a, {0.16666716, 0.008330274, 0.00020372833});
  return timesSignOf(series.unless(a >= 1, combinedExponentials(a, -1)), x);
}

Num cosh(Num x) { return combinedExponentials(absolute(x), 1).unless(x.equals(0), 1); }

Num tanh(Num x) {
  // The difference cancels near 0, where the series serves.
  Num a = absolute(x), decay = deviceExp2(a * (-2 * kLog2E));
  Num series = oddPolynomial(a, {-0.33332947, 0.13320729, -0.052672014, 0.016437892});
  Num shortfall = decay / fma(decay, 0.5, 0.5);
  return timesSignOf(series.unless(a > 0.55, a.like(1) - shortfall), x);
}

Num asinh(Num x) {
  Num a = absolute(x), square = a * a;
  return timesSignOf(logOrAsymptote(a + square / (refinedRoot(square + 1) + 1), a), x);
}

Num acosh(Num x) {
  Num excess = x - 1, root = refinedRoot(fma(excess, excess, excess * 2));
  return logOrAsymptote(excess + root, x).unless(x < 1, kNaN);
}

Num atanh(Num x) {
  // 2a / (1 - a), with the division's error confined to the smaller term.
  Num a = absolute(x), twice = a * 2, excess = twice + twice * a / (-a + 1);
  return timesSignOf((log1p(excess) * 0.5).unless(a > 1, kNaN), x);
}

} // namespace iron::maths
