#include "device/memory/ScratchPool.h"
#include "device/Device.h"
#include "iron/Manifest/Text.h"

#include <algorithm>
#include <bit>

namespace iron::rt {

/// Sizes that creep up, as a sequence's length does, should seldom need new memory.
static uint64_t withRoomToGrow(uint64_t bytes) {
  uint64_t step = std::max<uint64_t>(std::bit_floor(bytes) / 8, 1 << 16);
  return (bytes + step - 1) / step * step;
}

std::shared_ptr<Buffer> ScratchPool::reserve(uint64_t bytes) {
  std::lock_guard lock(mutex);
  if (buffer && buffer->size >= bytes)
    return buffer;
  buffer.reset();
  std::shared_ptr<Device> unowned(std::shared_ptr<Device>(), &device);
  for (uint64_t size = withRoomToGrow(bytes);; size = bytes) {
    try {
      return buffer = std::make_shared<Buffer>(unowned, size);
    } catch (const Error &error) {
      if (size == bytes)
        fail(error.status(), "cannot make an op's ", bytes, " bytes of scratch: ", error.what());
    }
  }
}

std::shared_ptr<Buffer> ScratchPool::find(uint64_t identity) {
  std::lock_guard lock(mutex);
  return buffer && buffer->identity == identity ? buffer : nullptr;
}

} // namespace iron::rt
