// A whole call, checked and with its tensors placed for one device.

#ifndef IRON_RUNTIME_PLAN_PLACEDCALL_H
#define IRON_RUNTIME_PLAN_PLACEDCALL_H

#include "plan/Folding.h"

namespace iron::rt {

class PlacedCall {
public:
  PlacedCall(const Entry &entry, std::span<const Argument> arguments,
             const DeviceDescription &device, const LaunchLimits &limits);
  PlacedCall(const Entry &entry, std::span<const Argument> arguments,
             const DeviceDescription &device)
      : PlacedCall(entry, arguments, device, LaunchLimits(device)) {}

  /// Construction enforced the checks of the first variant with the call's constants. One of other
  /// tuning values may have more, which this enforces.
  void enforceOwnChecks(const Variant &chosen) const;
  /// How many slices can give `expression` different values: all of them, or one.
  int64_t slicesFor(const Expression &expression) const;
  /// The sum over all slices; NaN if it cannot be worked out.
  double total(const Expression &expression) const;

  const DeviceDescription &device;
  LaunchLimits limits;
  BoundCall bound;
  Placements placements;
  Folding folding;

private:
  /// Folds other axes than the trailing ones if that saves many slices, and the entry takes them.
  void chooseFolding();
  bool passesChecks() const;
  void enforceInEachSlice(const Check &check) const;

  std::span<const Check> enforced;
};

/// What rules, checks and grids see of one slice.
class SliceScope : public Scope {
public:
  /// With `byAddress`, offsets count from address(t), and not from the start of a binding.
  SliceScope(const PlacedCall &call, int64_t slice, bool byAddress = false)
      : call(call), slice(slice), byAddress(byAddress) {}
  int64_t lookUp(const Reference &reference) const override;

protected:
  const PlacedCall &call;
  int64_t slice;
  bool byAddress;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_PLAN_PLACEDCALL_H
