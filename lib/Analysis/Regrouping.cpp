#include "iron/Analysis/Regrouping.h"

#include <numeric>

using namespace mlir;

namespace iron {
namespace {

/// Runs of bits in a thread's number, each a count and a stride, in the order of their weight.
using Digits = SmallVector<std::pair<int64_t, int64_t>, 4>;

void append(Digits &digits, int64_t count, int64_t stride) {
  if (count == 1)
    return;
  if (!digits.empty() && digits.back().first * digits.back().second == stride)
    digits.back().first *= count;
  else
    digits.emplace_back(count, stride);
}

Digits digitsOf(ArrayRef<AxisLayoutAttr> innermostFirst) {
  Digits digits;
  for (AxisLayoutAttr axis : innermostFirst) {
    append(digits, axis.getLanes(), axis.getLaneStride());
    append(digits, axis.getGroups(), axis.getGroupStride());
  }
  return digits;
}

AxisLayoutAttr axisOf(MLIRContext *context, int64_t vector, Digits digits) {
  digits.resize(2, {1, 1});
  return AxisLayoutAttr::get(context, vector, digits[0].first, digits[0].second, digits[1].first,
                             digits[1].second);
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

BlockedLayoutAttr Regrouping::split(BlockedLayoutAttr merged) const {
  SmallVector<AxisLayoutAttr> axes(merged.getAxes());
  int64_t vector = std::gcd(axes[axis].getVector(), outer * inner);
  int64_t innerVector = std::min(vector, inner), left = inner / innerVector;
  Digits innerDigits, outerDigits;
  for (auto [count, stride] : digitsOf(axes[axis])) {
    int64_t taken = std::min(count, left);
    left /= taken;
    append(innerDigits, taken, stride);
    append(outerDigits, count / taken, stride * taken);
  }
  MLIRContext *context = merged.getContext();
  axes[axis] = axisOf(context, vector / innerVector, outerDigits);
  axes.insert(axes.begin() + axis + 1, axisOf(context, innerVector, innerDigits));
  return BlockedLayoutAttr::get(context, axes);
}

BlockedLayoutAttr Regrouping::merge(BlockedLayoutAttr parted) const {
  SmallVector<AxisLayoutAttr> axes(parted.getAxes());
  AxisLayoutAttr high = axes[axis], low = axes[axis + 1];
  Digits digits = digitsOf({low, high});
  if (digits.size() > 2)
    return nullptr;
  int64_t vector = std::gcd(high.getVector(), outer) * std::gcd(low.getVector(), inner);
  axes[axis] = axisOf(parted.getContext(), vector, digits);
  axes.erase(axes.begin() + axis + 1);
  auto merged = BlockedLayoutAttr::get(parted.getContext(), axes);
  ArrayRef<AxisLayoutAttr> again = split(merged).getAxes();
  return dealAlike(again[axis], high, outer) && dealAlike(again[axis + 1], low, inner) ? merged
                                                                                       : nullptr;
}

bool dealAlike(AxisLayoutAttr a, AxisLayoutAttr b, int64_t size) {
  return size == 1 || (std::gcd(a.getVector(), size) == std::gcd(b.getVector(), size) &&
                       digitsOf(a) == digitsOf(b));
}

} // namespace iron
