#include "iron/Analysis/Halvings.h"

#include "iron/Analysis/Layouts.h"

using namespace mlir;

namespace iron {
namespace {

/// Fewer do not repay the trip through shared memory that collects their results.
constexpr size_t kFewestHalvings = 2;

/// `layout` with one more bit of a thread's number, as the highest. Null if it has no room.
AxisLayoutAttr withBit(AxisLayoutAttr layout, int64_t bit) {
  AxisLayoutAttr added = AxisLayoutAttr::get(layout.getContext(), 1, 2, bit, 1, 1);
  SmallVector<Digit, 4> digits = AxisLayoutAttr::getDigits({layout, added});
  if (digits.size() > 2)
    return nullptr;
  digits.resize(2);
  return AxisLayoutAttr::get(layout.getContext(), layout.getVector(), digits[0].count,
                             digits[0].stride, digits[1].count, digits[1].stride);
}

} // namespace

SmallVector<Halving> halvingsOf(RankedTensorType source, unsigned axis, TargetAttr target) {
  auto blocked = dyn_cast<BlockedLayoutAttr>(layoutOf(source));
  if (!blocked || source.getDimSize(axis) == 1)
    return {};
  auto [bits, rest] = splitAxis(source, axis, target);
  SmallVector<AxisLayoutAttr> axes(blocked.getAxes());
  axes[axis] = rest;
  SmallVector<Halving> steps;
  for (auto [kept, share] : llvm::enumerate(sharesOf(source))) {
    if (kept == axis || share.wraps())
      continue;
    for (int64_t repeats = share.repeats; repeats % 2 == 0 && bits != 0; repeats /= 2) {
      int64_t bit = bits & -bits;
      AxisLayoutAttr dealt = withBit(axes[kept], bit);
      if (!dealt)
        break;
      axes[kept] = dealt;
      bits -= bit;
      steps.push_back(
          {static_cast<unsigned>(kept), bit, BlockedLayoutAttr::get(source.getContext(), axes)});
    }
  }
  return steps.size() < kFewestHalvings ? SmallVector<Halving>() : steps;
}

SmallVector<Halving> halvingsTo(Value result, Value source, unsigned axis, TargetAttr target) {
  SmallVector<Halving> steps = halvingsOf(tileType(source), axis, target);
  if (steps.empty() || layoutOf(result) != steps.back().layout)
    return {};
  return steps;
}

} // namespace iron
