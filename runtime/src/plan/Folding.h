// Batch axes: those that fold into the kernel's first axis, and the slices that the rest make.

#ifndef IRON_RUNTIME_PLAN_FOLDING_H
#define IRON_RUNTIME_PLAN_FOLDING_H

#include "plan/Placement.h"

#include <bitset>

namespace iron::rt {

/// Of one slice of a kernel's call; and the most steps in one slice of an op's.
inline constexpr int64_t maxDispatches = 1 << 16;
/// A call of more slices than this is prepared a part at a time.
inline constexpr int64_t maxSlicesAtOnce = 1 << 12;

struct Slices {
  int64_t begin, end;
};

/// A call's tensors as its kernel sees them. A call without batch axes has one slice.
class Folding {
public:
  /// Folds the trailing axes. Refuses a call that its kernel cannot serve in slices.
  Folding(const BoundArguments &call, std::span<const Placement> placements);

  void foldTrailing(const BoundArguments &call);
  /// Folds whichever axes leave the fewest slices, and changes nothing unless they leave fewer.
  void foldLongest(const BoundArguments &call);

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

  /// Batch axes that one stride describes in every tensor.
  struct Run {
    /// The axis that has that stride. None if no axis moves.
    std::optional<size_t> innermost;
    std::bitset<IRON_MAX_RANK> axes;
    int64_t extent = 1;
  };

  /// Adds an axis outside those that `run` has, if its strides allow that.
  bool extend(Run &run, size_t axis, int64_t size) const;
  void fold(const BoundArguments &call, const Run &run);

  SmallVector<View, usualParameters> views;
  /// The batch axes, with 1 for each that folded.
  Strides outerShape{};
  size_t rank;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_PLAN_FOLDING_H
