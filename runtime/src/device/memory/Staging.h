// Copies between the caller's memory and memory that the host cannot reach.

#ifndef IRON_RUNTIME_DEVICE_MEMORY_STAGING_H
#define IRON_RUNTIME_DEVICE_MEMORY_STAGING_H

#include "device/memory/CopyQueue.h"
#include "device/memory/Memory.h"

#include <deque>

namespace iron::rt {

class Device;

/// Goes in chunks through pairs of slots, so that the host fills or empties one while the device
/// copies the other. One thread cannot keep up with the bus, so a large copy gets several, each
/// with its own pair. Both directions return when the copy is done.
class Staging {
public:
  explicit Staging(Device &device);

  void upload(VkBuffer buffer, uint64_t offset, const std::byte *data, size_t size);
  void download(VkBuffer buffer, uint64_t offset, std::byte *data, size_t size);

  static constexpr size_t chunkBytes = 4 << 20;

private:
  /// Makes up to `wanted` pairs, and returns how many of them there are: one at least.
  size_t reservePairs(size_t wanted);
  /// Calls `copy(pair, begin, end)` for parts that cover `size` bytes.
  template <typename Copy>
  void share(size_t size, Copy copy);

  Device &device;
  CopyQueue &copies;
  std::mutex mutex;
  std::deque<Memory> pairs;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_MEMORY_STAGING_H
