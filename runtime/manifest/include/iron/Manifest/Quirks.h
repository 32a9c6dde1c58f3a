// Facts about drivers that their reports do not show. Rows match IDs, versions and capabilities,
// never names.

#ifndef IRON_MANIFEST_QUIRKS_H
#define IRON_MANIFEST_QUIRKS_H

#include "iron/Manifest/DeviceDescription.h"

#include <array>

namespace iron::rt {

/// A driver's version as its maker prints it, most significant part first.
using DriverVersion = std::array<uint32_t, 3>;
DriverVersion unpackDriverVersion(const DeviceDescription &device);

/// The one vendor whose devices a driver runs, or 0.
uint32_t vendorOfDriver(uint32_t driverId);

struct Quirk {
  enum class Effect : uint8_t {
    BrokenFragments,
    BrokenAddresses,
    BrokenBf16Fragments,
    BrokenSubgroups,
    FlushedF16Denormals,
    GarbledLocalMemorySize,
    OnlyWidestInCompute,
    SlowFragments,
    SlowBf16Fragments,
    SlowUnrolling
  };

  /// 0 matches any.
  uint32_t vendorId, driverId;
  bool (*matches)(const DeviceDescription &);
  Effect effect;
  /// Follows a tier's name in explanations.
  const char *reason = "";
  /// The first driver that is free of it, once one is known.
  std::optional<DriverVersion> fixedIn = std::nullopt;

  bool appliesTo(const DeviceDescription &device) const;
};

bool hasQuirk(const DeviceDescription &device, Quirk::Effect effect);

/// `device` less what is broken on it and, unless `keepSlowPaths`, what is slow. The description
/// that the C API gives for a device has been through this already, so it is the `native` target.
DeviceDescription applyQuirks(DeviceDescription device, bool keepSlowPaths = false);

/// Whether the driver must be kept from unrolling the loops that modules mark `Unroll`.
inline bool keepsLoopsRolled(const DeviceDescription &device) {
  return hasQuirk(device, Quirk::Effect::SlowUnrolling);
}

} // namespace iron::rt

#endif // IRON_MANIFEST_QUIRKS_H
