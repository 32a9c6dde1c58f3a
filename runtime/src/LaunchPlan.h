// The launch ABI: from a call and its variant to bindings, argument words and dispatches.

#ifndef IRON_RUNTIME_LAUNCHPLAN_H
#define IRON_RUNTIME_LAUNCHPLAN_H

#include "Selection.h"

namespace iron::rt {

struct Binding {
  /// Null for an empty tensor.
  Buffer *buffer = nullptr;
  ByteRange range;
  /// The tensor's own bytes, widened to words since small types may travel in them.
  ByteRange touched;
  bool writes = false;
  /// It takes no descriptor, but is ordered and kept alive like the rest.
  bool byAddress = false;
};

struct Dispatch {
  std::array<uint32_t, 3> groups;
  std::vector<uint32_t> words;
  bool followsBarrier = false;
};

struct LaunchPlan {
  std::vector<Binding> bindings;
  /// None for an empty grid; several for one past the device's limits, or for slices.
  std::vector<Dispatch> dispatches;
};

LaunchPlan planLaunch(const PlacedCall &call, const Variant &variant);

/// Finds where a sequence of launches needs barriers.
class HazardTracker {
public:
  /// Whether a barrier must come between the launches so far and this one.
  bool needsBarrierBefore(const LaunchPlan &launch);

private:
  /// Since the last barrier.
  std::multimap<const Buffer *, ByteRange> reads, writes;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_LAUNCHPLAN_H
