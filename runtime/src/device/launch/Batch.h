// A sequence of launches that is recorded once and run many times.

#ifndef IRON_RUNTIME_DEVICE_LAUNCH_BATCH_H
#define IRON_RUNTIME_DEVICE_LAUNCH_BATCH_H

#include "device/Device.h"

#include <set>

namespace iron::rt {

class Batch {
public:
  explicit Batch(std::shared_ptr<Device> owner) : device(std::move(owner)) {}

  void add(const LaunchList &call);
  /// Waits for the run before, if there is one, but not for this one.
  void submit();
  /// For the latest run.
  void wait(double *seconds);
  void run(double *seconds);
  /// Into a command buffer of the application's, with barriers only between the launches.
  void recordInto(VkCommandBuffer commands);

  const std::shared_ptr<Device> device;
  /// Its own, since an application may run the batch beside the stream.
  ScratchPool scratch{*device};

private:
  struct Step {
    std::shared_ptr<const Launch> launch;
    bool followsBarrier;
  };

  /// Calls `visit` with each launch, dispatch index and whether a barrier comes first.
  template <typename Visit>
  void forEachDispatch(Visit visit) const;
  void record();
  void submitLocked();
  void waitLocked(double *seconds);

  std::mutex mutex;
  std::vector<Step> steps;
  std::set<std::shared_ptr<Storage>> storages;
  HazardTracker hazards;
  /// One a submission.
  std::vector<std::shared_ptr<Recording>> recordings;
  bool recorded = false;
  /// Of the latest run.
  std::optional<uint64_t> ticket;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_LAUNCH_BATCH_H
