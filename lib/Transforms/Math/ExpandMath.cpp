#include "Functions.h"
#include "iron/Transforms/Passes.h"

#include "llvm/ADT/StringMap.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_EXPANDMATHPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

/// Null if Vulkan has the op as it is.
Value expand(Emitter &emit, Operation *op) {
  static const llvm::StringMap<Num (*)(Num)> unary = {{"iron.erfinv", maths::erfinv},
                                                      {"iron.sigmoid", maths::sigmoid},
                                                      {"math.acos", maths::acos},
                                                      {"math.acosh", maths::acosh},
                                                      {"math.asin", maths::asin},
                                                      {"math.asinh", maths::asinh},
                                                      {"math.atan", maths::atan},
                                                      {"math.atanh", maths::atanh},
                                                      {"math.cos", maths::cos},
                                                      {"math.cosh", maths::cosh},
                                                      {"math.ctlz", maths::countLeadingZeros},
                                                      {"math.ctpop", maths::countOnes},
                                                      {"math.erf", maths::erf},
                                                      {"math.expm1", maths::expm1},
                                                      {"math.isfinite", maths::isFinite},
                                                      {"math.isinf", maths::isInfinite},
                                                      {"math.isnan", maths::isNaN},
                                                      {"math.log", maths::log},
                                                      {"math.log10", maths::log10},
                                                      {"math.log1p", maths::log1p},
                                                      {"math.log2", maths::log2},
                                                      {"math.round", maths::roundAway},
                                                      {"math.sin", maths::sin},
                                                      {"math.sinh", maths::sinh},
                                                      {"math.tan", maths::tan},
                                                      {"math.tanh", maths::tanh},
                                                      {"math.trunc", maths::trunc}};
  static const llvm::StringMap<Num (*)(Num, Num)> binary = {
      {"arith.ceildivsi", maths::ceilQuotient},
      {"arith.ceildivui", maths::unsignedCeilQuotient},
      {"arith.divui", maths::unsignedQuotient},
      {"arith.floordivsi", maths::floorQuotient},
      {"arith.maximumf", maths::maximum},
      {"arith.minimumf", maths::minimum},
      {"arith.minnumf", maths::minimumNumber},
      {"arith.remf", maths::floatRemainder},
      {"arith.remsi", maths::signedRemainder},
      {"arith.remui", maths::unsignedRemainder},
      {"math.atan2", maths::atan2},
      {"math.copysign", maths::copySign},
      {"math.ipowi", maths::integerPower},
      {"math.powf", maths::pow}};

  if (isa<arith::DivUIOp, arith::RemUIOp>(op) && getConstantIntValue(op->getOperand(1)).value_or(0))
    return nullptr;
  auto operand = [&](unsigned index) { return emit(op->getOperand(index)); };
  StringRef name = op->getName().getStringRef();
  if (auto *function = unary.lookup(name))
    return function(operand(0));
  if (auto *function = binary.lookup(name))
    return function(operand(0), operand(1));
  return nullptr;
}

/// Stops the driver from rearranging a step, which would undo the care taken over its rounding.
void markExact(Operation *step) {
  if (isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::DivFOp, math::FmaOp>(step))
    step->setAttr(kExactAttr, UnitAttr::get(step->getContext()));
}

struct ExpandMathPass : impl::ExpandMathPassBase<ExpandMathPass> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      auto isWide = [](Type type) {
        return type.isF32() || type.isInteger(32) || type.isInteger(64);
      };
      if (!llvm::all_of(op->getOperandTypes(), isWide))
        return;
      Operation *before = op->getPrevNode();
      Emitter emit(op);
      Value expansion = expand(emit, op);
      if (!expansion)
        return;
      for (Operation *step = op->getPrevNode(); step != before; step = step->getPrevNode())
        step->walk(markExact);
      op->getResult(0).replaceAllUsesWith(expansion);
      op->erase();
    });
  }
};

} // namespace
} // namespace iron
