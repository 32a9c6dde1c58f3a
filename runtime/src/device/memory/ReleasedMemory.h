// Bounds the memory of released buffers that queued launches still hold.

#ifndef IRON_RUNTIME_DEVICE_MEMORY_RELEASEDMEMORY_H
#define IRON_RUNTIME_DEVICE_MEMORY_RELEASEDMEMORY_H

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>

namespace iron::rt {

class Stream;
struct Storage;

/// Any thread may use it.
class ReleasedMemory {
public:
  static constexpr uint64_t maxBytes = uint64_t{256} << 20;

  /// For a buffer that is letting go of `storage`.
  void add(const std::shared_ptr<Storage> &storage, uint64_t bytes) noexcept;
  /// Waits for the launches that use any but the latest maxBytes.
  void trim(Stream &stream);

private:
  struct Held {
    std::weak_ptr<Storage> storage;
    uint64_t bytes;
  };

  /// Null once the rest are within the bound.
  std::shared_ptr<Storage> takeExcess();

  std::mutex mutex;
  /// Oldest first. Some may have been freed since.
  std::deque<Held> held;
  uint64_t heldBytes = 0;
  size_t sweepAt = 0;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_MEMORY_RELEASEDMEMORY_H
