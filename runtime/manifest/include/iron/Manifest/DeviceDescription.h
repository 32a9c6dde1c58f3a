// What a device or a family of devices can do: the compiler's target, and selection's input.

#ifndef IRON_MANIFEST_DEVICEDESCRIPTION_H
#define IRON_MANIFEST_DEVICEDESCRIPTION_H

#include "iron/Manifest/Types.h"

#include <vector>

namespace iron::rt {

/// The limits that every description has, at the floor's values:
/// maxComputeSharedMemorySize, maxComputeWorkGroupInvocations, maxComputeWorkGroupSize{X,Y,Z},
/// maxComputeWorkGroupCount{X,Y,Z}, maxComputeWorkgroupSubgroups, maxPushConstantsSize,
/// maxPerStageDescriptorStorageBuffers, maxStorageBufferRange, maxUniformBufferRange,
/// maxMemoryAllocationSize, maxBufferSize and minStorageBufferOffsetAlignment.
const LimitMap &floorLimits();
/// Every feature that a description can have.
const FeatureSet &knownFeatures();

struct DeviceDescription {
  std::string name;
  /// discrete, integrated, virtual, other or cpu.
  std::string type = "other";
  uint32_t vendorId = 0, deviceId = 0, driverId = 0, driverVersion = 0;
  /// Its streaming multiprocessors, compute units or shader cores. 0 if its driver does not say.
  uint32_t cores = 0;
  VulkanVersion vulkan;
  FeatureSet features;
  LimitMap limits = floorLimits();
  /// The widths at which a pipeline can be made to run with full subgroups: the powers of two in
  /// this range. All three are 0 if no width can be relied on.
  uint32_t minSubgroupSize = 0, maxSubgroupSize = 0, preferredSubgroupSize = 0;
  std::vector<FragmentShape> fragments;
  /// Why a quirk, profile or setting took a tier away, to explain selections.
  std::map<Tier, std::string> withheldTiers;
  /// The same for the fragments of one operand dtype.
  std::map<std::string, std::string> withheldFragments;

  bool has(std::string_view feature) const { return features.contains(feature); }
  /// Throws Error unless floorLimits() has the name.
  uint64_t limit(std::string_view limitName) const;
  /// The highest tier that its features allow.
  Tier tier() const;
  /// Why it does not get `wanted`, or "" if it does.
  std::string whyNot(Tier wanted) const;
};

/// The name of the built-in profile that `device` is most like, or else `vendor-0x1234`. One that
/// names no vendor is of the family `floor`.
std::string familyOf(const DeviceDescription &device);

/// What a driver reports of VK_EXT_subgroup_size_control.
struct SubgroupControl {
  uint32_t minSize = 0, maxSize = 0;
  bool canPin = false, canFill = false;
};
/// Gives `device`, whose IDs are set, the widths that can be relied on.
void setSubgroupSizes(DeviceDescription &device, const SubgroupControl &control);

std::string writeDeviceDescription(const DeviceDescription &device);

/// `device` without the features of the tiers above `highest`.
DeviceDescription limitToTier(DeviceDescription device, Tier highest, const std::string &reason);
/// `device` with no more than `profile` has.
DeviceDescription limitToProfile(DeviceDescription device, const DeviceDescription &profile);

} // namespace iron::rt

#endif // IRON_MANIFEST_DEVICEDESCRIPTION_H
