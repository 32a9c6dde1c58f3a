// Where a tensor lies in its buffer, and the part of the buffer that is bound for it.

#ifndef IRON_RUNTIME_PLAN_PLACEMENT_H
#define IRON_RUNTIME_PLAN_PLACEMENT_H

#include "iron/Manifest/DeviceDescription.h"
#include "plan/Arguments.h"

namespace iron::rt {

/// Of every device address that a kernel is given.
inline constexpr uint64_t addressAlignment = 16;

/// The limits that every launch needs, so that it need not look them up by name.
struct LaunchLimits {
  explicit LaunchLimits(const DeviceDescription &device);

  static constexpr std::array groupCountNames = {
      "maxComputeWorkGroupCountX", "maxComputeWorkGroupCountY", "maxComputeWorkGroupCountZ"};
  /// Of a binding.
  uint64_t alignment, maxRange;
  std::array<int64_t, 3> groupCounts;
};

struct ByteRange {
  uint64_t begin = 0, end = 0;

  uint64_t size() const { return end - begin; }
  bool meets(const ByteRange &other) const { return begin < other.end && other.begin < end; }
};

struct Placement {
  /// Of the axes as they were passed.
  std::array<int64_t, IRON_MAX_RANK> strides{};
  int64_t elementOffset = 0;
  /// From the tensor's lowest byte to its highest, and what is bound. Empty for an empty tensor.
  ByteRange bytes, binding;
  /// Whether the binding is within the device's range, and within reach of 32-bit offsets.
  bool fitsRange = true, fitsIndices = true;

  bool isOutOfReach() const { return !fitsRange || !fitsIndices; }
};

/// One a parameter.
using Placements = SmallVector<Placement, usualParameters>;

/// Refuses a missing argument, and a tensor that leaves its buffer or passes a limit.
Placements placeTensors(const BoundArguments &call, const LaunchLimits &limits);

/// Refuses an output that overlaps itself, or another tensor but for `variant`'s aliases.
void refuseOverlaps(const BoundArguments &call, std::span<const Placement> placements,
                    const Variant &variant);

} // namespace iron::rt

#endif // IRON_RUNTIME_PLAN_PLACEMENT_H
