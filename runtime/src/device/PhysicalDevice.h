// What drivers report about their devices.

#ifndef IRON_RUNTIME_DEVICE_PHYSICALDEVICE_H
#define IRON_RUNTIME_DEVICE_PHYSICALDEVICE_H

#include "device/Features.h"

namespace iron::rt {

struct PhysicalDevice {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  /// Its place in the list, best first.
  uint32_t index = 0;
  /// The driver's, where the description's also names a profile.
  std::string name;
  /// After quirks and settings.
  DeviceDescription description;
  std::string driver;
  /// Differs between any two drivers that could compile a module differently.
  std::string driverIdentity;
  Extensions extensions;
  SubgroupControl subgroups;
  bool hasStatistics = false;
  uint32_t queueFamily = 0, timestampBits = 0;
  double secondsPerTick = 0;
  uint64_t uniformAlignment = 0;
};

/// As its driver reports it, before quirks and settings. None if Iron cannot use it.
std::optional<PhysicalDevice> describePhysicalDevice(const Instance &instance,
                                                     VkPhysicalDevice handle);

/// The usable devices, best first. Throws Error if there is none.
std::vector<PhysicalDevice> listPhysicalDevices(const Instance &instance, const Settings &settings);

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_PHYSICALDEVICE_H
