// Copies between buffers, on the device's transfer queue if it has one.

#ifndef IRON_RUNTIME_DEVICE_MEMORY_COPYQUEUE_H
#define IRON_RUNTIME_DEVICE_MEMORY_COPYQUEUE_H

#include "device/Commands.h"

#include <array>

namespace iron::rt {

/// A queue family that only copies, and so has an engine that runs beside kernels.
std::optional<uint32_t> findCopyFamily(const Instance &instance, VkPhysicalDevice device);

/// Copies run in the order that they start. Nothing here orders them against kernels: the host does
/// that by waiting, which needs no semaphore and is the same with one queue as with two.
class CopyQueue {
public:
  /// Counts copies from 1.
  using Ticket = uint64_t;

  explicit CopyQueue(Context &context);
  ~CopyQueue() { drain(); }

  Ticket start(VkBuffer from, VkBuffer to, const VkBufferCopy &region);
  Ticket startZeroing(VkBuffer buffer) { return start(VK_NULL_HANDLE, buffer, {}); }
  /// For that copy and all before it.
  void wait(Ticket ticket) {
    if (ticket > finished)
      waitOnFence(ticket);
  }
  void wait() { wait(started); }
  bool isDone(Ticket ticket) const { return ticket <= finished; }
  bool isIdle() const { return finished == started; }
  /// As wait(), for destructors and paths that are already failing.
  void drain(Ticket ticket) noexcept;
  void drain() noexcept { drain(started); }

private:
  struct Slot {
    explicit Slot(Context &context);

    Commands commands;
    Owned<VkFence> fence;
    /// Held to wait on the fence, and to use it again.
    std::mutex mutex;
  };

  void record(Slot &slot, VkBuffer from, VkBuffer to, const VkBufferCopy &region);
  void submit(Slot &slot);
  void waitOnFence(Ticket ticket);

  Context &context;
  VkQueue queue = VK_NULL_HANDLE;
  std::mutex mutex;
  std::array<std::optional<Slot>, 32> ring;
  std::atomic<Ticket> started = 0, finished = 0;
};

/// Raises `latest` to `ticket`, whatever other threads do meanwhile.
void advance(std::atomic<CopyQueue::Ticket> &latest, CopyQueue::Ticket ticket);

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_MEMORY_COPYQUEUE_H
