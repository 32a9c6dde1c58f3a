// A whole call, checked and with its tensors placed within one device's limits.

#ifndef IRON_RUNTIME_PLAN_REQUEST_H
#define IRON_RUNTIME_PLAN_REQUEST_H

#include "plan/Folding.h"

namespace iron::rt {

class Request : public BoundArguments {
public:
  /// `arguments` must outlive it.
  Request(const Entry &entry, std::span<const Argument> arguments, const DeviceDescription &device,
          const LaunchLimits &limits);
  Request(const Entry &entry, std::span<const Argument> arguments, const DeviceDescription &device)
      : Request(entry, arguments, device, LaunchLimits(device)) {}

  /// Throws if the chosen variant is pending, or refuses the call. Construction enforced the checks
  /// of the instance, but a variant of other tuning values may have more.
  void commitTo(const Variant &chosen) const;
  /// How many slices can give `expression` different values: all of them, or one.
  int64_t slicesFor(const Expression &expression) const;
  /// The sum over all slices; NaN if it cannot be worked out.
  double total(const Expression &expression) const;

  std::span<const Argument> given;
  const DeviceDescription &device;
  LaunchLimits limits;
  Placements placements;
  Folding folding;

private:
  /// Folds other axes than the trailing ones if that saves many slices, and the entry takes them.
  void chooseFolding();
  bool passesChecks() const;
  void enforceChecks(const Variant &variant) const;

  std::span<const Check> enforced;
};

/// What rules, checks and grids see of one slice.
class SliceScope : public Scope {
public:
  /// With `byAddress`, offsets count from address(t), and not from the start of a binding.
  SliceScope(const Request &call, int64_t slice, bool byAddress = false)
      : call(call), slice(slice), byAddress(byAddress) {}
  int64_t lookUp(const Reference &reference) const override;

protected:
  const Request &call;
  int64_t slice;
  bool byAddress;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_PLAN_REQUEST_H
