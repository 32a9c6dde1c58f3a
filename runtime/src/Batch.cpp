#include "Batch.h"

namespace iron::rt {

void Batch::add(const std::shared_ptr<const Bundle> &bundle, const Entry &entry,
                std::span<const Argument> arguments) {
  PlacedCall call(entry, arguments, device->context.description());
  const Variant &variant = entry.variants[selectVariant(call)];
  LaunchPlan plan = planLaunch(call, variant);
  if (plan.dispatches.empty())
    return;

  Launch launch;
  launch.pipeline = device->pipelines.get(bundle, variant);
  launch.buffers.reserve(plan.bindings.size());
  launch.descriptors.reserve(plan.bindings.size());
  for (const Binding &binding : plan.bindings) {
    if (!binding.buffer) {
      launch.descriptors.push_back({device->dummy.buffer, 0, VK_WHOLE_SIZE});
      continue;
    }
    const Buffer &buffer = *launch.buffers.emplace_back(binding.buffer->shared_from_this());
    if (!binding.byAddress)
      launch.descriptors.push_back(
          {buffer.memory.buffer, binding.range.begin, binding.range.size()});
  }
  launch.dispatches = std::move(plan.dispatches);

  std::lock_guard lock(mutex);
  launches.emplace_back(std::move(launch)).dispatches[0].followsBarrier =
      hazards.needsBarrierBefore(plan);
  recorded = false;
}

void Batch::record() {
  if (!recording)
    recording = device->takeRecording();
  recording->begin();
  for (const Launch &launch : launches) {
    for (const Dispatch &dispatch : launch.dispatches) {
      if (dispatch.followsBarrier)
        recording->barrier();
      recording->dispatch(*launch.pipeline, launch.descriptors, dispatch.words, dispatch.groups);
    }
  }
  recording->end();
  recorded = true;
}

void Batch::run(double *seconds) {
  std::lock_guard lock(mutex);
  if (!recorded)
    record();
  recording->run();
  if (seconds)
    *seconds = recording->seconds();
}

} // namespace iron::rt
