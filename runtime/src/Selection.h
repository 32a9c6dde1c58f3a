// Choosing a variant: a pure function of the manifest, the device's description and the call.

#ifndef IRON_RUNTIME_SELECTION_H
#define IRON_RUNTIME_SELECTION_H

#include "Placement.h"

namespace iron::rt {

/// A whole call, with its tensors placed for one device.
class PlacedCall : public Scope {
public:
  PlacedCall(const Entry &entry, std::span<const Argument> arguments,
             const DeviceDescription &device);
  int64_t lookUp(const Reference &reference) const override;

  const DeviceDescription &device;
  BoundCall bound;
  std::vector<Placement> placements;
  std::array<int64_t, 3> gridBase{};
};

/// The index of the first variant that holds. If none does, throws Error with each one's reason.
size_t selectVariant(const PlacedCall &call);

/// What was chosen, and a line for each reason that an earlier variant lost.
std::string explainSelection(const PlacedCall &call, std::optional<size_t> chosen);

} // namespace iron::rt

#endif // IRON_RUNTIME_SELECTION_H
