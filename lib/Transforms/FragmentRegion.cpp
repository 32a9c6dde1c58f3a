#include "FragmentRegion.h"

#include "iron/Analysis/ControlFlow.h"

using namespace mlir;

namespace iron {
namespace {

/// Whether `op` works on single elements that fit the bits of an accumulator.
bool fitsElements(Operation *op, FragmentLayoutAttr layout) {
  auto fits = [](Type type) {
    return !isTile(type) || bytesOf(getElementTypeOrSelf(type)) <= kWordBytes;
  };
  return bytesOf(layout.getShape().getAccumulator()) == kWordBytes &&
         llvm::all_of(op->getOperandTypes(), fits) && fits(op->getResult(0).getType());
}

/// Whether each axis of `tile` is whole fragments, or is repeated across them.
bool fitsShape(Value tile, LayoutAttr layout) {
  RankedTensorType type = tileType(tile);
  return type.getRank() == layout.getRank() &&
         llvm::all_of(sharesOf(type.cloneWithEncoding(layout)),
                      [](const AxisShare &share) { return share.size == 1 || !share.wraps(); });
}

} // namespace

FragmentRegion::FragmentRegion(KernelOp kernel)
    : isFlexible(hasFlexibleFragments(kernel.getTargetAttr())) {
  kernel.walk([&](Operation *op) {
    if (auto dot = dyn_cast<DotOp>(op)) {
      want(dot.getAcc(), wanted);
      if (isFlexible)
        want(dot.getLhs(), wantedWhole[1]);
    }
    if (auto reduce = dyn_cast<ReduceOp>(op); reduce && isFlexible && reduce.getAxis() < 2)
      want(reduce.getSource(), wantedWhole[reduce.getAxis()]);
    if (isa<scf::YieldOp>(op) && isa<LoopLikeOpInterface>(op->getParentOp()))
      for (Value carried : op->getOperands())
        want(carried, wanted);
  });
}

bool FragmentRegion::isWanted(Value tile, FragmentLayoutAttr layout) const {
  auto isWantedWhole = [&](unsigned axis) {
    return layout.getSubgroups(axis).count == 1 && wantedWhole[axis].contains(tile);
  };
  return wanted.contains(tile) || isWantedWhole(0) || isWantedWhole(1);
}

void FragmentRegion::want(Value start, DenseSet<Value> &tiles) {
  SmallVector<Value> pending{start};
  while (!pending.empty()) {
    Value tile = pending.pop_back_val();
    if (!isTile(tile.getType()) || !tiles.insert(tile).second)
      continue;
    Operation *op = tile.getDefiningOp();
    if (std::optional<Variable> variable = variableReadBy(tile))
      for (OpOperand *source : variable->sources)
        pending.push_back(source->get());
    else if (op && (isElementwise(op) || isa<BroadcastOp, ExpandDimsOp>(op)))
      llvm::append_range(pending, op->getOperands());
  }
}

bool FragmentRegion::canReduce(ReduceOp reduce, FragmentLayoutAttr layout) const {
  RankedTensorType source = reduce.getSource().getType();
  return isFlexible && source.getRank() == 2 && source.getElementType().isF32() &&
         layout.getShape().getAccumulator().isF32() && source.getDimSize(reduce.getAxis()) > 1 &&
         layout.getSubgroups(reduce.getAxis()).count == 1;
}

void FragmentRegion::spread(Value tile, FragmentLayoutAttr layout, Reach reach) const {
  auto offer = [&](Value other, LayoutAttr otherLayout) {
    if (otherLayout && fitsShape(other, otherLayout))
      reach(other, otherLayout);
  };
  for (OpOperand &use : tile.getUses()) {
    Operation *user = use.getOwner();
    if (std::optional<Variable> variable = variableAssignedBy(use)) {
      if (isa<LoopLikeOpInterface>(user->getParentOp()) ||
          llvm::any_of(variable->values, [&](Value v) { return isWanted(v, layout); }))
        for (Value value : variable->values)
          reach(value, layout);
    } else if (auto reduce = dyn_cast<ReduceOp>(user)) {
      if (canReduce(reduce, layout))
        offer(reduce, layout.dropAxis(reduce.getAxis()));
    } else if (user->getNumResults() != 1 || !isWanted(user->getResult(0), layout) ||
               !fitsElements(user, layout)) {
      continue;
    } else if (isElementwise(user) || isa<BroadcastOp>(user)) {
      offer(user->getResult(0), layout);
    } else if (auto expand = dyn_cast<ExpandDimsOp>(user)) {
      offer(expand, layout.insertAxis(expand.getAxis()));
    }
  }

  // A row or a column is less to move than the tile that it is stretched to.
  Operation *op = tile.getDefiningOp();
  if (op && isElementwise(op))
    for (Value operand : op->getOperands())
      if (operand.getDefiningOp<BroadcastOp>())
        offer(operand, layout);
}

LayoutAttr FragmentRegion::layoutKeptBy(OpOperand &use, FragmentLayoutAttr own,
                                        const DenseMap<Value, LayoutAttr> &layouts) const {
  if (auto reduce = dyn_cast<ReduceOp>(use.getOwner()))
    return canReduce(reduce, own) ? own : nullptr;
  auto dot = dyn_cast<DotOp>(use.getOwner());
  FragmentShapeAttr shape = own.getShape();
  bool converts = isFlexible && dot && use.getOperandNumber() == 0 &&
                  layouts.lookup(dot) == LayoutAttr(own) && own.getSubgroupColumns() == 1 &&
                  shape.getN() == shape.getK() && shape.getAccumulator().isF32();
  return converts ? own.withUse(FragmentUse::Lhs) : nullptr;
}

bool FragmentRegion::canRecompute(Operation *op, LayoutAttr layout) const {
  auto fragments = dyn_cast<FragmentLayoutAttr>(layout);
  if (!fragments || isa<SplatOp>(op))
    return true;
  if (isa<IotaOp>(op))
    return isFlexible && fitsElements(op, fragments);
  return fitsElements(op, fragments) && (isElementwise(op) || isa<BroadcastOp>(op) ||
                                         (isa<ExpandDimsOp>(op) && layout.getRank() == 2));
}

} // namespace iron
