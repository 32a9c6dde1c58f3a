// Cuts a dispatch into parts that each take a moment, by timing them as they run.

#ifndef IRON_RUNTIME_DEVICE_LAUNCH_PACER_H
#define IRON_RUNTIME_DEVICE_LAUNCH_PACER_H

#include "plan/LaunchPlan.h"

#include <chrono>

namespace iron::rt {

/// A box of a dispatch's workgroups.
struct GridPart {
  bool isFirst() const { return first == std::array<uint32_t, 3>{}; }

  std::array<uint32_t, 3> first, counts;
};

/// What has been submitted cannot be interrupted. On a CPU device, a unit of work takes a hundred
/// times longer in one kernel than in another, so no budget would keep submissions short there.
class Pacer {
public:
  explicit Pacer(const Dispatch &dispatch);

  /// Whether the dispatch is too large to be its own first part.
  static bool isNeededFor(const Dispatch &dispatch);

  bool isDone() const { return next[2] == groups[2]; }
  /// The next workgroups in order. The part before must have just finished.
  GridPart take();

private:
  std::array<uint32_t, 3> groups, next{};
  /// In workgroups: the size to aim at, and that of the latest part.
  double wanted, taken = 0;
  std::chrono::steady_clock::time_point takenAt;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_LAUNCH_PACER_H
