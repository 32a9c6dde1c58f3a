// Facts about drivers that their reports do not show.

#ifndef IRON_MANIFEST_QUIRKS_H
#define IRON_MANIFEST_QUIRKS_H

#include "iron/Manifest/DeviceDescription.h"

namespace iron::rt {

/// `device` less what is broken on it and, unless `keepSlowPaths`, what is slow. The description
/// that the C API gives for a device has been through this already, so it is the `native` target.
DeviceDescription applyQuirks(DeviceDescription device, bool keepSlowPaths = false);

/// Whether the driver must be kept from unrolling the loops that modules mark `Unroll`.
bool keepsLoopsRolled(const DeviceDescription &device);

} // namespace iron::rt

#endif // IRON_MANIFEST_QUIRKS_H
