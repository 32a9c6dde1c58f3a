// The expansions of maths functions, on f32 scalars unless they say otherwise.
//
// They lean only on what Vulkan promises: sums and products that round either way, an fma that may
// not be fused, denormals that may flush, division to 2.5 ULP by 2^-126 up to 2^126, inversesqrt to
// 2 ULP, exp2 to 3 + 2|x| ULP, and log2 to 3 ULP or 2^-21. The polynomials are minimax fits,
// weighted for the relative error of the final result. docs/maths.md has the bounds that follow.

#ifndef IRON_LIB_TRANSFORMS_MATH_FUNCTIONS_H
#define IRON_LIB_TRANSFORMS_MATH_FUNCTIONS_H

#include "iron/Dialect/Emitter.h"

#include <limits>
#include <numbers>

namespace iron::maths {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kPi = std::numbers::pi, kLn2 = std::numbers::ln2, kLog2E = std::numbers::log2e;

// Floats.cpp: exact operations, and the tools that the other families share.

Num bitsOf(Num x);
Num fromBits(Num bits);
Num toFloat(Num integer);
Num toInteger(Num x);
Num absolute(Num x);
Num copySign(Num magnitude, Num sign);
/// `value`, negated if `x` is negative. It costs less than `copySign`.
Num timesSignOf(Num value, Num x);
Num isNaN(Num x);
Num isInfinite(Num x);
Num isFinite(Num x);
Num floor(Num x);
Num trunc(Num x);
Num roundToEven(Num x);
Num roundAway(Num x);
/// NaN if either is.
Num maximum(Num x, Num y);
Num minimum(Num x, Num y);
/// NaN only if both are.
Num minimumNumber(Num x, Num y);
/// C's fmod.
Num floatRemainder(Num x, Num y);

Num fma(Num x, Num::Operand factor, Num::Operand addend);
/// Coefficients run from the constant term up.
Num polynomial(Num x, llvm::ArrayRef<double> coefficients);
/// x + c0 x^3 + c1 x^5 and so on.
Num oddPolynomial(Num x, llvm::ArrayRef<double> coefficients);
/// 2^n, for an integer from -126 to 127.
Num powerOfTwo(Num n);
/// x * 2^n, for an integer from -252 to 254.
Num scaled(Num x, Num n);
/// A square root that is closer than Vulkan's own, for 0 and for 2^-100 up to 2^126.
Num refinedRoot(Num x);

// Exponentials.cpp

/// e^x, as (1 + excess) * 2^exponent.
struct Exponential {
  Num exponent, excess;
};
/// For |x| up to 170. Unlike the device's exp, it does not lose precision as x grows.
Exponential splitExp(Num x);

Num deviceExp2(Num x);
Num expm1(Num x);
Num sigmoid(Num x);
Num log(Num x);
Num log2(Num x);
Num log10(Num x);
Num log1p(Num x);
Num pow(Num x, Num y);

// Trigonometry.cpp

Num sin(Num x);
Num cos(Num x);
Num tan(Num x);
Num asin(Num x);
Num acos(Num x);
Num atan(Num x);
Num atan2(Num y, Num x);

// Hyperbolics.cpp

Num sinh(Num x);
Num cosh(Num x);
Num tanh(Num x);
Num asinh(Num x);
Num acosh(Num x);
Num atanh(Num x);

// ErrorFunction.cpp

Num erf(Num x);
Num erfinv(Num x);

// Integers.cpp, on i32 and i64.

Num signedRemainder(Num a, Num b);
Num floorQuotient(Num a, Num b);
Num ceilQuotient(Num a, Num b);
Num unsignedQuotient(Num a, Num b);
Num unsignedRemainder(Num a, Num b);
Num unsignedCeilQuotient(Num a, Num b);
Num countOnes(Num a);
Num countLeadingZeros(Num a);
Num integerPower(Num base, Num exponent);

} // namespace iron::maths

#endif
