// A device's launches in the order of their calls, gathered into submissions of bounded work.

#ifndef IRON_RUNTIME_DEVICE_LAUNCH_STREAM_H
#define IRON_RUNTIME_DEVICE_LAUNCH_STREAM_H

#include "device/launch/Recording.h"
#include "device/memory/CopyQueue.h"
#include "iron/Manifest/Error.h"

#include <deque>
#include <exception>

namespace iron::rt {

/// Any thread may use it. Submissions are numbered from 1 by tickets, and finish in that order.
/// Once one fails, launches that were accepted are gone, so every later use throws that failure.
/// Whatever blocks may throw Interrupted, which drops only what that call had yet to record.
class Stream {
public:
  Stream(Context &context, CopyQueue &copies, double budget)
      : budget(budget), context(context), copies(copies) {}
  ~Stream();

  /// Blocks only while the device is several submissions behind, a copy of a buffer is running, or
  /// a large launch needs a Pacer.
  void add(const LaunchList &call);
  /// Submits a finished recording that uses `storages`, after all that was added. Returns a ticket.
  uint64_t submit(const std::shared_ptr<Recording> &recording,
                  std::span<const std::shared_ptr<Storage>> storages);
  /// Submits all that was added.
  void flush();

  /// Each submits what it waits for. Other threads may launch meanwhile.
  void wait();
  void wait(uint64_t ticket);
  void waitForUsersOf(const Storage &storage);

  /// Calls `allocate`. If memory is short, it waits and calls it once more, since launches may
  /// hold the memory of released buffers.
  template <typename Allocate>
  decltype(auto) reclaimingFor(Allocate allocate) {
    try {
      return allocate();
    } catch (const Error &error) {
      if (error.status() != IRON_ERROR_OUT_OF_MEMORY)
        throw;
    }
    wait();
    return allocate();
  }

  const double budget;

private:
  using Lock = std::unique_lock<std::timed_mutex>;
  struct Submission {
    explicit Submission(Context &context);

    Owned<VkFence> fence;
    uint64_t ticket = 0;
    /// Its own is kept for the next use, and a batch's is borrowed.
    std::optional<Recording> own;
    std::shared_ptr<Recording> borrowed;
    std::vector<std::shared_ptr<Storage>> storages;
  };

  template <typename Body>
  void exclusively(Body body);
  void acquire(Lock &lock);
  std::shared_ptr<Submission> takeSubmission();
  void record(const std::shared_ptr<const Launch> &launch);
  void record(const std::shared_ptr<const Launch> &launch, size_t dispatch, const GridPart *part);
  void recordPaced(const std::shared_ptr<const Launch> &launch, size_t dispatch);
  void holdForOpen(std::shared_ptr<Storage> storage);
  void send(std::shared_ptr<Submission> submission, const Recording &recording);
  void waitForCopiesOf(const Storage &storage);
  void sendOpen();
  void retireOldest();
  void waitUnlocked(Lock &lock, uint64_t ticket);

  Context &context;
  CopyQueue &copies;
  std::timed_mutex mutex;
  /// What is being recorded, if anything. Its ticket will be `submitted + 1`.
  std::shared_ptr<Submission> open;
  HazardTracker hazards;
  std::deque<std::shared_ptr<Submission>> running;
  std::vector<std::shared_ptr<Submission>> idle;
  uint64_t submitted = 0;
  std::exception_ptr failure;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_LAUNCH_STREAM_H
