// Built-in profiles. Each holds what every driver of its family offers, or else a variant built for
// it would be passed over on some of them.

#include "iron/Manifest/Targets.h"
#include "iron/Manifest/Files.h"
#include "iron/Manifest/Text.h"

namespace iron::rt {
namespace {

DeviceDescription makeFamily(const char *name, uint32_t vendorId, uint64_t sharedKiB,
                             uint32_t minWidth, uint32_t maxWidth) {
  DeviceDescription device;
  device.name = name;
  device.type = "discrete";
  device.vendorId = vendorId;
  device.vulkan = {1, 3};
  device.features = knownFeatures();
  device.features.erase("shaderBFloat16Type");
  device.features.erase("shaderBFloat16CooperativeMatrix");
  device.limits["maxComputeSharedMemorySize"] = sharedKiB * 1024;
  device.limits["maxComputeWorkGroupInvocations"] = 1024;
  device.limits["maxComputeWorkGroupSizeX"] = device.limits["maxComputeWorkGroupSizeY"] = 1024;
  device.limits["maxComputeWorkgroupSubgroups"] = 32;
  device.limits["maxPerStageDescriptorStorageBuffers"] = 32;
  device.limits["maxStorageBufferRange"] = UINT32_MAX;
  device.limits["maxUniformBufferRange"] = 65536;
  device.limits["maxMemoryAllocationSize"] = uint64_t{1} << 31;
  device.limits["minStorageBufferOffsetAlignment"] = 16;
  setSubgroupSizes(device, {minWidth, maxWidth, true, true});
  return device;
}

void addF16(DeviceDescription &device, uint32_t m, uint32_t n, uint32_t k) {
  device.fragments.push_back({m, n, k, "f16", "f16", "f32"});
  device.fragments.push_back({m, n, k, "f16", "f16", "f16"});
}

void addInt8(DeviceDescription &device, uint32_t m, uint32_t n, uint32_t k) {
  device.fragments.push_back({m, n, k, "i8", "i8", "i32"});
  device.fragments.push_back({m, n, k, "u8", "u8", "u32"});
}

void addBf16(DeviceDescription &device, uint32_t m, uint32_t n, uint32_t k) {
  device.features.insert({"shaderBFloat16Type", "shaderBFloat16CooperativeMatrix"});
  device.fragments.push_back({m, n, k, "bf16", "bf16", "f32"});
}

DeviceDescription makeNvidia() {
  DeviceDescription device = makeFamily("nvidia", 0x10DE, 48, 32, 32);
  device.limits["maxComputeWorkGroupCountX"] = INT32_MAX;
  device.limits["maxMemoryAllocationSize"] = 0xFFE00000;
  addF16(device, 16, 16, 16);
  addF16(device, 16, 8, 16);
  addF16(device, 16, 8, 8);
  addBf16(device, 16, 16, 16);
  addInt8(device, 16, 16, 32);
  addInt8(device, 16, 8, 32);
  return device;
}

DeviceDescription makeAmd(const char *name, bool hasBf16) {
  // Mesa offers 64 KiB of shared memory, but the Windows driver only 32.
  DeviceDescription device = makeFamily(name, 0x1002, 32, 32, 64);
  addF16(device, 16, 16, 16);
  if (hasBf16)
    addBf16(device, 16, 16, 16);
  addInt8(device, 16, 16, 16);
  return device;
}

DeviceDescription makeXe2() {
  DeviceDescription device = makeFamily("intel-xe2", 0x8086, 48, 16, 32);
  device.limits["maxComputeWorkgroupSubgroups"] = 64;
  device.limits["maxStorageBufferRange"] = (1 << 30) - 4;
  device.limits["minStorageBufferOffsetAlignment"] = 64;
  addF16(device, 8, 16, 16);
  addBf16(device, 8, 16, 16);
  addInt8(device, 8, 16, 32);
  return device;
}

DeviceDescription makeLavapipe(const char *name, uint32_t width) {
  DeviceDescription device = makeFamily(name, 0x10005, 32, width, width);
  device.type = "cpu";
  device.driverId = 13;
  device.limits["maxStorageBufferRange"] = 1 << 27;
  device.limits["maxMemoryAllocationSize"] = 1 << 30;
  device.features.erase("integerDotProduct4x8BitPackedSignedAccelerated");
  device.features.erase("shaderDenormPreserveFloat16");
  if (width != 8)
    return limitToTier(device, Tier::Subgroup, "");
  addF16(device, 8, 8, 8);
  addInt8(device, 8, 8, 8);
  return device;
}

DeviceDescription makeFloor() {
  DeviceDescription device;
  device.name = "floor";
  return device;
}

} // namespace

const std::vector<DeviceDescription> &builtInProfiles() {
  static const std::vector<DeviceDescription> profiles = {makeNvidia(),
                                                          makeAmd("amd-rdna4", true),
                                                          makeAmd("amd-rdna3", false),
                                                          makeXe2(),
                                                          makeLavapipe("lavapipe", 8),
                                                          makeLavapipe("lavapipe-16", 16),
                                                          makeLavapipe("lavapipe-4", 4),
                                                          makeFloor()};
  return profiles;
}

DeviceDescription resolveProfile(const std::string &target) {
  for (const DeviceDescription &profile : builtInProfiles())
    if (profile.name == target)
      return profile;
  if (target.starts_with("{"))
    return readTarget(target);
  std::string text;
  try {
    text = readFile(target, 64 << 20);
  } catch (const Error &error) {
    fail(IRON_ERROR_INVALID_ARGUMENT, "\"", target, "\" is neither a built-in profile (",
         join(builtInProfiles(), ", ", &DeviceDescription::name), ") nor a readable file (",
         error.what(), ")");
  }
  try {
    return readTarget(text);
  } catch (const Error &error) {
    fail(error.status(), target, ": ", error.what());
  }
}

std::vector<DeviceDescription> resolveTarget(const std::string &target) {
  if (target == "vulkan")
    return builtInProfiles();
  return {resolveProfile(target)};
}

} // namespace iron::rt
