#include "Rules.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace iron::bounds {
namespace {

/// A place times an odd constant past this is meant to wrap.
constexpr int64_t kHashFactor = 1 << 16;

bool rearranges(Operation *op) {
  return isa<SplatOp, BroadcastOp, ExpandDimsOp, SqueezeOp, TransposeOp, ReshapeOp, SliceOp>(op);
}

Term truthOf(Operation *op, const Term &a, const Term &b) {
  auto compare = dyn_cast<arith::CmpIOp>(op);
  if (!compare)
    return isa<arith::AndIOp>(op)  ? a * b
           : isa<arith::OrIOp>(op) ? isBelow(0, a + b)
                                   : differs(a, b);
  switch (compare.getPredicate()) {
  case arith::CmpIPredicate::eq:
    return 1 - differs(a, b);
  case arith::CmpIPredicate::ne:
    return differs(a, b);
  case arith::CmpIPredicate::slt:
    return isBelow(a, b);
  case arith::CmpIPredicate::sle:
    return 1 - isBelow(b, a);
  case arith::CmpIPredicate::sgt:
    return isBelow(b, a);
  default:
    return 1 - isBelow(a, b);
  }
}

Bounds applyBinaryRule(Operation *op, const Interval &a, const Interval &b) {
  if (isCondition(op))
    return a.isExact() && b.isExact() ? exactly(truthOf(op, a.low, b.low)) : upTo(1);
  return TypeSwitch<Operation *, Bounds>(op)
      .Case([&](arith::AddIOp) { return add(a, b); })
      .Case([&](arith::MulIOp) { return multiply(a, b); })
      .Case([&](arith::FloorDivSIOp) { return divide(a, b); })
      .Case([&](arith::CeilDivSIOp) { return divide(a, b, Rounding::Up); })
      .Case([&](arith::MinSIOp) { return minimum(a, b); })
      .Case([&](arith::MaxSIOp) { return maximum(a, b); })
      .Case([&](arith::ShLIOp) { return shiftLeft(a, b); })
      .Case([&](arith::ShRSIOp) { return shiftRight(a, b); })
      .Case([&](arith::AndIOp) { return bitwiseAnd(a, b); })
      .Case([&](arith::OrIOp) { return bitwiseOr(a, b); })
      .Case([&](arith::XOrIOp) { return bitwiseXor(a, b); })
      .Case([&](math::IPowIOp) { return power(a, b); })
      .Default([](Operation *) { return std::nullopt; });
}

} // namespace

Bounds applyRule(Operation *op, ArrayRef<Bounds> operands) {
  if (isa<arith::SelectOp>(op) && operands[1] && operands[2])
    return choose(operands[0], *operands[1], *operands[2]);
  if (llvm::is_contained(operands, std::nullopt))
    return std::nullopt;
  if (rearranges(op))
    return operands[0];
  if (isa<math::AbsIOp>(op))
    return absolute(*operands[0]);
  return operands.size() == 2 ? applyBinaryRule(op, *operands[0], *operands[1]) : std::nullopt;
}

Bounds applyNote(Note::Function function, ArrayRef<Bounds> arguments) {
  if (!arguments[0] || !arguments[1])
    return std::nullopt;
  const Interval &a = *arguments[0], &b = *arguments[1];
  switch (function) {
  case Note::Function::Range:
    return counter(a, b, arguments[2]);
  case Note::Function::Remainder:
    return remainder(a, b);
  case Note::Function::LeftShift:
    return shiftLeft(a, b);
  case Note::Function::RightShift:
    return shiftRight(a, b);
  }
}

bool isCondition(Operation *op) {
  return isa<arith::CmpIOp, arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op) &&
         getElementTypeOrSelf(op->getResult(0)).isInteger(1);
}

bool isExactInLowBits(Operation *op) {
  return rearranges(op) ||
         isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::ShLIOp, math::IPowIOp,
             arith::AndIOp, arith::OrIOp, arith::XOrIOp, arith::SelectOp>(op);
}

bool neverGrows(Operation *op) {
  return isa<arith::FloorDivSIOp, arith::CeilDivSIOp, arith::MinSIOp, arith::MaxSIOp>(op);
}

bool isHash(Operation *op, ArrayRef<Bounds> operands) {
  auto isWholeSize = [](const Bounds &each) { return each && each->isSize && !each->varies; };
  auto isHashFactor = [](const Bounds &each) {
    std::optional<Int> factor = each ? each->constant() : std::nullopt;
    return factor && abs(*factor) > kHashFactor && *factor % 2 != 0;
  };
  bool mixes = isa<arith::MulIOp>(op) ? llvm::any_of(operands, isHashFactor)
                                      : isa<arith::XOrIOp>(op) && !isCondition(op);
  return mixes && llvm::none_of(operands, isWholeSize);
}

} // namespace iron::bounds
