#include "Functions.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace iron::maths {
namespace {

unsigned widthOf(Num a) { return a.type().getIntOrFloatBitWidth(); }

/// SPIR-V leaves a divisor of 0 undefined, and the lowest integer over -1. For both, NumPy gives
/// the product, so this turns them into that over 1. In a loop, only one multiplication is left.
std::pair<Num, Num> safeToDivide(Num a, Num b) {
  if (getConstantIntValue(Value(b)).value_or(0) > 0)
    return {a, b};
  Num isEdge = (b + 1).below(2);
  Num dividend = a * b.where(isEdge, 1);
  return {dividend, b.unless(isEdge, 1)};
}

Num roundedQuotient(Num a, Num b, bool up) {
  APInt divisor;
  if (matchPattern(b, m_ConstantInt(&divisor)) && divisor.isStrictlyPositive() &&
      divisor.isPowerOf2()) {
    Num floor = a.shiftRightSigned(divisor.logBase2());
    return up ? floor.where((a & (b - 1)).equals(0), floor + 1) : floor;
  }
  std::tie(a, b) = safeToDivide(a, b);
  Num quotient = a.builder().make<arith::DivSIOp>(a, b);
  Num inexact = (quotient * b).differs(a), negative = (a ^ b) < 0;
  return up ? quotient.unless(inexact & !negative, quotient + 1)
            : quotient.unless(inexact & negative, quotient - 1);
}

} // namespace

/// SPIR-V's own is undefined for negative operands.
Num signedRemainder(Num a, Num b) {
  std::tie(a, b) = safeToDivide(a, b);
  return a - a.builder().make<arith::DivSIOp>(a, b) * b;
}

Num floorQuotient(Num a, Num b) { return roundedQuotient(a, b, /*up=*/false); }

Num ceilQuotient(Num a, Num b) { return roundedQuotient(a, b, /*up=*/true); }

Num unsignedQuotient(Num a, Num b) { return (a / b.unless(b.equals(0), 1)).unless(b.equals(0), 0); }

Num unsignedRemainder(Num a, Num b) { return a % b.unless(b.equals(0), 1); }

Num unsignedCeilQuotient(Num a, Num b) {
  return (unsignedQuotient(a - 1, b) + 1).unless(a.equals(0) | b.equals(0), 0);
}

Num countOnes(Num a) {
  Emitter &emit = a.builder();
  if (widthOf(a) == 32)
    return emit.make<math::CtPopOp>(a);
  // Vulkan counts only the bits of a word.
  Num low = countOnes(emit.make<arith::TruncIOp>(emit.getI32Type(), a));
  Num high = countOnes(emit.make<arith::TruncIOp>(emit.getI32Type(), a >> 32));
  return emit.make<arith::ExtUIOp>(a.type(), low + high);
}

Num countLeadingZeros(Num a) {
  for (unsigned shift = 1; shift < widthOf(a); shift *= 2)
    a = a | (a >> shift);
  return countOnes(a ^ -1);
}

Num integerPower(Num base, Num exponent) {
  // By squaring. A negative exponent gives 1 / base^n, truncated, so only its parity counts.
  Emitter &emit = base.builder();
  Num isNegative = exponent < 0, bits = exponent.unless(isNegative, exponent & 1);
  Num length = -countLeadingZeros(bits) + widthOf(bits);
  Num zero = base.like(0), one = base.like(1);
  auto loop = emit.create<scf::ForOp>(zero, length, one, ArrayRef<Value>{one, base});
  emit.setInsertionPointToStart(loop.getBody());
  Num product = emit(loop.getRegionIterArg(0)), factor = emit(loop.getRegionIterArg(1));
  Num isSet = ((bits >> loop.getInductionVar()) & 1).differs(0);
  emit.create<scf::YieldOp>(
      ArrayRef<Value>{product.unless(isSet, product * factor), factor * factor});
  emit.setInsertionPointAfter(loop);
  return emit(loop.getResult(0)).unless(isNegative & base.differs(1) & base.differs(-1), 0);
}

} // namespace iron::maths
