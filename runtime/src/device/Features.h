// The one mapping between feature names and Vulkan's structs and extensions.

#ifndef IRON_RUNTIME_DEVICE_FEATURES_H
#define IRON_RUNTIME_DEVICE_FEATURES_H

#include "device/Instance.h"

namespace iron::rt {

/// What a physical device offers, by extension or by a core version that absorbed it.
struct Extensions {
  bool lists(std::string_view name) const { return listed.contains(name); }
  bool offers(std::string_view name) const;

  VulkanVersion version;
  std::set<std::string, std::less<>> listed;
};

/// Features that the runtime uses for itself, and that no variant names.
inline constexpr const char *pinFeature = "subgroupSizeControl";
inline constexpr const char *fillFeature = "computeFullSubgroups";
inline constexpr const char *statisticsFeature = "pipelineExecutableInfo";
inline constexpr const char *pushExtension = "VK_KHR_push_descriptor";

/// The features that need enabling, and that a device made with `info` does not have.
FeatureSet featuresLeftOff(const VkDeviceCreateInfo &info, const Extensions &enabled);

/// The members of Vulkan's feature structs that the device supports.
FeatureSet queryFeatures(const Instance &instance, VkPhysicalDevice device,
                         const Extensions &extensions);

/// A device with one queue of each family, and only `features` and their extensions enabled.
VkDevice createDevice(const Instance &instance, VkPhysicalDevice device,
                      const Extensions &extensions, const FeatureSet &features,
                      uint32_t queueFamily, std::optional<uint32_t> copyFamily);

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_FEATURES_H
