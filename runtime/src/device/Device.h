// An open device with what its users share, and its buffers.

#ifndef IRON_RUNTIME_DEVICE_DEVICE_H
#define IRON_RUNTIME_DEVICE_DEVICE_H

#include "device/launch/FragmentGuard.h"
#include "device/launch/LaunchCache.h"
#include "device/launch/Stream.h"
#include "device/memory/AdoptedBuffers.h"
#include "device/memory/ReleasedMemory.h"
#include "device/memory/ScratchPool.h"
#include "device/memory/Staging.h"

namespace iron::rt {

class Device {
public:
  explicit Device(const Settings &settings);

  Context context;
  /// Bound in place of an empty tensor.
  Memory dummy;
  CopyQueue copies;
  Staging staging;
  PipelineCache pipelines;
  DescriptorPools descriptors;
  const LaunchLimits limits{context.description()};
  PerBundle<const Entry *, std::vector<std::atomic<Standing>>> standings;
  LaunchCache launches;
  ReleasedMemory released;
  AdoptedBuffers adopted;
  /// For the stream's ops.
  ScratchPool scratch{*this};
  FragmentGuard fragments{*this};
  /// Last, so that it is the first to go, and waits before the rest do.
  Stream stream;
};

class Buffer : public std::enable_shared_from_this<Buffer> {
public:
  Buffer(std::shared_ptr<Device> owner, uint64_t size);
  Buffer(std::shared_ptr<Device> owner, uint64_t size, std::shared_ptr<Storage> adopted)
      : device(std::move(owner)), size(size), storage(std::move(adopted)), isAdopted(true) {}
  ~Buffer();

  /// A tensor of no type or shape yet, that lies in this buffer.
  Tensor tensor() { return {.buffer = this, .bufferSize = size, .bufferAddress = memory.address}; }
  void upload(uint64_t offset, const void *data, size_t bytes);
  void download(uint64_t offset, void *data, size_t bytes);
  void checkRange(const char *action, uint64_t offset, const void *data, uint64_t bytes) const;

  const std::shared_ptr<Device> device;
  const uint64_t size;
  const uint64_t identity = newIdentity();
  const std::shared_ptr<Storage> storage;
  Memory &memory = storage->memory;
  const bool isAdopted = false;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_DEVICE_H
