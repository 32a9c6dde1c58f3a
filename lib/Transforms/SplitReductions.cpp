#include "iron/Analysis/Halvings.h"
#include "iron/Analysis/Layouts.h"
#include "iron/Dialect/Emitter.h"
#include "iron/Transforms/Passes.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_SPLITREDUCTIONSPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

/// The most partial results that one thread reads at a level of the tree.
constexpr int64_t kFanIn = 16;

/// The layout in which the next level takes the partial results that `rest` holds.
AxisLayoutAttr nextLevel(AxisLayoutAttr rest) {
  auto [count, stride] = std::max(std::pair(rest.getLanes(), rest.getLaneStride()),
                                  std::pair(rest.getGroups(), rest.getGroupStride()));
  int64_t threads = std::clamp<int64_t>(rest.getThreads() / kFanIn, 1, count);
  return AxisLayoutAttr::get(rest.getContext(), kMaxAccessBytes / kWordBytes, threads,
                             threads > 1 ? stride : 1, 1, 1);
}

/// Results that pass through shared memory in any case may be left in whichever lanes suit.
LogicalResult splitByHalving(ReduceOp reduce, TargetAttr target) {
  unsigned axis = reduce.getAxis();
  auto convert = reduce->hasOneUse() ? dyn_cast<ConvertLayoutOp>(*reduce->user_begin()) : nullptr;
  SmallVector<Halving> steps = halvingsOf(reduce.getSource().getType(), axis, target);
  if (!convert || steps.empty() || staysInRegisters(convert) || fragmentsOf(convert))
    return failure();
  BlockedLayoutAttr layout = steps.back().layout;
  SmallVector<int64_t> shape(reduce.getSource().getType().getShape());
  shape[axis] = layout.getAxes()[axis].getThreads();
  if (shape[axis] > kFanIn)
    return failure();

  Emitter emit(reduce);
  auto parts = RankedTensorType::get(shape, convert.getType().getElementType(), layout);
  Value partial = emit.create<PartialReduceOp>(parts, reduce.getKind(), reduce.getSource(), axis);
  reduce.getSourceMutable().assign(emit.create<ConvertLayoutOp>(
      parts.cloneWithEncoding(layoutOf(convert.getType()).insertAxis(axis)), partial));
  reduce.getResult().setType(convert.getType());
  convert.replaceAllUsesWith(reduce.getResult());
  convert.erase();
  return success();
}

void split(ReduceOp reduce, TargetAttr target) {
  if (succeeded(splitByHalving(reduce, target)))
    return;
  Emitter emit(reduce);
  size_t axis = reduce.getAxis();
  while (!hasNothingToCombine(reduce)) {
    LayoutAttr layout = layoutOf(reduce.getSource());
    AxisLayoutAttr rest = splitAxis(reduce.getSource().getType(), axis, target).rest;
    LayoutAttr partialLayout = layout.withAxis(axis, rest);
    if (rest.getThreads() == 1 || !partialLayout)
      return;
    SmallVector<int64_t> shape(reduce.getSource().getType().getShape());
    shape[axis] = rest.getThreads();
    auto parts =
        RankedTensorType::get(shape, getElementTypeOrSelf(reduce.getType()), partialLayout);
    Value partial = emit.create<PartialReduceOp>(parts, reduce.getKind(), reduce.getSource(), axis);
    reduce.getSourceMutable().assign(emit.create<ConvertLayoutOp>(
        parts.cloneWithEncoding(layout.withAxis(axis, nextLevel(rest))), partial));
  }
}

struct SplitReductionsPass : impl::SplitReductionsPassBase<SplitReductionsPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    TargetAttr target = requireTarget(kernel);
    if (!target || failed(requireLayouts(kernel)))
      return signalPassFailure();
    SmallVector<ReduceOp> reductions;
    kernel.walk([&](ReduceOp reduce) { reductions.push_back(reduce); });
    for (ReduceOp reduce : reductions)
      split(reduce, target);
  }
};

} // namespace
} // namespace iron
