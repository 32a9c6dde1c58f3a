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
             arith::MinSIOp, arith::MaxSIOp, arith::ShRSIOp, arith::SIToFPOp, math::AbsIOp>(op);
}

void widen(Operation *op) {
  Emitter emit(op);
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

  Value result = op->getResult(0);
  Type small = result.getType();
  if (!isSmall(small) || op->hasAttr("predicate") ||
      isa<math::IsNaNOp, math::IsInfOp, math::IsFiniteOp>(op))
    return;
  emit.setInsertionPointAfter(op);
  bool isFloat = isa<FloatType>(small);
  result.setType(isFloat ? Type(emit.getF32Type()) : emit.getI32Type());
  Operation *round = isFloat ? emit.create<arith::TruncFOp>(small, result).getOperation()
                             : emit.create<arith::TruncIOp>(small, result);
  result.replaceAllUsesExcept(round->getResult(0), round);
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
