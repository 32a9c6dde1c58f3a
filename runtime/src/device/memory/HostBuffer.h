// Host memory that the device copies to and from by itself, while the host and kernels go on.

#ifndef IRON_RUNTIME_DEVICE_MEMORY_HOSTBUFFER_H
#define IRON_RUNTIME_DEVICE_MEMORY_HOSTBUFFER_H

#include "device/Device.h"

namespace iron::rt {

class HostBuffer {
public:
  enum class Direction : uint8_t { Upload, Download };

  HostBuffer(std::shared_ptr<Device> owner, uint64_t size);
  HostBuffer(const HostBuffer &) = delete;
  HostBuffer &operator=(const HostBuffer &) = delete;
  ~HostBuffer() { device->copies.drain(lastCopy); }

  void startCopy(Direction direction, Buffer &buffer, uint64_t bufferOffset, uint64_t hostOffset,
                 uint64_t bytes);
  /// Waits for its copies. The host may use the memory until the next one starts.
  void *access();

  /// Of one submission. The slowest bus takes under a second for it, and the watchdog allows two.
  static constexpr uint64_t maxCopyBytes = 256 << 20;

private:
  const std::shared_ptr<Device> device;
  const uint64_t size;
  Memory memory;
  std::mutex mutex;
  CopyQueue::Ticket lastCopy = 0;
  bool needsFlush = true, needsInvalidate = false;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_MEMORY_HOSTBUFFER_H
