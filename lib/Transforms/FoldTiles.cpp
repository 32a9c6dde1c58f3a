#include "iron/Dialect/Emitter.h"
#include "iron/Transforms/Passes.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_FOLDTILESPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

bool isZeros(Value tile) {
  auto splat = tile.getDefiningOp<SplatOp>();
  return splat && (matchPattern(splat.getValue(), m_Zero()) ||
                   matchPattern(splat.getValue(), m_AnyZeroFloat()));
}

LogicalResult replaceConstantTile(arith::ConstantOp constant) {
  if (!isTile(constant.getType()))
    return success();
  auto elements = dyn_cast<SplatElementsAttr>(constant.getValue());
  if (!elements)
    return constant.emitError("a constant tile must hold one value throughout");
  Emitter emit(constant);
  Value scalar = emit.create<arith::ConstantOp>(elements.getSplatValue<TypedAttr>());
  constant.replaceAllUsesWith(emit.create<SplatOp>(constant.getType(), scalar).getResult());
  constant.erase();
  return success();
}

void foldSumIntoDot(Operation *sum) {
  for (unsigned side : {0, 1}) {
    auto dot = sum->getOperand(side).getDefiningOp<DotOp>();
    if (!dot || !dot->hasOneUse() || dot->getBlock() != sum->getBlock() || !isZeros(dot.getAcc()))
      continue;
    dot->moveBefore(sum);
    dot.getAccMutable().assign(sum->getOperand(1 - side));
    sum->replaceAllUsesWith(dot);
    sum->erase();
    return;
  }
}

/// An update with no result needs no order among its like, and sends nothing between threads.
void dropUnusedResult(UpdateOp update) {
  if (!update.getOld() || !update.getOld().use_empty())
    return;
  Emitter(update).create<UpdateOp>(TypeRange(), update->getOperands(), update->getAttrs());
  update.erase();
}

struct FoldTilesPass : impl::FoldTilesPassBase<FoldTilesPass> {
  void runOnOperation() override {
    getOperation().walk([&](Operation *op) {
      if (isa<arith::AddFOp, arith::AddIOp>(op))
        foldSumIntoDot(op);
      else if (auto update = dyn_cast<UpdateOp>(op))
        dropUnusedResult(update);
      else if (auto constant = dyn_cast<arith::ConstantOp>(op))
        if (failed(replaceConstantTile(constant)))
          signalPassFailure();
    });
  }
};

} // namespace
} // namespace iron
