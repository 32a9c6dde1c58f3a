#include "Recording.h"
#include "iron/Manifest/Text.h"

#include <cmath>

namespace iron::rt {

static constexpr uint64_t spillPageBytes = 1 << 16;

Recording::Recording(Context &context)
    : context(context), timestamps(context.handle, context.vk.vkDestroyQueryPool),
      commands(context) {
  if (context.physical.timestampBits)
    timestamps.create(context.vk.vkCreateQueryPool,
                      VkQueryPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                            .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                            .queryCount = 2},
                      "create timestamps");
}

void Recording::begin() {
  commands.begin();
  for (DescriptorPool &pool : pools)
    if (std::exchange(pool.used, 0))
      context.vk.vkResetDescriptorPool(context.handle, *pool.handle, 0);
  currentPool = spilledBytes = 0;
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

VkDescriptorSet Recording::allocateSet(const Pipeline &pipeline, size_t descriptors) {
  // A pool has `capacity` of everything, so one count tells when it is full.
  while (currentPool < pools.size() &&
         pools[currentPool].used + descriptors > pools[currentPool].capacity)
    ++currentPool;
  if (currentPool == pools.size()) {
    auto capacity = static_cast<uint32_t>(std::max<size_t>(descriptors, 512));
    VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, capacity},
                                    {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, capacity}};
    Owned<VkDescriptorPool> pool(context.handle, context.vk.vkDestroyDescriptorPool);
    pool.create(context.vk.vkCreateDescriptorPool,
                VkDescriptorPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                           .maxSets = capacity,
                                           .poolSizeCount = 2,
                                           .pPoolSizes = sizes},
                "create a descriptor pool");
    pools.push_back({std::move(pool), capacity});
  }
  DescriptorPool &pool = pools[currentPool];
  pool.used += descriptors;
  VkDescriptorSetAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                      .descriptorPool = *pool.handle,
                                      .descriptorSetCount = 1,
                                      .pSetLayouts = &*pipeline.setLayout};
  VkDescriptorSet set = VK_NULL_HANDLE;
  check(context.vk.vkAllocateDescriptorSets(context.handle, &info, &set), "allocate descriptors");
  return set;
}

VkDescriptorBufferInfo Recording::spill(std::span<const uint32_t> words) {
  auto roundUp = [](uint64_t value, uint64_t step) { return (value + step - 1) / step * step; };
  uint64_t size = roundUp(words.size_bytes(), 16);
  if (size > spillPageBytes)
    fail(IRON_ERROR_UNSUPPORTED, "a kernel's arguments are past the limit of ", spillPageBytes,
         " bytes");
  uint64_t start = roundUp(spilledBytes, std::max<uint64_t>(context.physical.uniformAlignment, 16));
  if (start % spillPageBytes + size > spillPageBytes)
    start = roundUp(start, spillPageBytes);
  if (start / spillPageBytes == spillPages.size())
    spillPages.emplace_back(context, Memory::Use::Arguments, spillPageBytes);
  Memory &page = spillPages[start / spillPageBytes];
  page.write(start % spillPageBytes, words.data(), words.size_bytes());
  spilledBytes = start + size;
  return {page.buffer, start % spillPageBytes, size};
}

void Recording::dispatch(const Pipeline &pipeline, std::span<const VkDescriptorBufferInfo> buffers,
                         std::span<const uint32_t> words, const std::array<uint32_t, 3> &groups) {
  const DeviceFunctions &vk = context.vk;
  if (std::exchange(boundPipeline, &pipeline) != &pipeline)
    vk.vkCmdBindPipeline(commands.handle, VK_PIPELINE_BIND_POINT_COMPUTE, *pipeline.handle);

  bool spills = words.size() > maxPushConstantWords;
  if (size_t count = buffers.size() + spills) {
    VkDescriptorSet set = allocateSet(pipeline, count);
    VkDescriptorBufferInfo spilled = {};
    if (spills)
      spilled = spill(words.subspan(maxPushConstantWords));
    std::vector<VkWriteDescriptorSet> writes;
    writes.reserve(count);
    for (uint32_t i = 0; i < count; ++i) {
      bool isTensor = i < buffers.size();
      writes.push_back({.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                        .dstSet = set,
                        .dstBinding = i,
                        .descriptorCount = 1,
                        .descriptorType = isTensor ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER
                                                   : VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
                        .pBufferInfo = isTensor ? &buffers[i] : &spilled});
    }
    vk.vkUpdateDescriptorSets(context.handle, static_cast<uint32_t>(count), writes.data(), 0,
                              nullptr);
    vk.vkCmdBindDescriptorSets(commands.handle, VK_PIPELINE_BIND_POINT_COMPUTE, *pipeline.layout, 0,
                               1, &set, 0, nullptr);
  }
  if (auto pushed = words.first(spills ? maxPushConstantWords : words.size()); !pushed.empty())
    vk.vkCmdPushConstants(commands.handle, *pipeline.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                          static_cast<uint32_t>(pushed.size_bytes()), pushed.data());
  vk.vkCmdDispatch(commands.handle, groups[0], groups[1], groups[2]);
}

void Recording::end() {
  writeTimestamp(1);
  commands.end();
}

void Recording::run() {
  commands.submit();
  commands.wait();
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
