// The launch ABI: from a call and its variant to bindings, argument words and dispatches.

#ifndef IRON_RUNTIME_PLAN_LAUNCHPLAN_H
#define IRON_RUNTIME_PLAN_LAUNCHPLAN_H

#include "plan/Selection.h"

#include <algorithm>
#include <cmath>

namespace iron::rt {

/// About as many as a device does while it moves a byte.
inline constexpr double flopsPerByte = 16;

/// Plans of no more tensors than this allocate nothing.
inline constexpr size_t usualTensors = 6;

struct Binding {
  /// Null for an empty tensor.
  Buffer *buffer = nullptr;
  ByteRange range;
};

struct Access {
  Buffer *buffer = nullptr;
  /// The tensor's own bytes, widened to words since small types may travel in them.
  ByteRange touched;
  bool writes = false;
};

struct Dispatch {
  std::array<uint32_t, 3> groups;
  SmallVector<uint32_t, maxPushConstantWords> words;
  bool followsBarrier = false;
  /// Its share of the launch's flops, and of its bytes at `flopsPerByte`.
  double work = 0;

  /// What it takes of a submission's budget. A few workgroups leave most of a device idle, and so
  /// last as long as enough of them to fill a small one.
  double load() const {
    constexpr double groupsToFill = 32;
    return work * std::max(1.0, groupsToFill / groups[0] / groups[1] / groups[2]);
  }
};

using Dispatches = SmallVector<Dispatch, 1>;

struct LaunchPlan {
  SmallVector<Binding, usualTensors> bindings;
  /// Of each tensor that is not empty, whether it is bound or reached by its address.
  SmallVector<Access, usualTensors> accesses;
  /// None for an empty grid; several for one past the device's limits or the budget, or for slices.
  Dispatches dispatches;
};

/// Of all the call's slices, unless it is given some.
LaunchPlan planLaunch(const Request &call, const Variant &variant, double budget = INFINITY,
                      std::optional<Slices> part = std::nullopt);

/// Finds where a sequence of launches needs barriers.
class HazardTracker {
public:
  /// Whether a barrier must come between the launches so far and this one.
  bool needsBarrierBefore(const LaunchPlan &launch);
  void clear() {
    count = 0;
    overflowed = false;
  }

private:
  /// Since the last barrier. A needless one when it fills keeps the search short.
  std::array<Access, 96> accesses;
  size_t count = 0;
  bool overflowed = false;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_PLAN_LAUNCHPLAN_H
