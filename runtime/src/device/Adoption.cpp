#include "device/Adoption.h"
#include "iron/Manifest/Text.h"

namespace iron::rt {

static void useQueueFamily(const Instance &instance, PhysicalDevice &device, uint32_t family) {
  auto families = instance.queueFamilies(device.handle);
  if (family >= families.size() || !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT))
    fail(IRON_ERROR_INVALID_ARGUMENT, "queue_family is ", family, ", which cannot compute on ",
         device.name);
  device.queueFamily = family;
  device.timestampBits = families[family].timestampValidBits;
}

PhysicalDevice describeAdopted(const Instance &instance, const Settings &settings) {
  const iron_vulkan_device &given = *settings.adopted;
  std::optional<PhysicalDevice> found = describePhysicalDevice(instance, given.physical_device);
  if (!found)
    fail(IRON_ERROR_UNSUPPORTED, "the adopted device lacks Vulkan 1.1 or compute");
  PhysicalDevice &device = *found;
  useQueueFamily(instance, device, given.queue_family);

  const VkDeviceCreateInfo &info = *given.create_info;
  device.extensions.listed = {info.ppEnabledExtensionNames,
                              info.ppEnabledExtensionNames + info.enabledExtensionCount};
  FeatureSet off = featuresLeftOff(info, device.extensions);
  DeviceDescription &description = device.description;
  std::erase_if(description.features, [&](const auto &name) { return off.contains(name); });
  if (!description.has("cooperativeMatrix"))
    description.fragments.clear();
  device.hasStatistics &= !off.contains(statisticsFeature);
  device.subgroups.canPin &= !off.contains(pinFeature);
  device.subgroups.canFill &= !off.contains(fillFeature);
  description.minSubgroupSize = description.maxSubgroupSize = description.preferredSubgroupSize = 0;
  setSubgroupSizes(description, device.subgroups);
  description = settings.restrict(description);
  return std::move(device);
}

} // namespace iron::rt
