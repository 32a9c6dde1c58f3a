// Launches in a command buffer, with the descriptors, spilled arguments and timestamps they need.

#ifndef IRON_RUNTIME_RECORDING_H
#define IRON_RUNTIME_RECORDING_H

#include "Commands.h"
#include "Memory.h"
#include "Pipeline.h"

#include <deque>

namespace iron::rt {

/// It keeps its Vulkan objects from one use to the next, since they are slow to make.
class Recording {
public:
  explicit Recording(Context &context);

  void begin();
  void barrier() { commands.orderKernels(); }
  void dispatch(const Pipeline &pipeline, std::span<const VkDescriptorBufferInfo> buffers,
                std::span<const uint32_t> words, const std::array<uint32_t, 3> &groups);
  void end();

  /// Submits and waits.
  void run();
  /// Of the latest run; NaN if the queue has no timestamps.
  double seconds();

private:
  struct DescriptorPool {
    Owned<VkDescriptorPool> handle;
    size_t capacity, used = 0;
  };

  VkDescriptorSet allocateSet(const Pipeline &pipeline, size_t descriptors);
  VkDescriptorBufferInfo spill(std::span<const uint32_t> words);
  void writeTimestamp(uint32_t index);

  Context &context;
  Owned<VkQueryPool> timestamps;
  std::vector<DescriptorPool> pools;
  size_t currentPool = 0;
  std::deque<Memory> spillPages;
  /// Across all pages.
  uint64_t spilledBytes = 0;
  const Pipeline *boundPipeline = nullptr;
  /// Last, so that it is the first to go, and waits before the rest do.
  Commands commands;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_RECORDING_H
