// One submission's worth of launches in a command buffer.

#ifndef IRON_RUNTIME_DEVICE_LAUNCH_RECORDING_H
#define IRON_RUNTIME_DEVICE_LAUNCH_RECORDING_H

#include "device/Commands.h"
#include "device/launch/Launch.h"

namespace iron::rt {

/// Later kernels wait for earlier ones, and see what they wrote.
void orderKernels(const DeviceFunctions &vk, VkCommandBuffer commands);

/// It keeps its Vulkan objects from one use to the next, since they are slow to make.
class Recording {
public:
  Recording(Context &context, bool timed);

  /// What follows sees all earlier submissions.
  void begin();
  /// Whether one more dispatch keeps the submission within `budget`. The first always does.
  bool hasRoomFor(const Dispatch &dispatch, double budget) const {
    return dispatches == 0 || load + dispatch.load() <= budget;
  }
  /// Adds all of the dispatch if `part` is null.
  void add(const std::shared_ptr<const Launch> &launch, size_t dispatch, bool followsBarrier,
           const GridPart *part = nullptr);
  /// Fills memory that nothing has used yet. The next dispatch sees the zeros.
  void addZeroing(VkBuffer buffer);
  void end();
  /// Lets go of the launches, once the device has finished with them.
  void clear() { launches.clear(); }

  /// Of its latest run, which must have finished. NaN if it has no timestamps.
  double seconds();

  Commands commands;
  size_t dispatches = 0;
  double work = 0, load = 0;

private:
  void writeTimestamp(uint32_t index);

  Context &context;
  Owned<VkQueryPool> timestamps;
  std::vector<std::shared_ptr<const Launch>> launches;
  const Pipeline *boundPipeline = nullptr;
  bool isZeroing = false;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_LAUNCH_RECORDING_H
