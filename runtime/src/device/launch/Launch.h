// A call made ready for one device, so that recording it takes three Vulkan calls a dispatch.

#ifndef IRON_RUNTIME_DEVICE_LAUNCH_LAUNCH_H
#define IRON_RUNTIME_DEVICE_LAUNCH_LAUNCH_H

#include "device/launch/Descriptors.h"
#include "device/launch/Pacer.h"
#include "device/launch/Pipeline.h"
#include "device/memory/ScratchPool.h"
#include "device/memory/Storage.h"
#include "plan/LaunchPlan.h"

namespace iron::rt {

class Buffer;
class Device;

/// One kernel's dispatches. It never changes, so streams, batches and the cache share it.
class Launch {
public:
  /// One with an empty grid has no dispatches, and makes no pipeline.
  Launch(Device &device, const std::shared_ptr<const Bundle> &bundle, const Request &call,
         const SpecializedVariant &kernel, Slices slices);

  /// Makes it start by zeroing those ranges of an op's scratch.
  void zeroFirst(const Buffer &scratch, std::vector<ByteRange> ranges);

  /// Whether a dispatch may be recorded in parts.
  bool isDivisible() const { return pipeline && pipeline->isDivisible; }
  /// Records one dispatch, or a part. `bound` is the pipeline that `commands` has, and is updated.
  void record(const DeviceFunctions &vk, VkCommandBuffer commands, size_t dispatch,
              const Pipeline *&bound, const GridPart *part = nullptr) const;

  const LaunchPlan plan;
  /// Whoever records the launch must keep these alive.
  SmallVector<std::weak_ptr<Storage>, usualTensors> storages;

private:
  void spillArguments(Device &device);

  std::shared_ptr<const Pipeline> pipeline;
  SmallVector<VkDescriptorBufferInfo, usualTensors> tensors;
  std::vector<VkDescriptorBufferInfo> zeroed;
  std::unique_ptr<Memory> spilled;
  /// Each dispatch's part of `spilled`.
  std::vector<VkDescriptorBufferInfo> spills;
  /// None if descriptors are pushed, else one for all dispatches or one for each of `spills`.
  std::vector<std::unique_ptr<DescriptorSet>> sets;
};

/// All that one call runs, in order.
struct LaunchList {
  SmallVector<std::shared_ptr<const Launch>, 1> launches;
  /// Of the buffer that holds an op's scratch, or 0. The list is of no use once that has gone.
  uint64_t scratchIdentity = 0;
  /// Whether the same arguments should get this list again.
  bool isRepeatable = true;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_LAUNCH_LAUNCH_H
