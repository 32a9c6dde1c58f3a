#include "iron/Manifest/DeviceDescription.h"

#include <algorithm>
#include <array>
#include <cstdio>

namespace iron::rt {

std::string familyOf(const DeviceDescription &device) {
  uint32_t width = device.preferredSubgroupSize;
  switch (device.vendorId) {
  case 0:
    return "floor";
  case 0x10DE:
    return "nvidia";
  case 0x1002:
    if (device.fragments.empty())
      return "amd-rdna2";
    return std::ranges::count(device.fragments, "bf16", &FragmentShape::a) ? "amd-rdna4"
                                                                           : "amd-rdna3";
  case 0x8086:
    return width >= 16 ? "intel-xe2" : "intel-arc-a";
  case 0x106B:
    return "apple";
  case 0x5143:
    return "adreno";
  case 0x13B5:
    return "mali";
  case 0x10005:
    return width == 4 || width == 16 ? "lavapipe-" + std::to_string(width) : "lavapipe";
  default:
    std::array<char, sizeof "vendor-0x12345678"> name{};
    std::snprintf(name.data(), name.size(), "vendor-0x%04x", device.vendorId);
    return name.data();
  }
}

} // namespace iron::rt
