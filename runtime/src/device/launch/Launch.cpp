#include "device/launch/Launch.h"
#include "device/Device.h"

#include <algorithm>

namespace iron::rt {

Launch::Launch(Device &device, const std::shared_ptr<const Bundle> &bundle, const Request &call,
               const SpecializedVariant &kernel, Slices slices)
    : plan(planLaunch(call, *kernel.variant, device.stream.budget, slices)) {
  if (plan.dispatches.empty())
    return;
  pipeline = device.pipelines.get(bundle, kernel);
  for (const Access &access : plan.accesses)
    storages.emplace_back(access.buffer->storage);
  for (const Binding &binding : plan.bindings) {
    if (binding.buffer)
      tensors.push_back({binding.buffer->memory.buffer, binding.range.begin, binding.range.size()});
    else
      tensors.push_back({device.dummy.buffer, 0, VK_WHOLE_SIZE});
  }
  if (const std::optional<Memory> &table = pipeline->table)
    tensors.push_back({table->buffer, 0, VK_WHOLE_SIZE});
  if (plan.dispatches[0].words.size() > maxPushConstantWords)
    spillArguments(device);
  if (pipeline->pushesDescriptors)
    return;
  auto addSet = [&](const VkDescriptorBufferInfo *arguments) {
    sets.push_back(std::make_unique<DescriptorSet>(device.descriptors, *pipeline->setLayout,
                                                   tensors, arguments));
  };
  for (const VkDescriptorBufferInfo &spill : spills)
    addSet(&spill);
  if (spills.empty() && !tensors.empty())
    addSet(nullptr);
}

void Launch::spillArguments(Device &device) {
  auto roundUp = [](uint64_t value, uint64_t step) { return (value + step - 1) / step * step; };
  uint64_t size = roundUp((plan.dispatches[0].words.size() - maxPushConstantWords) * 4, 16);
  if (uint64_t limit = device.context.description().limit("maxUniformBufferRange"); size > limit)
    fail(IRON_ERROR_UNSUPPORTED, "a kernel's arguments are past the device's ",
         "maxUniformBufferRange of ", limit);
  uint64_t pitch = roundUp(size, std::max<uint64_t>(device.context.physical.uniformAlignment, 16));
  spilled = device.stream.reclaimingFor([&] {
    return std::make_unique<Memory>(device.context, Memory::Use::Arguments,
                                    pitch * plan.dispatches.size());
  });
  for (const Dispatch &dispatch : plan.dispatches) {
    spills.push_back({spilled->buffer, pitch * spills.size(), size});
    std::span words = std::span(dispatch.words).subspan(maxPushConstantWords);
    spilled->write(spills.back().offset, words.data(), words.size_bytes());
  }
}

void Launch::zeroFirst(const Buffer &scratch, std::vector<ByteRange> ranges) {
  // Fills that overlap would need a barrier between them.
  std::ranges::sort(ranges, {}, &ByteRange::begin);
  for (auto [begin, end] : ranges) {
    if (zeroed.empty() || begin > zeroed.back().offset + zeroed.back().range)
      zeroed.push_back({scratch.memory.buffer, begin, 0});
    zeroed.back().range = std::max(zeroed.back().range, end - zeroed.back().offset);
  }
  storages.emplace_back(scratch.storage);
}

void Launch::record(const DeviceFunctions &vk, VkCommandBuffer commands, size_t index,
                    const Pipeline *&bound, const GridPart *part) const {
  if (!zeroed.empty() && index == 0 && (!part || part->isFirst())) {
    orderKernelsAndFills(vk, commands);
    for (const VkDescriptorBufferInfo &fill : zeroed)
      vk.vkCmdFillBuffer(commands, fill.buffer, fill.offset, fill.range, 0);
    orderKernelsAndFills(vk, commands);
  }
  if (std::exchange(bound, pipeline.get()) != pipeline.get())
    vk.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, *pipeline->handle);
  if (pipeline->pushesDescriptors) {
    auto writes = descriptorWrites(tensors, spilled ? &spills[index] : nullptr);
    vk.vkCmdPushDescriptorSetKHR(commands, VK_PIPELINE_BIND_POINT_COMPUTE, *pipeline->layout, 0,
                                 static_cast<uint32_t>(writes.size()), writes.data());
  } else if (!sets.empty()) {
    vk.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, *pipeline->layout, 0, 1,
                               &sets[spilled ? index : 0]->handle, 0, nullptr);
  }
  const Dispatch &dispatch = plan.dispatches[index];
  if (size_t pushed = std::min<size_t>(dispatch.words.size(), maxPushConstantWords))
    vk.vkCmdPushConstants(commands, *pipeline->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                          static_cast<uint32_t>(pushed * 4), dispatch.words.data());
  if (part)
    vk.vkCmdDispatchBase(commands, part->first[0], part->first[1], part->first[2], part->counts[0],
                         part->counts[1], part->counts[2]);
  else
    vk.vkCmdDispatch(commands, dispatch.groups[0], dispatch.groups[1], dispatch.groups[2]);
}

} // namespace iron::rt
