#include "Launch.h"
#include "Device.h"
#include "Op.h"

#include <algorithm>

namespace iron::rt {

Launch::Launch(Device &device, std::shared_ptr<const Pipeline> compiled, LaunchPlan planned)
    : plan(std::move(planned)), pipeline(std::move(compiled)) {
  storages.reserve(plan.accesses.size());
  for (const Access &access : plan.accesses)
    storages.push_back(access.buffer->storage);

  std::vector<VkDescriptorBufferInfo> tensors;
  tensors.reserve(plan.bindings.size());
  for (const Binding &binding : plan.bindings) {
    if (binding.buffer)
      tensors.push_back({binding.buffer->memory.buffer, binding.range.begin, binding.range.size()});
    else
      tensors.push_back({device.dummy.buffer, 0, VK_WHOLE_SIZE});
  }
  if (plan.dispatches[0].words.size() > maxPushConstantWords)
    spillArguments(device, tensors);
  else if (!tensors.empty())
    sets.push_back(std::make_unique<DescriptorSet>(device.descriptors, *pipeline->setLayout,
                                                   tensors, nullptr));
}

void Launch::spillArguments(Device &device, std::span<const VkDescriptorBufferInfo> tensors) {
  auto roundUp = [](uint64_t value, uint64_t step) { return (value + step - 1) / step * step; };
  uint64_t size = roundUp((plan.dispatches[0].words.size() - maxPushConstantWords) * 4, 16);
  if (uint64_t limit = device.context.description().limit("maxUniformBufferRange"); size > limit)
    fail(IRON_ERROR_UNSUPPORTED, "a kernel's arguments are past the device's ",
         "maxUniformBufferRange of ", limit);
  uint64_t pitch = roundUp(size, std::max<uint64_t>(device.context.physical.uniformAlignment, 16));
  Memory &memory =
      spilled.emplace(device.context, Memory::Use::Arguments, pitch * plan.dispatches.size());
  for (const Dispatch &dispatch : plan.dispatches) {
    VkDescriptorBufferInfo place = {memory.buffer, pitch * sets.size(), size};
    std::span words = std::span(dispatch.words).subspan(maxPushConstantWords);
    memory.write(place.offset, words.data(), words.size_bytes());
    sets.push_back(
        std::make_unique<DescriptorSet>(device.descriptors, *pipeline->setLayout, tensors, &place));
  }
}

void Launch::record(const DeviceFunctions &vk, VkCommandBuffer commands, size_t index,
                    const Pipeline *&bound) const {
  if (std::exchange(bound, pipeline.get()) != pipeline.get())
    vk.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, *pipeline->handle);
  if (!sets.empty())
    vk.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, *pipeline->layout, 0, 1,
                               &sets[spilled ? index : 0]->handle, 0, nullptr);
  const Dispatch &dispatch = plan.dispatches[index];
  if (size_t pushed = std::min<size_t>(dispatch.words.size(), maxPushConstantWords))
    vk.vkCmdPushConstants(commands, *pipeline->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                          static_cast<uint32_t>(pushed * 4), dispatch.words.data());
  vk.vkCmdDispatch(commands, dispatch.groups[0], dispatch.groups[1], dispatch.groups[2]);
}

void PreparedCall::add(Device &device, const std::shared_ptr<const Bundle> &bundle,
                       const Entry &entry, std::span<const Argument> arguments) {
  PlacedCall call(entry, arguments, device.context.description());
  add(device, bundle, call, entry.variants[selectVariant(call, device.fragments.vetoFor(bundle))]);
}

void PreparedCall::add(Device &device, const std::shared_ptr<const Bundle> &bundle,
                       const PlacedCall &call, const Variant &variant) {
  LaunchPlan plan = planLaunch(call, variant, device.stream.budget);
  if (!plan.dispatches.empty())
    launches.push_back(
        std::make_shared<Launch>(device, device.pipelines.get(bundle, variant), std::move(plan)));
}

HeldCall prepareCall(Device &device, ScratchPool &pool, const std::shared_ptr<const Bundle> &bundle,
                     const Entry &entry, std::span<const Argument> arguments) {
  device.context.checkAlive();
  auto call = std::make_shared<PreparedCall>();
  std::shared_ptr<Buffer> scratch;
  if (entry.isOp()) {
    Expansion op = expandOp(bundle->manifest, entry, arguments, device.context.description(),
                            /*explain=*/false, device.fragments.vetoFor(bundle));
    if (op.scratchBytes) {
      scratch = pool.reserve(op.scratchBytes);
      op.placeScratch(scratch.get());
      call->scratchIdentity = scratch->identity;
    }
    for (const KernelCall &step : op.calls)
      call->add(device, bundle, *step.entry, step.arguments);
  } else {
    call->add(device, bundle, entry, arguments);
  }
  checkValidation();
  return {std::move(call), std::move(scratch)};
}

} // namespace iron::rt
