#include "iron/Analysis/Regrouping.h"

using namespace mlir;

namespace iron {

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

} // namespace iron
