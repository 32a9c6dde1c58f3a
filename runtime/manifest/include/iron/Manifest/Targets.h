// From a target's name to device descriptions.

#ifndef IRON_MANIFEST_TARGETS_H
#define IRON_MANIFEST_TARGETS_H

#include "iron/Manifest/DeviceDescription.h"

namespace iron::rt {

/// A device takes the first variant that holds, so each comes before those that ask for less than
/// it does, and `floor` is last.
const std::vector<DeviceDescription> &builtInProfiles();

/// Reads a device description as it stands, or a Vulkan Profiles report with quirks applied.
DeviceDescription readTarget(std::string_view json);

/// A built-in profile's name, JSON text (it starts with `{`), or a JSON file's path. Throws Error.
DeviceDescription resolveProfile(const std::string &target);

/// As resolveProfile, and `vulkan` is every built-in profile but lavapipe's. `native` needs a
/// device, so the caller replaces it by iron_device_info's JSON.
std::vector<DeviceDescription> resolveTarget(const std::string &target);

} // namespace iron::rt

#endif // IRON_MANIFEST_TARGETS_H
