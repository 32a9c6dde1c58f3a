#include "device/launch/Recording.h"

#include <cmath>

namespace iron::rt {

void orderKernels(const DeviceFunctions &vk, VkCommandBuffer commands) {
  memoryBarrier(vk, commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT,
                VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT);
}

Recording::Recording(Context &context, bool timed)
    : commands(context, context.physical.queueFamily), context(context),
      timestamps(context.handle, context.vk.vkDestroyQueryPool) {
  if (timed && context.physical.timestampBits)
    timestamps.create(context.vk.vkCreateQueryPool,
                      VkQueryPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                            .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                            .queryCount = 2},
                      "create timestamps");
}

void Recording::begin() {
  commands.begin();
  // On an adopted queue, any of the application's commands may have come before.
  memoryBarrier(context.vk, commands.handle, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                VK_ACCESS_MEMORY_WRITE_BIT,
                VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
                VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT);
  dispatches = 0;
  work = load = 0;
  boundPipeline = nullptr;
  if (*timestamps)
    context.vk.vkCmdResetQueryPool(commands.handle, *timestamps, 0, 2);
  writeTimestamp(0);
}

void Recording::writeTimestamp(uint32_t index) {
  if (*timestamps)
    context.vk.vkCmdWriteTimestamp(commands.handle, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                   *timestamps, index);
}

void Recording::add(const std::shared_ptr<const Launch> &launch, size_t dispatch,
                    bool followsBarrier, const GridPart *part) {
  if (launches.empty() || launches.back() != launch)
    launches.push_back(launch);
  if (std::exchange(isZeroing, false))
    orderKernelsAndFills(context.vk, commands.handle);
  else if (followsBarrier && dispatches)
    orderKernels(context.vk, commands.handle);
  launch->record(context.vk, commands.handle, dispatch, boundPipeline, part);
  ++dispatches;
  work += launch->plan.dispatches[dispatch].work;
  load += launch->plan.dispatches[dispatch].load();
}

void Recording::addZeroing(VkBuffer buffer) {
  context.vk.vkCmdFillBuffer(commands.handle, buffer, 0, VK_WHOLE_SIZE, 0);
  isZeroing = true;
}

void Recording::end() {
  writeTimestamp(1);
  // Results may be read next through a mapping, or by the application's own commands.
  memoryBarrier(context.vk, commands.handle, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                VK_ACCESS_SHADER_WRITE_BIT,
                VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT,
                VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_READ_BIT);
  commands.end();
}

double Recording::seconds() {
  if (!*timestamps)
    return NAN;
  uint64_t ticks[2];
  check(context.vk.vkGetQueryPoolResults(context.handle, *timestamps, 0, 2, sizeof ticks, ticks,
                                         sizeof ticks[0],
                                         VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
        "read timestamps");
  uint64_t mask = UINT64_MAX >> (64 - context.physical.timestampBits);
  return static_cast<double>((ticks[1] - ticks[0]) & mask) * context.physical.secondsPerTick;
}

} // namespace iron::rt
