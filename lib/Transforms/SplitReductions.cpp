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

void split(ReduceOp reduce, TargetAttr target) {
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
    kernel.walk([&](ReduceOp reduce) { split(reduce, target); });
  }
};

} // namespace
} // namespace iron
