// An open Vulkan device: its function table, its allocator and its queue.

#ifndef IRON_RUNTIME_DEVICE_CONTEXT_H
#define IRON_RUNTIME_DEVICE_CONTEXT_H

#include "device/Adoption.h"
#include "device/Interrupts.h"
#include "iron/Manifest/DiskCache.h"

#include <atomic>
#include <memory>
#include <mutex>

VK_DEFINE_HANDLE(VmaAllocator)

namespace iron::rt {

class Context {
public:
  explicit Context(const Settings &settings);
  Context(const Context &) = delete;
  Context &operator=(const Context &) = delete;
  ~Context();

  const DeviceDescription &description() const { return physical.description; }
  void submit(VkCommandBuffer commands, VkFence fence);
  void wait(VkFence fence);
  /// May throw Interrupted, even if the fence has been signalled.
  void waitInterruptibly(VkFence fence);
  /// Throws Error once the device has been lost.
  void checkAlive() const;
  /// As check(), but remembers a loss.
  void checkLoss(VkResult result, const char *action);

  /// The application owns the device, and gave Iron one queue of it.
  bool isAdopted = false;
  std::unique_ptr<Instance> instance;
  PhysicalDevice physical;
  VkDevice handle = VK_NULL_HANDLE;
  DeviceFunctions vk;
  VmaAllocator allocator = nullptr;
  bool keepLoopsRolled = false;
  /// Pipelines and verdicts, for this driver alone.
  std::optional<DiskCache> cache;
  /// The family of a second queue, for copies.
  std::optional<uint32_t> copyFamily;
  /// Whether the host and the device share their memory, and the runtime sees every use of it.
  bool mapsTensors = false;
  std::atomic<uint64_t> tensorBytes = 0;
  Interrupts interrupts;

private:
  Context() = default;

  std::mutex queueMutex;
  QueueLock applicationLock;
  VkQueue queue = VK_NULL_HANDLE;
  std::atomic<bool> lost = false;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_CONTEXT_H
