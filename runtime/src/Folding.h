// Batch axes: those that fold into the kernel's first axis, and the slices that the rest make.

#ifndef IRON_RUNTIME_FOLDING_H
#define IRON_RUNTIME_FOLDING_H

#include "Placement.h"

namespace iron::rt {

inline constexpr int64_t maxDispatches = 1 << 16;

/// A call's tensors as its kernel sees them. A call without batch axes has one slice.
class Folding {
public:
  /// Refuses a call that its kernel cannot serve in slices.
  Folding(const BoundCall &call, std::span<const Placement> placements);

  int64_t stride(size_t parameter, unsigned kernelAxis) const {
    return views[parameter].strides[kernelAxis];
  }
  /// In elements, from the tensor's first element to the slice's.
  int64_t sliceOffset(size_t parameter, int64_t slice) const;

  /// The value of the batch dimension.
  int64_t extent = 1;
  int64_t slices = 1;

private:
  using Strides = std::array<int64_t, IRON_MAX_RANK>;
  struct View {
    Strides strides{};
    /// Along the call's batch axes: 0 where the tensor is broadcast, empty or not batched.
    Strides batchStrides{};
  };

  /// Returns the last axis that moves, whose stride is the folded axis's.
  std::optional<size_t> fold(const BoundCall &call);

  SmallVector<View, usualParameters> views;
  /// The batch axes that did not fold.
  SmallVector<int64_t, IRON_MAX_RANK> outerShape;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_FOLDING_H
