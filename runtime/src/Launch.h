// A call made ready for one device, so that recording it takes three Vulkan calls a dispatch.

#ifndef IRON_RUNTIME_LAUNCH_H
#define IRON_RUNTIME_LAUNCH_H

#include "Descriptors.h"
#include "LaunchPlan.h"
#include "Memory.h"
#include "Pipeline.h"
#include "ScratchPool.h"

namespace iron::rt {

class Device;

/// A buffer's memory. Work in flight shares it, so that releasing a buffer need not wait.
struct Storage {
  template <typename... Arguments>
  explicit Storage(Arguments &&...arguments) : memory(std::forward<Arguments>(arguments)...) {}

  Memory memory;
  /// The stream's ticket for the latest launch that uses it. The stream's mutex guards it.
  uint64_t lastUse = 0;
  /// The copy queue's ticket for the latest copy that was started and not waited for.
  std::atomic<uint64_t> lastCopy = 0;
};

/// One kernel's dispatches. It never changes, so streams, batches and the cache share it.
class Launch {
public:
  /// One with an empty grid has no dispatches, and makes no pipeline.
  Launch(Device &device, const std::shared_ptr<const Bundle> &bundle, const PlacedCall &call,
         const Variant &variant, Slices slices);

  /// Records one dispatch. `bound` is the pipeline that `commands` has, and is updated.
  void record(const DeviceFunctions &vk, VkCommandBuffer commands, size_t dispatch,
              const Pipeline *&bound) const;

  const LaunchPlan plan;
  /// Whoever records the launch must keep these alive.
  SmallVector<std::weak_ptr<Storage>, usualTensors> storages;

private:
  void spillArguments(Device &device);

  std::shared_ptr<const Pipeline> pipeline;
  SmallVector<VkDescriptorBufferInfo, usualTensors> tensors;
  std::unique_ptr<Memory> spilled;
  /// Each dispatch's part of `spilled`.
  std::vector<VkDescriptorBufferInfo> spills;
  /// None if descriptors are pushed, else one for all dispatches or one for each of `spills`.
  std::vector<std::unique_ptr<DescriptorSet>> sets;
};

/// All that one call runs, in order.
struct PreparedCall {
  /// Plans those slices of a kernel's call, and adds them unless their grid is empty.
  void add(Device &device, const std::shared_ptr<const Bundle> &bundle, const PlacedCall &call,
           const Variant &variant, Slices slices);

  SmallVector<std::shared_ptr<const Launch>, 1> launches;
  /// Of the buffer that holds an op's scratch, or 0. The call is of no use once that has gone.
  uint64_t scratchIdentity = 0;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_LAUNCH_H
