#include "device/memory/CopyQueue.h"

namespace iron::rt {

std::optional<uint32_t> findCopyFamily(const Instance &instance, VkPhysicalDevice device) {
  auto families = instance.queueFamilies(device);
  constexpr VkQueueFlags ignored = VK_QUEUE_SPARSE_BINDING_BIT | VK_QUEUE_PROTECTED_BIT;
  for (uint32_t i = 0; i < families.size(); ++i)
    if ((families[i].queueFlags & ~ignored) == VK_QUEUE_TRANSFER_BIT)
      return i;
  return std::nullopt;
}

void advance(std::atomic<CopyQueue::Ticket> &latest, CopyQueue::Ticket ticket) {
  for (CopyQueue::Ticket seen = latest; seen < ticket;)
    if (latest.compare_exchange_weak(seen, ticket))
      return;
}

CopyQueue::Slot::Slot(Context &context)
    : commands(context, context.copyFamily.value_or(context.physical.queueFamily)),
      fence(context.handle, context.vk.vkDestroyFence) {
  fence.create(context.vk.vkCreateFence, VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO},
               "create a fence");
}

CopyQueue::CopyQueue(Context &context) : context(context) {
  if (context.copyFamily)
    context.vk.vkGetDeviceQueue(context.handle, *context.copyFamily, 0, &queue);
}

void CopyQueue::record(Slot &slot, VkBuffer from, VkBuffer to, const VkBufferCopy &region) {
  const DeviceFunctions &vk = context.vk;
  VkCommandBuffer commands = slot.commands.handle;
  slot.commands.begin(VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
  memoryBarrier(vk, commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_WRITE_BIT,
                VK_PIPELINE_STAGE_TRANSFER_BIT,
                VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT);
  if (from)
    vk.vkCmdCopyBuffer(commands, from, to, 1, &region);
  else
    vk.vkCmdFillBuffer(commands, to, 0, VK_WHOLE_SIZE, 0);
  memoryBarrier(vk, commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT,
                VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT,
                VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_READ_BIT);
  slot.commands.end();
}

void CopyQueue::submit(Slot &slot) {
  check(context.vk.vkResetFences(context.handle, 1, &*slot.fence), "reset a fence");
  if (!queue)
    return context.submit(slot.commands.handle, *slot.fence);
  VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                       .commandBufferCount = 1,
                       .pCommandBuffers = &slot.commands.handle};
  context.checkLoss(context.vk.vkQueueSubmit(queue, 1, &info, *slot.fence), "submit a copy");
}

CopyQueue::Ticket CopyQueue::start(VkBuffer from, VkBuffer to, const VkBufferCopy &region) {
  std::lock_guard lock(mutex);
  context.checkAlive();
  Ticket ticket = started + 1;
  std::optional<Slot> &slot = ring[ticket % ring.size()];
  if (ticket > ring.size())
    wait(ticket - ring.size());
  if (!slot)
    slot.emplace(context);
  std::lock_guard slotLock(slot->mutex);
  record(*slot, from, to, region);
  submit(*slot);
  return started = ticket;
}

void CopyQueue::waitOnFence(Ticket ticket) {
  Slot &slot = *ring[ticket % ring.size()]; // NOLINT(bugprone-unchecked-optional-access)
  std::lock_guard lock(slot.mutex);
  // A slot is used again only once its copy has finished.
  if (ticket <= finished)
    return;
  context.wait(*slot.fence);
  advance(finished, ticket);
}

void CopyQueue::drain(Ticket ticket) noexcept {
  try {
    wait(ticket);
  } catch (...) { // NOLINT(bugprone-empty-catch): a lost device runs nothing more.
  }
}

} // namespace iron::rt
