// A Vulkan instance, with the validation layer if asked for.

#ifndef IRON_RUNTIME_DEVICE_INSTANCE_H
#define IRON_RUNTIME_DEVICE_INSTANCE_H

#include "device/Settings.h"
#include "device/Vulkan.h"
#include "support/Fork.h"

namespace iron::rt {

class Instance {
public:
  explicit Instance(const Settings &settings);
  Instance(const Instance &) = delete;
  Instance &operator=(const Instance &) = delete;
  ~Instance();

  std::vector<VkQueueFamilyProperties> queueFamilies(VkPhysicalDevice device) const;

  InstanceFunctions vk;
  VkInstance handle = VK_NULL_HANDLE;
  /// The highest version that its devices may use.
  VulkanVersion version;

private:
  Instance() = default;
  void create(bool validate);
  void adopt(const iron_vulkan_device &given);

  DriverUse use;
  bool isAdopted = false;
  VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
};

VulkanVersion unpackVersion(uint32_t packed);
[[noreturn]] void failWithoutDriver();

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_INSTANCE_H
