#include "device/Context.h"
#include "device/memory/CopyQueue.h"
#include "device/memory/Memory.h"
#include "iron/Manifest/Quirks.h"
#include "iron/Manifest/Text.h"

#include <vk_mem_alloc.h>

namespace iron::rt {

static PhysicalDevice pickDevice(const Instance &instance, const Settings &settings) {
  std::vector<PhysicalDevice> devices = settings.adopted
                                            ? std::vector{describeAdopted(instance, settings)}
                                            : listPhysicalDevices(instance, settings);
  std::vector<std::string> names;
  for (const PhysicalDevice &device : devices)
    names.push_back(device.name);
  PhysicalDevice &device = devices[settings.adopted ? 0 : settings.pick(names)];
  if (settings.tier && *settings.tier > device.description.tier()) {
    const char *tier = tierName(*settings.tier);
    fail(IRON_ERROR_UNSUPPORTED, "the tier ", tier, " was asked for, but ", device.description.name,
         " lacks it: ", tier, " ", device.description.whyNot(*settings.tier));
  }
  return std::move(device);
}

static FeatureSet featuresToEnable(const PhysicalDevice &device) {
  FeatureSet features = device.description.features;
  if (device.description.maxSubgroupSize) {
    features.insert(fillFeature);
    if (device.subgroups.canPin)
      features.insert(pinFeature);
  }
  if (device.hasStatistics)
    features.insert(statisticsFeature);
  return features;
}

// Delegating makes the destructor run if the body throws.
Context::Context(const Settings &settings) : Context() {
  instance = std::make_unique<Instance>(settings);
  physical = pickDevice(*instance, settings);
  cache.emplace(settings.cacheFolder, "drivers", physical.driverIdentity);
  keepLoopsRolled = keepsLoopsRolled(description()) && !settings.forceUnrolling;
  if (const iron_vulkan_device *given = settings.adopted) {
    isAdopted = true;
    handle = given->device;
    queue = given->queue;
    applicationLock = {given->lock_queue, given->unlock_queue, given->user_data};
  } else {
    copyFamily = findCopyFamily(*instance, physical.handle);
    mapsTensors = description().type == "integrated" || description().type == "cpu";
    handle = createDevice(*instance, physical.handle, physical.extensions,
                          featuresToEnable(physical), physical.queueFamily, copyFamily);
  }
#define LOAD(name)                                                                                 \
  vk.name = reinterpret_cast<PFN_##name>(instance->vk.vkGetDeviceProcAddr(handle, #name));
  IRON_DEVICE_FUNCTIONS(LOAD)
#undef LOAD
  if (!isAdopted)
    vk.vkGetDeviceQueue(handle, physical.queueFamily, 0, &queue);

  VmaVulkanFunctions functions = {.vkGetInstanceProcAddr = instance->vk.vkGetInstanceProcAddr,
                                  .vkGetDeviceProcAddr = instance->vk.vkGetDeviceProcAddr,
                                  .vkAllocateMemory = allocateUsable};
  VmaAllocatorCreateFlags flags = 0;
  if (description().has("bufferDeviceAddress"))
    flags |= VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT;
  VmaAllocatorCreateInfo info = {.flags = flags,
                                 .physicalDevice = physical.handle,
                                 .device = handle,
                                 .pVulkanFunctions = &functions,
                                 .instance = instance->handle,
                                 .vulkanApiVersion = VK_API_VERSION_1_1};
  check(vmaCreateAllocator(&info, &allocator), "create the memory allocator");
}

Context::~Context() {
  interrupts.joinAbandoned();
  if (allocator)
    vmaDestroyAllocator(allocator);
  if (handle && !isAdopted)
    vk.vkDestroyDevice(handle, nullptr);
}

void Context::checkAlive() const {
  if (lost)
    check(VK_ERROR_DEVICE_LOST, "use the device");
}

void Context::checkLoss(VkResult result, const char *action) {
  if (result == VK_ERROR_DEVICE_LOST)
    lost = true;
  check(result, action);
}

void Context::submit(VkCommandBuffer commands, VkFence fence) {
  checkAlive();
  VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                       .commandBufferCount = 1,
                       .pCommandBuffers = &commands};
  std::lock_guard lock(queueMutex);
  std::lock_guard shared(applicationLock);
  checkLoss(vk.vkQueueSubmit(queue, 1, &info, fence), "submit work");
}

void Context::wait(VkFence fence) {
  checkLoss(vk.vkWaitForFences(handle, 1, &fence, VK_TRUE, UINT64_MAX), "finish work");
}

void Context::waitInterruptibly(VkFence fence) {
  if (!interrupts.areWatched())
    return wait(fence);
  constexpr uint64_t timeout = std::chrono::nanoseconds(Interrupts::period).count();
  for (VkResult result = VK_TIMEOUT; result == VK_TIMEOUT;) {
    interrupts.poll();
    result = vk.vkWaitForFences(handle, 1, &fence, VK_TRUE, timeout);
    checkLoss(result, "finish work");
  }
}

} // namespace iron::rt
