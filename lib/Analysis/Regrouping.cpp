#include "iron/Analysis/Regrouping.h"

#include <numeric>

using namespace mlir;

namespace iron {
namespace {

/// Lowest first.
using Digits = SmallVector<Digit, 4>;

AxisLayoutAttr axisOf(MLIRContext *context, int64_t vector, Digits digits) {
  llvm::erase_if(digits, [](Digit digit) { return digit.count == 1; });
  digits.resize(2);
  return AxisLayoutAttr::get(context, vector, digits[0].count, digits[0].stride, digits[1].count,
                             digits[1].stride);
}

} // namespace

std::optional<Regrouping> Regrouping::of(Operation *op) {
  auto reshape = dyn_cast_or_null<ReshapeOp>(op);
  if (!reshape)
    return std::nullopt;
  ArrayRef<int64_t> merged = reshape.getSource().getType().getShape(),
                    parted = reshape.getType().getShape();
  bool splits = merged.size() < parted.size();
  if (!splits)
    std::swap(merged, parted);
  if (merged.size() + 1 != parted.size())
    return std::nullopt;
  unsigned axis = std::ranges::mismatch(merged, parted).in1 - merged.begin();
  if (axis == merged.size() || merged.drop_front(axis + 1) != parted.drop_front(axis + 2) ||
      parted[axis] == 1 || !llvm::isPowerOf2_64(parted[axis + 1]))
    return std::nullopt;
  return Regrouping{axis, parted[axis], parted[axis + 1], splits};
}

BlockedLayoutAttr Regrouping::split(LayoutAttr merged) const {
  auto blocked = dyn_cast<BlockedLayoutAttr>(merged);
  if (!blocked)
    return nullptr;
  SmallVector<AxisLayoutAttr> axes(blocked.getAxes());
  int64_t vector = std::gcd(axes[axis].getVector(), outer * inner);
  int64_t innerVector = std::min(vector, inner), left = inner / innerVector;
  Digits innerDigits, outerDigits;
  for (auto [count, stride] : AxisLayoutAttr::getDigits(axes[axis])) {
    int64_t taken = std::min(count, left);
    left /= taken;
    innerDigits.push_back({taken, stride});
    outerDigits.push_back({count / taken, stride * taken});
  }
  MLIRContext *context = merged.getContext();
  axes[axis] = axisOf(context, vector / innerVector, outerDigits);
  axes.insert(axes.begin() + axis + 1, axisOf(context, innerVector, innerDigits));
  return BlockedLayoutAttr::get(context, axes);
}

BlockedLayoutAttr Regrouping::merge(LayoutAttr parted) const {
  auto blocked = dyn_cast<BlockedLayoutAttr>(parted);
  if (!blocked)
    return nullptr;
  SmallVector<AxisLayoutAttr> axes(blocked.getAxes());
  AxisLayoutAttr high = axes[axis], low = axes[axis + 1];
  Digits digits = AxisLayoutAttr::getDigits({low, high});
  if (digits.size() > 2)
    return nullptr;
  int64_t vector = std::gcd(high.getVector(), outer) * std::gcd(low.getVector(), inner);
  axes[axis] = axisOf(parted.getContext(), vector, digits);
  axes.erase(axes.begin() + axis + 1);
  auto merged = BlockedLayoutAttr::get(parted.getContext(), axes);
  ArrayRef<AxisLayoutAttr> again = split(merged).getAxes();
  return again[axis].dealsLike(high, outer) && again[axis + 1].dealsLike(low, inner) ? merged
                                                                                     : nullptr;
}

} // namespace iron
