// A sequence of planned launches that runs as one submission.

#ifndef IRON_RUNTIME_BATCH_H
#define IRON_RUNTIME_BATCH_H

#include "Device.h"
#include "LaunchPlan.h"

namespace iron::rt {

class Batch {
public:
  explicit Batch(std::shared_ptr<Device> owner) : device(std::move(owner)) {}
  ~Batch() { device->giveBack(std::move(recording)); }

  void add(const std::shared_ptr<const Bundle> &bundle, const Entry &entry,
           std::span<const Argument> arguments);
  void run(double *seconds);

  const std::shared_ptr<Device> device;

private:
  struct Launch {
    std::shared_ptr<const Pipeline> pipeline;
    std::vector<std::shared_ptr<Buffer>> buffers;
    std::vector<VkDescriptorBufferInfo> descriptors;
    std::vector<Dispatch> dispatches;
  };

  void record();

  std::mutex mutex;
  std::vector<Launch> launches;
  HazardTracker hazards;
  std::unique_ptr<Recording> recording;
  bool recorded = false;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_BATCH_H
