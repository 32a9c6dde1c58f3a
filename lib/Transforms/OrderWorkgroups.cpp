#include "iron/Dialect/Emitter.h"
#include "iron/Transforms/Passes.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_ORDERWORKGROUPSPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

struct OrderWorkgroupsPass : impl::OrderWorkgroupsPassBase<OrderWorkgroupsPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    int64_t swizzle = kernel.getSchedule().getWorkgroupSwizzle();
    auto grids = kernel.getOps<GridOp>();
    if (swizzle == 0 || grids.empty() || (*grids.begin()).getExtents().size() < 2)
      return;
    GridOp grid = *grids.begin();
    SmallVector<ProgramIdOp> ids;
    kernel.walk([&](ProgramIdOp id) {
      if (id.getAxis() < 2)
        ids.push_back(id);
    });
    if (llvm::any_of(ids, [&](ProgramIdOp id) {
          return kernel.getBody()->findAncestorOpInBlock(*id)->isBeforeInBlock(grid);
        }))
      return;

    Emitter emit(grid);
    Num rows = emit(grid.getExtents()[0]), columns = emit(grid.getExtents()[1]);
    Num turn = emit.make<ProgramIdOp>(1) * rows;
    turn = turn + emit.make<ProgramIdOp>(0);
    Num firstRow = turn / (columns * swizzle) * swizzle;
    Num height = (rows - firstRow).combine(Combine::Min, swizzle);
    Num within = turn - firstRow * columns;
    std::array<Value, 2> place{firstRow + within % height, within / height};
    for (ProgramIdOp id : ids) {
      id.replaceAllUsesWith(place[id.getAxis()]);
      id.erase();
    }
  }
};

} // namespace
} // namespace iron
