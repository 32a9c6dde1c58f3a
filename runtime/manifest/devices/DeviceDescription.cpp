#include "iron/Manifest/DeviceDescription.h"
#include "iron/Manifest/Quirks.h"
#include "iron/Manifest/Text.h"

#include <algorithm>

namespace iron::rt {

const LimitMap &floorLimits() {
  static const LimitMap limits = {{"maxComputeSharedMemorySize", 16384},
                                  {"maxComputeWorkGroupInvocations", 128},
                                  {"maxComputeWorkGroupSizeX", 128},
                                  {"maxComputeWorkGroupSizeY", 128},
                                  {"maxComputeWorkGroupSizeZ", 64},
                                  {"maxComputeWorkGroupCountX", 65535},
                                  {"maxComputeWorkGroupCountY", 65535},
                                  {"maxComputeWorkGroupCountZ", 65535},
                                  {"maxComputeWorkgroupSubgroups", 128},
                                  {"maxPushConstantsSize", 128},
                                  {"maxPerStageDescriptorStorageBuffers", 8},
                                  {"maxStorageBufferRange", 1 << 27},
                                  {"maxUniformBufferRange", 16384},
                                  {"maxMemoryAllocationSize", 1 << 30},
                                  {"maxBufferSize", 1 << 30},
                                  {"minStorageBufferOffsetAlignment", 256}};
  return limits;
}

const FeatureSet &knownFeatures() {
  static const FeatureSet features = {"shaderFloat16",
                                      "shaderInt8",
                                      "shaderInt16",
                                      "shaderInt64",
                                      "bufferDeviceAddress",
                                      "storageBuffer16BitAccess",
                                      "storageBuffer8BitAccess",
                                      "vulkanMemoryModel",
                                      "vulkanMemoryModelDeviceScope",
                                      "cooperativeMatrix",
                                      "cooperativeMatrixReductions",
                                      "cooperativeMatrixConversions",
                                      "cooperativeMatrixPerElementOperations",
                                      "shaderBFloat16Type",
                                      "shaderBFloat16CooperativeMatrix",
                                      "shaderIntegerDotProduct",
                                      "integerDotProduct4x8BitPackedSignedAccelerated",
                                      "shaderRoundingModeRTEFloat16",
                                      "shaderRoundingModeRTEFloat32",
                                      "shaderDenormPreserveFloat16",
                                      "shaderSignedZeroInfNanPreserveFloat16",
                                      "shaderSignedZeroInfNanPreserveFloat32",
                                      "shaderSubgroupExtendedTypes",
                                      "subgroupBasic",
                                      "subgroupVote",
                                      "subgroupArithmetic",
                                      "subgroupBallot",
                                      "subgroupShuffle",
                                      "subgroupShuffleRelative",
                                      "subgroupClustered"};
  return features;
}

uint64_t DeviceDescription::limit(std::string_view limitName) const {
  auto found = limits.find(limitName);
  if (found == limits.end())
    fail(IRON_ERROR_INTERNAL, "no limit is named ", limitName);
  return found->second;
}

/// What `device` lacks for `tier`, given that it has the one below; null if nothing.
static const char *missingFor(const DeviceDescription &device, Tier tier) {
  if (tier == Tier::Subgroup) {
    if (!device.has("subgroupBasic"))
      return "needs subgroup operations";
    if (!device.maxSubgroupSize)
      return "needs a subgroup width that is fixed or can be pinned";
  }
  if (tier == Tier::Coopmat) {
    if (!device.has("cooperativeMatrix"))
      return "needs VK_KHR_cooperative_matrix";
    if (!device.has("vulkanMemoryModel"))
      return "needs vulkanMemoryModel";
    if (device.fragments.empty())
      return "needs fragment shapes; the device lists none";
  }
  if (tier == Tier::Coopmat2 &&
      !std::ranges::all_of(coopmat2Features, [&](const char *name) { return device.has(name); }))
    return "needs VK_NV_cooperative_matrix2";
  return nullptr;
}

Tier DeviceDescription::tier() const {
  Tier highest = Tier::Plain;
  while (highest != Tier::Coopmat2 && !missingFor(*this, tierAbove(highest)))
    highest = tierAbove(highest);
  return highest;
}

std::string DeviceDescription::whyNot(Tier wanted) const {
  if (wanted <= tier())
    return "";
  if (auto withheld = withheldTiers.find(wanted); withheld != withheldTiers.end())
    return withheld->second;
  const char *missing = missingFor(*this, wanted);
  return missing ? missing : whyNot(tierAbove(tier()));
}

void setSubgroupSizes(DeviceDescription &device, const SubgroupControl &control) {
  device.minSubgroupSize = control.minSize;
  device.maxSubgroupSize = control.maxSize;
  if (hasQuirk(device, Quirk::Effect::OnlyWidestInCompute))
    device.minSubgroupSize = control.maxSize;
  bool reliable = control.canFill && control.minSize <= control.maxSize &&
                  (control.canPin || device.minSubgroupSize == device.maxSubgroupSize);
  if (!reliable)
    device.minSubgroupSize = device.maxSubgroupSize = 0;
  // The narrowest width leaves each lane the most registers, and is the one that fragments run at.
  device.preferredSubgroupSize = device.minSubgroupSize;
}

/// Records `reason` for each tier that `device` has lost since it had `before`.
static void noteLostTiers(DeviceDescription &device, Tier before, const std::string &reason) {
  for (Tier tier : {Tier::Subgroup, Tier::Coopmat, Tier::Coopmat2})
    if (tier > device.tier() && tier <= before)
      device.withheldTiers[tier] = reason;
}

DeviceDescription limitToTier(DeviceDescription device, Tier highest, const std::string &reason) {
  Tier before = device.tier();
  if (highest < Tier::Coopmat2)
    for (const char *name : coopmat2Features)
      device.features.erase(name);
  if (highest < Tier::Coopmat) {
    device.features.erase("cooperativeMatrix");
    device.features.erase("shaderBFloat16CooperativeMatrix");
    device.fragments.clear();
  }
  if (highest < Tier::Subgroup) {
    std::erase_if(device.features, [](const auto &name) { return name.starts_with("subgroup"); });
    device.features.erase("shaderSubgroupExtendedTypes");
    device.minSubgroupSize = device.maxSubgroupSize = device.preferredSubgroupSize = 0;
  }
  noteLostTiers(device, before, reason);
  return device;
}

DeviceDescription limitToProfile(DeviceDescription device, const DeviceDescription &profile) {
  Tier before = device.tier();
  device.vulkan = std::min(device.vulkan, profile.vulkan);
  std::erase_if(device.features, [&](const std::string &name) { return !profile.has(name); });
  for (auto &[name, value] : device.limits)
    value = name.starts_with("min") ? std::max(value, profile.limit(name))
                                    : std::min(value, profile.limit(name));
  std::erase_if(device.fragments, [&](const FragmentShape &shape) {
    return !std::ranges::count(profile.fragments, shape);
  });
  uint32_t low = std::max(device.minSubgroupSize, profile.minSubgroupSize);
  uint32_t high = std::min(device.maxSubgroupSize, profile.maxSubgroupSize);
  if (low > high)
    low = high = 0;
  device.minSubgroupSize = low;
  device.maxSubgroupSize = high;
  device.preferredSubgroupSize = std::clamp(profile.preferredSubgroupSize, low, high);
  noteLostTiers(device, before, "is ruled out by the profile " + profile.name);
  Tier after = device.tier();
  return limitToTier(std::move(device), after, "");
}

} // namespace iron::rt
