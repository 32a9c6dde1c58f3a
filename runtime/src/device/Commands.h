// A command buffer with its pool, for one thread at a time.

#ifndef IRON_RUNTIME_DEVICE_COMMANDS_H
#define IRON_RUNTIME_DEVICE_COMMANDS_H

#include "device/Context.h"

namespace iron::rt {

inline void memoryBarrier(const DeviceFunctions &vk, VkCommandBuffer commands,
                          VkPipelineStageFlags before, VkAccessFlags written,
                          VkPipelineStageFlags after, VkAccessFlags accessed) {
  VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, written, accessed};
  vk.vkCmdPipelineBarrier(commands, before, after, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

/// Later kernels and fills wait for earlier ones, and see what they wrote.
inline void orderKernelsAndFills(const DeviceFunctions &vk, VkCommandBuffer commands) {
  constexpr VkPipelineStageFlags stages =
      VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
  constexpr VkAccessFlags writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
  memoryBarrier(vk, commands, stages, writes, stages, writes | VK_ACCESS_SHADER_READ_BIT);
}

class Commands {
public:
  Commands(Context &context, uint32_t queueFamily);

  /// Drops what was recorded before.
  void begin(VkCommandBufferUsageFlags usage = 0);
  void end();

  VkCommandBuffer handle = VK_NULL_HANDLE;

private:
  Context &context;
  Owned<VkCommandPool> pool;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_COMMANDS_H
