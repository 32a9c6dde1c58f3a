// Built-in profiles. Each holds what every driver of its family offers, or else a variant built for
// it would be passed over on some of them. Profiles that are equal in shared memory, width and the
// features that a kernel uses get the same modules, so they differ in those only for a reason.

#include "iron/Manifest/Targets.h"
#include "iron/Manifest/Files.h"
#include "iron/Manifest/Text.h"

namespace iron::rt {
namespace {

constexpr const char *fastDot = "integerDotProduct4x8BitPackedSignedAccelerated";

void limitBuffers(DeviceDescription &device, uint64_t bytes) {
  device.limits["maxMemoryAllocationSize"] = device.limits["maxBufferSize"] = bytes;
}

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
  for (const char *feature : coopmat2Features)
    device.features.erase(feature);
  device.limits["maxComputeSharedMemorySize"] = sharedKiB * 1024;
  device.limits["maxComputeWorkGroupInvocations"] = 1024;
  device.limits["maxComputeWorkGroupSizeX"] = device.limits["maxComputeWorkGroupSizeY"] = 1024;
  device.limits["maxComputeWorkgroupSubgroups"] = 32;
  device.limits["maxPerStageDescriptorStorageBuffers"] = 32;
  device.limits["maxStorageBufferRange"] = UINT32_MAX;
  device.limits["maxUniformBufferRange"] = 65536;
  limitBuffers(device, uint64_t{1} << 31);
  device.limits["minStorageBufferOffsetAlignment"] = 16;
  setSubgroupSizes(device, {minWidth, maxWidth, true, true});
  return device;
}

DeviceDescription withoutFragments(DeviceDescription device) {
  return limitToTier(std::move(device), Tier::Subgroup, "");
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
  limitBuffers(device, 0xFFE00000);
  addF16(device, 16, 16, 16);
  addF16(device, 16, 8, 16);
  addF16(device, 16, 8, 8);
  addBf16(device, 16, 16, 16);
  addInt8(device, 16, 16, 32);
  addInt8(device, 16, 8, 32);
  device.features.insert(coopmat2Features.begin(), coopmat2Features.end());
  return device;
}

DeviceDescription makeAmd(const char *name, unsigned generation) {
  // Mesa offers 64 KiB of shared memory, but the Windows driver only 32.
  DeviceDescription device = makeFamily(name, 0x1002, 32, 32, 64);
  if (generation < 3)
    return withoutFragments(device);
  addF16(device, 16, 16, 16);
  if (generation >= 4)
    addBf16(device, 16, 16, 16);
  addInt8(device, 16, 16, 16);
  return device;
}

DeviceDescription makeIntel(const char *name, uint32_t minWidth) {
  // Most drivers offer 48 KiB of shared memory, but some for Windows only 32.
  DeviceDescription device = makeFamily(name, 0x8086, 32, minWidth, 32);
  device.limits["maxComputeWorkgroupSubgroups"] = 64;
  device.limits["maxStorageBufferRange"] = (1 << 30) - 4;
  device.limits["minStorageBufferOffsetAlignment"] = 64;
  return device;
}

DeviceDescription makeXe2() {
  DeviceDescription device = makeIntel("intel-xe2", 16);
  addF16(device, 8, 16, 16);
  addBf16(device, 8, 16, 16);
  addInt8(device, 8, 16, 32);
  return device;
}

/// Its fragments are slow, and the quirk table keeps devices from them.
DeviceDescription makeArc() { return withoutFragments(makeIntel("intel-arc-a", 8)); }

/// A family that shares the host's memory, and has one width.
DeviceDescription makeSmallFamily(const char *name, uint32_t vendorId, uint32_t width) {
  DeviceDescription device = makeFamily(name, vendorId, 32, width, width);
  device.type = "integrated";
  device.limits["maxStorageBufferRange"] = 1 << 27;
  limitBuffers(device, 1 << 30);
  device.features.erase("shaderDenormPreserveFloat16");
  return device;
}

DeviceDescription makeLavapipe(const char *name, uint32_t width) {
  DeviceDescription device = makeSmallFamily(name, 0x10005, width);
  device.type = "cpu";
  device.driverId = 13;
  device.features.erase(fastDot);
  if (width == 16)
    device.features.erase("bufferDeviceAddress");
  if (width != 8)
    return withoutFragments(device);
  addF16(device, 8, 8, 8);
  addInt8(device, 8, 8, 8);
  device.features.insert(coopmat2Features.begin(), coopmat2Features.end());
  return device;
}

/// What is not known of a phone's drivers is taken from the floor.
DeviceDescription makePhone(const char *name, uint32_t vendorId, uint32_t width) {
  DeviceDescription device = makeSmallFamily(name, vendorId, width);
  for (const char *limit : {"maxUniformBufferRange", "minStorageBufferOffsetAlignment"})
    device.limits[limit] = floorLimits().at(limit);
  device.features.erase("shaderInt64");
  return withoutFragments(device);
}

DeviceDescription makeMali() {
  DeviceDescription device = makePhone("mali", 0x13B5, 16);
  for (const char *limit :
       {"maxComputeWorkGroupInvocations", "maxComputeWorkGroupSizeX", "maxComputeWorkGroupSizeY"})
    device.limits[limit] = 512;
  return device;
}

DeviceDescription withoutFastDotOrRounding(DeviceDescription device) {
  for (const char *feature :
       {fastDot, "shaderRoundingModeRTEFloat16", "shaderRoundingModeRTEFloat32"})
    device.features.erase(feature);
  return device;
}

DeviceDescription makeAdreno() {
  DeviceDescription device = makePhone("adreno", 0x5143, 64);
  device.limits["maxComputeWorkgroupSubgroups"] = 16;
  device.features.erase("subgroupClustered");
  return withoutFastDotOrRounding(device);
}

DeviceDescription makeApple() {
  DeviceDescription device = makeSmallFamily("apple", 0x106B, 32);
  device.driverId = 14;
  device.limits["maxPerStageDescriptorStorageBuffers"] = 31;
  device.limits["maxStorageBufferRange"] = UINT32_MAX;
  limitBuffers(device, uint64_t{1} << 31);
  return withoutFastDotOrRounding(withoutFragments(device));
}

DeviceDescription makeFloor() {
  DeviceDescription device;
  device.name = "floor";
  return device;
}

} // namespace

const std::vector<DeviceDescription> &builtInProfiles() {
  static const std::vector<DeviceDescription> profiles = {makeNvidia(),
                                                          makeAmd("amd-rdna4", 4),
                                                          makeAmd("amd-rdna3", 3),
                                                          makeAmd("amd-rdna2", 2),
                                                          makeXe2(),
                                                          makeArc(),
                                                          makeLavapipe("lavapipe", 8),
                                                          makeMali(),
                                                          makeLavapipe("lavapipe-16", 16),
                                                          makeLavapipe("lavapipe-4", 4),
                                                          makeApple(),
                                                          makeAdreno(),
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
  if (target != "vulkan")
    return {resolveProfile(target)};
  std::vector<DeviceDescription> profiles = builtInProfiles();
  std::erase_if(profiles, [](const DeviceDescription &profile) { return profile.type == "cpu"; });
  return profiles;
}

} // namespace iron::rt
