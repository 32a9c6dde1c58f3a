// The one buffer that holds the scratch of every op in a sequence of launches.

#ifndef IRON_RUNTIME_DEVICE_MEMORY_SCRATCHPOOL_H
#define IRON_RUNTIME_DEVICE_MEMORY_SCRATCHPOOL_H

#include <cstdint>
#include <memory>
#include <mutex>

namespace iron::rt {

class Buffer;
class Device;

/// An op's steps stay together in their sequence, so the next op can use the same bytes. The pool
/// and its buffers must not outlive the device, which they do not keep open.
class ScratchPool {
public:
  explicit ScratchPool(Device &device) : device(device) {}

  /// Replaces the buffer if it is too small. Launches keep the memory of the old one.
  std::shared_ptr<Buffer> reserve(uint64_t bytes);
  /// Null unless that is the present buffer's identity.
  std::shared_ptr<Buffer> find(uint64_t identity);

private:
  Device &device;
  std::mutex mutex;
  std::shared_ptr<Buffer> buffer;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_MEMORY_SCRATCHPOOL_H
