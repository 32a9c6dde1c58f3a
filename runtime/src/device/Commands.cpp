#include "device/Commands.h"

namespace iron::rt {

Commands::Commands(Context &context, uint32_t queueFamily)
    : context(context), pool(context.handle, context.vk.vkDestroyCommandPool) {
  pool.create(context.vk.vkCreateCommandPool,
              VkCommandPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                      .queueFamilyIndex = queueFamily},
              "create a command pool");
  VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                      .commandPool = *pool,
                                      .commandBufferCount = 1};
  check(context.vk.vkAllocateCommandBuffers(context.handle, &info, &handle),
        "create a command buffer");
}

void Commands::begin(VkCommandBufferUsageFlags usage) {
  context.checkAlive();
  check(context.vk.vkResetCommandPool(context.handle, *pool, 0), "reset a command buffer");
  VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr, usage};
  check(context.vk.vkBeginCommandBuffer(handle, &info), "begin a command buffer");
}

void Commands::end() {
  check(context.vk.vkEndCommandBuffer(handle), "record commands");
  checkValidation();
}

} // namespace iron::rt
