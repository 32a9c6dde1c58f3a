#include "Commands.h"

namespace iron::rt {

Commands::Commands(Context &context)
    : context(context), pool(context.handle, context.vk.vkDestroyCommandPool),
      fence(context.handle, context.vk.vkDestroyFence) {
  pool.create(context.vk.vkCreateCommandPool,
              VkCommandPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                      .queueFamilyIndex = context.physical.queueFamily},
              "create a command pool");
  fence.create(context.vk.vkCreateFence, VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO},
               "create a fence");
  VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                      .commandPool = *pool,
                                      .commandBufferCount = 1};
  check(context.vk.vkAllocateCommandBuffers(context.handle, &info, &handle),
        "create a command buffer");
}

void Commands::begin() {
  context.checkAlive();
  check(context.vk.vkResetCommandPool(context.handle, *pool, 0), "reset a command buffer");
  VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  check(context.vk.vkBeginCommandBuffer(handle, &info), "begin a command buffer");
  // On an adopted queue, any of the application's commands may have come before.
  barrier(VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_WRITE_BIT,
          VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
          VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT);
}

void Commands::makeCopiesVisibleToHost() {
  barrier(VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT, VK_PIPELINE_STAGE_HOST_BIT,
          VK_ACCESS_HOST_READ_BIT);
}

void Commands::barrier(VkPipelineStageFlags before, VkAccessFlags written,
                       VkPipelineStageFlags after, VkAccessFlags accessed) {
  VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, written, accessed};
  context.vk.vkCmdPipelineBarrier(handle, before, after, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

void Commands::end() {
  check(context.vk.vkEndCommandBuffer(handle), "record commands");
  checkValidation();
}

void Commands::submit() {
  check(context.vk.vkResetFences(context.handle, 1, &*fence), "reset a fence");
  context.submit(handle, *fence);
  pending = true;
}

void Commands::wait() {
  if (std::exchange(pending, false))
    context.wait(*fence);
}

void Commands::drain() noexcept {
  if (std::exchange(pending, false))
    context.vk.vkWaitForFences(context.handle, 1, &*fence, VK_TRUE, UINT64_MAX);
}

} // namespace iron::rt
