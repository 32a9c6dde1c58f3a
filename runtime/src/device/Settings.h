// Device options merged with the environment, and what they do to a device's description.

#ifndef IRON_RUNTIME_DEVICE_SETTINGS_H
#define IRON_RUNTIME_DEVICE_SETTINGS_H

#include "iron/Manifest/DeviceDescription.h"
#include "iron/runtime.h"

#include <span>

struct iron_vulkan_device;

namespace iron::rt {

/// `source` says who gave the name, for the error if it is no tier's.
Tier readTier(std::string_view name, const char *source);

struct Settings {
  static Settings resolve(const iron_device_options &options);

  /// `reported` after quirks, the profile and the tier.
  DeviceDescription restrict(const DeviceDescription &reported) const;
  /// The position in `names`, which are best first, of the device to open.
  size_t pick(std::span<const std::string> names) const;

  /// The application's device, in place of one to open. Valid only while it is being adopted.
  const iron_vulkan_device *adopted = nullptr;
  std::string device;
  std::optional<Tier> tier;
  std::optional<DeviceDescription> profile;
  bool validate = false;
  /// 0 is the device's default.
  uint64_t workBudget = 0;
  /// "" keeps nothing on disk.
  std::string cacheFolder;
  /// Lets tests run the unrolled form of a module on a CPU device.
  bool forceUnrolling = false;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_SETTINGS_H
