// An open device with what its users share, and its buffers.

#ifndef IRON_RUNTIME_DEVICE_H
#define IRON_RUNTIME_DEVICE_H

#include "Recording.h"
#include "Staging.h"

namespace iron::rt {

class Device {
public:
  explicit Device(const Settings &settings);

  std::unique_ptr<Recording> takeRecording();
  void giveBack(std::unique_ptr<Recording> recording);

  Context context;
  /// Bound in place of an empty tensor.
  Memory dummy;
  Staging staging;
  PipelineCache pipelines;

private:
  std::mutex mutex;
  std::vector<std::unique_ptr<Recording>> idleRecordings;
};

/// Batches share it, so it may outlive its handle.
class Buffer : public std::enable_shared_from_this<Buffer> {
public:
  Buffer(std::shared_ptr<Device> owner, uint64_t size);

  void upload(uint64_t offset, const void *data, size_t bytes);
  void download(uint64_t offset, void *data, size_t bytes);

  const std::shared_ptr<Device> device;
  const uint64_t size;
  Memory memory;

private:
  void checkRange(const char *action, uint64_t offset, const void *data, size_t bytes) const;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_H
