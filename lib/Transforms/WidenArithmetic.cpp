#include "iron/Dialect/Emitter.h"
#include "iron/Transforms/Passes.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_WIDENARITHMETICPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

bool isSmall(Type type) { return type.isIntOrFloat() && type.getIntOrFloatBitWidth() < 32; }

/// Whether `op` only moves, extends or rounds bits, or is logic on booleans.
bool staysSmall(Operation *op) {
  if (isa<LookupOp, arith::ConstantOp, arith::SelectOp, arith::BitcastOp, arith::ExtFOp,
          arith::ExtSIOp, arith::ExtUIOp, arith::TruncFOp, arith::TruncIOp>(op))
    return true;
  return isa<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op) &&
         op->getResult(0).getType().isInteger(1);
}

bool readsSigned(Operation *op) {
  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    return llvm::is_contained({arith::CmpIPredicate::slt, arith::CmpIPredicate::sle,
                               arith::CmpIPredicate::sgt, arith::CmpIPredicate::sge},
                              compare.getPredicate());
  return isa<arith::DivSIOp, arith::RemSIOp, arith::FloorDivSIOp, arith::CeilDivSIOp,
             arith::MinSIOp, arith::MaxSIOp, arith::ShRSIOp, arith::SIToFPOp, math::AbsIOp,
             math::IPowIOp>(op);
}

/// An integer that f32 holds exactly, and that rounds to bf16 as `value` does: low bits are
/// dropped, and the lowest that is kept is set if any of them was.
Num roundToOdd(Num value, bool isSigned) {
  // At least bf16's 8 bits and two more must stay.
  constexpr int kMostKept = 24, kFewestKept = 10;
  Num magnitude = isSigned ? value.builder().make<math::AbsIOp>(value) : value;
  Num dropped = value.like(0);
  auto width = static_cast<int>(value.type().getIntOrFloatBitWidth());
  for (int bits = kMostKept; bits < width; bits += kMostKept - kFewestKept)
    dropped = dropped.where(magnitude.below(int64_t{1} << bits),
                            (int64_t{1} << (bits - kFewestKept)) - 1);
  return (value | ((value & dropped) + dropped)) & (dropped ^ -1);
}

void widen(Operation *op) {
  Emitter emit(op);
  Value result = op->getResult(0);
  Type small = result.getType();
  // f16 needs no such care: it overflows before f32 has to round.
  if (isa<arith::SIToFPOp, arith::UIToFPOp>(op) && small.isBF16() &&
      !isSmall(op->getOperand(0).getType()))
    op->setOperand(0, roundToOdd(emit(op->getOperand(0)), readsSigned(op)));

  bool isLossless =
      isa<arith::SIToFPOp, arith::UIToFPOp>(op) && op->getOperand(0).getType().isInteger(8);

  for (OpOperand &operand : op->getOpOperands()) {
    Value value = operand.get();
    if (!isSmall(value.getType()))
      continue;
    if (isa<FloatType>(value.getType()))
      operand.set(emit.create<arith::ExtFOp>(emit.getF32Type(), value));
    else if (readsSigned(op))
      operand.set(emit.create<arith::ExtSIOp>(emit.getI32Type(), value));
    else
      operand.set(emit.create<arith::ExtUIOp>(emit.getI32Type(), value));
  }

  if (!isSmall(small) || op->hasAttr("predicate") ||
      isa<math::IsNaNOp, math::IsInfOp, math::IsFiniteOp>(op))
    return;
  emit.setInsertionPointAfter(op);
  bool isFloat = isa<FloatType>(small);
  result.setType(isFloat ? Type(emit.getF32Type()) : emit.getI32Type());
  Operation *round = isFloat ? emit.create<arith::TruncFOp>(small, result).getOperation()
                             : emit.create<arith::TruncIOp>(small, result);
  result.replaceAllUsesExcept(round->getResult(0), round);
  if (isLossless)
    round->setAttr(kLosslessAttr, emit.getUnitAttr());
  if (isa<math::CountLeadingZerosOp>(op)) {
    emit.setInsertionPoint(round);
    round->setOperand(0, emit(result) - (32 - small.getIntOrFloatBitWidth()));
  }
}

struct WidenArithmeticPass : impl::WidenArithmeticPassBase<WidenArithmeticPass> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      if (op->hasTrait<OpTrait::Elementwise>() && op->getNumResults() == 1 && !staysSmall(op))
        widen(op);
    });
  }
};

} // namespace
} // namespace iron
