#include "iron/Dialect/Emitter.h"
#include "iron/Transforms/Passes.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_EXPANDMATHPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

Num bitsOf(Num x) { return x.as(x.builder().getI32Type()); }

Num absolute(Num x) { return x.builder().make<math::AbsFOp>(x); }

Num withSignOf(Num magnitude, Num x) {
  return (bitsOf(magnitude) | (bitsOf(x) & 0x80000000)).as(x.type());
}

Num isNaN(Num x) { return (bitsOf(x) & 0x7fffffff) > 0x7f800000; }

/// Coefficients run from the constant term up.
Num polynomial(Num x, ArrayRef<double> coefficients) {
  Num sum = x.like(coefficients.back());
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = x.builder().make<math::FmaOp>(sum, x, x.like(coefficient));
  return sum;
}

Num tanh(Num x) {
  // The quotient cancels near 0, where the series serves.
  Num a = absolute(x);
  Num series = x * polynomial(x * x, {1, -1. / 3, 2. / 15, -17. / 315, 62. / 2835});
  Num decay = x.builder().make<math::ExpOp>(a * -2);
  Num quotient = (x.like(1) - decay) / (decay + 1);
  return series.where(a < 0.3, withSignOf(quotient.unless(a > 10, 1), x));
}

Num erf(Num x) {
  // Abramowitz and Stegun 7.1.26, whose error is absolute, so again a series serves near 0.
  Num a = absolute(x), square = x * x;
  Num series = x * polynomial(square, {1, -1. / 3, 1. / 10, -1. / 42, 1. / 216, -1. / 1320}) *
               1.1283791670955126;
  Num t = x.like(1) / (a * 0.3275911 + 1);
  Num tail = polynomial(t, {0, 0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429}) *
             x.builder().make<math::ExpOp>(-square);
  return series.where(a < 0.5, withSignOf((x.like(1) - tail).unless(a > 4, 1), x));
}

/// SPIR-V's own signed remainder is undefined for negative operands.
Num signedRemainder(Num a, Num b) { return a - a.builder().make<arith::DivSIOp>(a, b) * b; }

Num roundedQuotient(Num a, Num b, bool up) {
  APInt divisor;
  if (matchPattern(b, m_ConstantInt(&divisor)) && divisor.isStrictlyPositive() &&
      divisor.isPowerOf2()) {
    Num floor = a.shiftRightSigned(divisor.logBase2());
    return up ? floor.where((a & (b - 1)).equals(0), floor + 1) : floor;
  }
  Num quotient = a.builder().make<arith::DivSIOp>(a, b);
  Num inexact = (quotient * b).differs(a), negative = (a ^ b) < 0;
  return up ? quotient.unless(inexact & !negative, quotient + 1)
            : quotient.unless(inexact & negative, quotient - 1);
}

/// Null if Vulkan has the op as it is.
Value expand(Emitter &emit, Operation *op) {
  auto x = [&] { return emit(op->getOperand(0)); };
  auto y = [&] { return emit(op->getOperand(1)); };
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](math::TanhOp) { return tanh(x()); })
      .Case([&](math::ErfOp) { return erf(x()); })
      .Case([&](arith::MaximumFOp) { return x().where((x() > y()) | isNaN(x()), y()); })
      .Case([&](arith::MinimumFOp) { return x().where((x() < y()) | isNaN(x()), y()); })
      .Case([&](arith::RemSIOp) { return signedRemainder(x(), y()); })
      .Case([&](arith::FloorDivSIOp) { return roundedQuotient(x(), y(), /*up=*/false); })
      .Case([&](arith::CeilDivSIOp) { return roundedQuotient(x(), y(), /*up=*/true); })
      .Default([](Operation *) { return nullptr; });
}

struct ExpandMathPass : impl::ExpandMathPassBase<ExpandMathPass> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      auto isWord = [](Type type) { return type.isF32() || type.isInteger(32); };
      if (!llvm::all_of(op->getOperandTypes(), isWord))
        return;
      Operation *before = op->getPrevNode();
      Emitter emit(op);
      Value expansion = expand(emit, op);
      if (!expansion)
        return;
      for (Operation *step = op->getPrevNode(); step != before; step = step->getPrevNode())
        if (isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::DivFOp>(step))
          step->setAttr(kExactAttr, emit.getUnitAttr());
      op->getResult(0).replaceAllUsesWith(expansion);
      op->erase();
    });
  }
};

} // namespace
} // namespace iron
