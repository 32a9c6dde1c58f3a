// How much work one submission may hold, unless the user says.

#ifndef IRON_RUNTIME_DEVICE_WORKBUDGET_H
#define IRON_RUNTIME_DEVICE_WORKBUDGET_H

#include "iron/Manifest/DeviceDescription.h"

namespace iron::rt {

/// Windows resets a device after two seconds, which no device of its kind should need. Vulkan
/// tells no speeds, so a card's memory stands for its size. docs/c-api.md has the arithmetic.
inline double defaultWorkBudget(const DeviceDescription &device, uint64_t memoryBytes) {
  constexpr uint32_t apple = 0x106B;
  bool hasFragments = device.tier() >= Tier::Coopmat;
  if (device.type == "discrete") {
    // Cards of 8 GiB report a little less.
    bool isLarge = memoryBytes > uint64_t{7} << 30;
    return (hasFragments ? 2e12 : 2e11) / (isLarge ? 1 : 4);
  }
  return hasFragments || device.vendorId == apple || device.type == "cpu" ? 2e10 : 5e9;
}

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_WORKBUDGET_H
