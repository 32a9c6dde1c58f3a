#include "iron/Dialect/Emitter.h"
#include "iron/Transforms/Passes.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_ORDERWORKGROUPSPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

/// How many places on the other axis start their longest workgroups together. More would share less
/// in the cache, and fewer would leave long ones to the end.
constexpr int64_t kLongestTogether = 16;

/// Whether `bound` rises with the workgroup's place on `axis`, as far as a short look can tell.
bool risesAlong(Value bound, unsigned axis, int depthLeft = 6) {
  Operation *op = bound.getDefiningOp();
  if (auto id = dyn_cast_or_null<ProgramIdOp>(op))
    return id.getAxis() == axis;
  if (!op || depthLeft == 0)
    return false;
  auto rises = [&](Value operand) { return risesAlong(operand, axis, depthLeft - 1); };
  auto isPositive = [](Value factor) { return getConstantIntValue(factor).value_or(0) > 0; };
  return (isa<arith::AddIOp, arith::MinSIOp, arith::MaxSIOp>(op) ||
          (isa<arith::MulIOp>(op) && llvm::any_of(op->getOperands(), isPositive))) &&
         llvm::any_of(op->getOperands(), rises);
}

/// The axis along which a loop of dots grows longer, as that of causal attention does.
std::optional<unsigned> lengtheningAxis(KernelOp kernel) {
  for (scf::ForOp loop : kernel.getOps<scf::ForOp>())
    for (unsigned axis : {0, 1})
      if (!loop.getOps<DotOp>().empty() && getConstantIntValue(loop.getLowerBound()) &&
          risesAlong(loop.getUpperBound(), axis))
        return axis;
  return std::nullopt;
}

struct OrderWorkgroupsPass : impl::OrderWorkgroupsPassBase<OrderWorkgroupsPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    int64_t swizzle = kernel.getSchedule().getWorkgroupSwizzle();
    std::optional<unsigned> lengthening = swizzle == 0 ? lengtheningAxis(kernel) : std::nullopt;
    auto grids = kernel.getOps<GridOp>();
    if ((swizzle == 0 && !lengthening) || grids.empty() || (*grids.begin()).getExtents().size() < 2)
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
    unsigned across = lengthening.value_or(1);
    swizzle = lengthening ? kLongestTogether : swizzle;
    Num rows = emit(grid.getExtents()[1 - across]), columns = emit(grid.getExtents()[across]);
    Num turn = emit.make<ProgramIdOp>(1) * grid.getExtents()[0];
    turn = turn + emit.make<ProgramIdOp>(0);
    Num firstRow = turn / (columns * swizzle) * swizzle;
    Num height = (rows - firstRow).combine(Combine::Min, swizzle);
    Num within = turn - firstRow * columns;
    Num row = firstRow + within % height, column = within / height;
    if (lengthening)
      column = columns - 1 - column;
    for (ProgramIdOp id : ids) {
      id.replaceAllUsesWith(Value(id.getAxis() == across ? column : row));
      id.erase();
    }
  }
};

} // namespace
} // namespace iron
