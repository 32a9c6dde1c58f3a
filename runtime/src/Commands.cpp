#include "Commands.h"

namespace iron::rt {

Commands::Commands(Context &context)
    : context(context), pool(context.handle, context.vk.vkDestroyCommandPool) {
  pool.create(context.vk.vkCreateCommandPool,
              VkCommandPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                      .queueFamilyIndex = context.physical.queueFamily},
              "create a command pool");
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

void Commands::barrier(VkPipelineStageFlags before, VkAccessFlags written,
                       VkPipelineStageFlags after, VkAccessFlags accessed) {
  VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, written, accessed};
  context.vk.vkCmdPipelineBarrier(handle, before, after, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

void Commands::end() {
  check(context.vk.vkEndCommandBuffer(handle), "record commands");
  checkValidation();
}

} // namespace iron::rt
