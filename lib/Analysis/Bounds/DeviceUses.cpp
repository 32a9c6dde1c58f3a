#include "DeviceUses.h"

using namespace mlir;

namespace iron::bounds {

bool DeviceUses::mark(Block &block) {
  bool runsAny = false;
  for (Operation &op : llvm::reverse(block)) {
    if (isa<scf::YieldOp>(op) && isa<scf::IfOp>(op.getParentOp())) {
      for (auto [given, result] : llvm::zip(op.getOperands(), op.getParentOp()->getResults()))
        if (values.contains(result))
          values.insert(given);
    } else if (markInside(op) ||
               llvm::any_of(op.getResults(), [&](Value each) { return values.contains(each); })) {
      ops.insert(&op);
      values.insert_range(op.getOperands());
      runsAny = true;
    }
  }
  return runsAny;
}

bool DeviceUses::markInside(Operation &op) {
  if (isa<GridOp, RequireOp, CostOp>(op))
    return readsGrid && isa<GridOp>(op);
  bool runs = !isa<arith::ArithDialect, math::MathDialect>(op.getDialect()) &&
              !isa<SplatOp, BroadcastOp, ExpandDimsOp, DimOp, scf::IfOp>(op);
  for (Region &region : op.getRegions())
    for (Block &block : region)
      runs |= mark(block);
  return runs;
}

} // namespace iron::bounds
