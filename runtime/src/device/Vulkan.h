// Function tables, result checks and owning handles. Nothing links against Vulkan.

#ifndef IRON_RUNTIME_DEVICE_VULKAN_H
#define IRON_RUNTIME_DEVICE_VULKAN_H

#include <vulkan/vulkan_core.h>

#include <string>
#include <utility>
#include <vector>

namespace iron::rt {

// clang-format off
#define IRON_GLOBAL_FUNCTIONS(X) \
  X(vkCreateInstance) \
  X(vkEnumerateInstanceExtensionProperties) \
  X(vkEnumerateInstanceVersion)

#define IRON_INSTANCE_FUNCTIONS(X) \
  X(vkCreateDebugUtilsMessengerEXT) \
  X(vkCreateDevice) \
  X(vkDestroyDebugUtilsMessengerEXT) \
  X(vkDestroyInstance) \
  X(vkEnumerateDeviceExtensionProperties) \
  X(vkEnumeratePhysicalDevices) \
  X(vkGetDeviceProcAddr) \
  X(vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR) \
  X(vkGetPhysicalDeviceFeatures2) \
  X(vkGetPhysicalDeviceMemoryProperties2) \
  X(vkGetPhysicalDeviceProperties) \
  X(vkGetPhysicalDeviceProperties2) \
  X(vkGetPhysicalDeviceQueueFamilyProperties)

#define IRON_DEVICE_FUNCTIONS(X) \
  X(vkAllocateCommandBuffers) \
  X(vkAllocateDescriptorSets) \
  X(vkAllocateMemory) \
  X(vkBeginCommandBuffer) \
  X(vkCmdBindDescriptorSets) \
  X(vkCmdBindPipeline) \
  X(vkCmdCopyBuffer) \
  X(vkCmdDispatch) \
  X(vkCmdDispatchBase) \
  X(vkCmdFillBuffer) \
  X(vkCmdPipelineBarrier) \
  X(vkCmdPushConstants) \
  X(vkCmdPushDescriptorSetKHR) \
  X(vkCmdResetQueryPool) \
  X(vkCmdWriteTimestamp) \
  X(vkCreateCommandPool) \
  X(vkCreateComputePipelines) \
  X(vkCreateDescriptorPool) \
  X(vkCreateDescriptorSetLayout) \
  X(vkCreateFence) \
  X(vkCreatePipelineCache) \
  X(vkCreatePipelineLayout) \
  X(vkCreateQueryPool) \
  X(vkCreateShaderModule) \
  X(vkDestroyCommandPool) \
  X(vkDestroyDescriptorPool) \
  X(vkDestroyDescriptorSetLayout) \
  X(vkDestroyDevice) \
  X(vkDestroyFence) \
  X(vkDestroyPipeline) \
  X(vkDestroyPipelineCache) \
  X(vkDestroyPipelineLayout) \
  X(vkDestroyQueryPool) \
  X(vkDestroyShaderModule) \
  X(vkEndCommandBuffer) \
  X(vkFreeDescriptorSets) \
  X(vkFreeMemory) \
  X(vkGetBufferDeviceAddress) \
  X(vkGetBufferDeviceAddressKHR) \
  X(vkGetDeviceQueue) \
  X(vkGetFenceStatus) \
  X(vkGetPipelineCacheData) \
  X(vkGetPipelineExecutablePropertiesKHR) \
  X(vkGetPipelineExecutableStatisticsKHR) \
  X(vkGetQueryPoolResults) \
  X(vkMapMemory) \
  X(vkQueueSubmit) \
  X(vkResetCommandPool) \
  X(vkResetFences) \
  X(vkUnmapMemory) \
  X(vkUpdateDescriptorSets) \
  X(vkWaitForFences)
// clang-format on

#define IRON_DECLARE_FUNCTION(name) PFN_##name name = nullptr;
struct InstanceFunctions {
  PFN_vkGetInstanceProcAddr vkGetInstanceProcAddr = nullptr;
  IRON_GLOBAL_FUNCTIONS(IRON_DECLARE_FUNCTION)
  IRON_INSTANCE_FUNCTIONS(IRON_DECLARE_FUNCTION)
};
struct DeviceFunctions {
  IRON_DEVICE_FUNCTIONS(IRON_DECLARE_FUNCTION)
};
#undef IRON_DECLARE_FUNCTION

/// Throws Error if `result` is a failure. `action` completes "cannot ...".
void check(VkResult result, const char *action);
/// The same for a call that makes an object. Some drivers report success and make none.
void checkMade(VkResult result, bool isMade, const char *action);

/// The layer reports on the thread that made the call, so each thread keeps its own messages.
void noteValidationMessage(const char *message);
std::string takeValidationMessages();
/// Throws Error if this thread has any.
void checkValidation();

/// Vulkan's two-call idiom. `function` takes a count and an array.
template <typename Item, typename Function>
std::vector<Item> enumerate(const char *action, Function function, const Item &blank = {}) {
  std::vector<Item> items;
  for (VkResult result = VK_INCOMPLETE; result == VK_INCOMPLETE;) {
    uint32_t count = 0;
    check(function(&count, static_cast<Item *>(nullptr)), action);
    items.assign(count, blank);
    result = count ? function(&count, items.data()) : VK_SUCCESS;
    check(result, action);
    items.resize(count);
  }
  return items;
}

/// Puts `item` into the pNext chain of `head`.
template <typename Head, typename Item>
void chain(Head &head, Item &item) {
  item.pNext = const_cast<void *>(static_cast<const void *>(head.pNext));
  head.pNext = &item;
}

/// An object of a device, destroyed with its owner.
template <typename Handle>
class Owned {
public:
  using Destroy = void(VKAPI_PTR *)(VkDevice, Handle, const VkAllocationCallbacks *);

  Owned(VkDevice device, Destroy destroy) : device(device), destroy(destroy) {}
  Owned(Owned &&other) noexcept
      : device(other.device), destroy(other.destroy), handle(std::exchange(other.handle, {})) {}
  ~Owned() {
    if (handle)
      destroy(device, handle, nullptr);
  }

  template <typename Create, typename Info>
  void create(Create function, const Info &info, const char *action) {
    Handle made{};
    VkResult result = function(device, &info, nullptr, &made);
    checkMade(result, made != Handle{}, action);
    handle = made;
  }
  void adopt(Handle made) { handle = made; }
  const Handle &operator*() const { return handle; }

private:
  VkDevice device;
  Destroy destroy;
  Handle handle{};
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_VULKAN_H
