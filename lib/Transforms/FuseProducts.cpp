#include "iron/Dialect/Emitter.h"
#include "iron/Transforms/Passes.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_FUSEPRODUCTSPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

/// Returns the op that gives the sum afterwards.
Operation *fuse(Operation *sum) {
  for (unsigned side : {1, 0}) {
    auto product = sum->getOperand(side).getDefiningOp<arith::MulFOp>();
    if (!product || !product->hasOneUse() || product->hasAttr(kExactAttr) ||
        product->getBlock() != sum->getBlock())
      continue;
    Emitter emit(sum);
    Value factor = product.getLhs(), term = sum->getOperand(1 - side);
    if (Value &subtracted = side == 1 ? factor : term; isa<arith::SubFOp>(sum))
      subtracted = emit.create<arith::NegFOp>(subtracted);
    auto fused = emit.create<math::FmaOp>(factor, product.getRhs(), term);
    sum->replaceAllUsesWith(fused);
    sum->erase();
    product.erase();
    return fused;
  }
  return sum;
}

void fusePackedDot(arith::AddIOp sum) {
  for (unsigned side : {1, 0}) {
    auto dot = sum->getOperand(side).getDefiningOp<PackedDotOp>();
    if (!dot || !dot->hasOneUse() || !matchPattern(dot.getAcc(), m_Zero()) ||
        dot->getBlock() != sum->getBlock())
      continue;
    dot->moveBefore(sum);
    dot.getAccMutable().assign(sum->getOperand(1 - side));
    sum.replaceAllUsesWith(dot.getResult());
    return sum.erase();
  }
}

struct FuseProductsPass : impl::FuseProductsPassBase<FuseProductsPass> {
  void runOnOperation() override {
    getOperation().walk(fusePackedDot);
    getOperation().walk([](Operation *op) {
      bool isDifference = isa<arith::SubFOp>(op);
      if (!(isDifference || isa<arith::AddFOp>(op)) || !op->getResult(0).getType().isF32() ||
          op->hasAttr(kExactAttr))
        return;
      Operation *sum = fuse(op);
      if (isDifference)
        sum->setAttr(kExactAttr, UnitAttr::get(sum->getContext()));
    });
  }
};

} // namespace
} // namespace iron
