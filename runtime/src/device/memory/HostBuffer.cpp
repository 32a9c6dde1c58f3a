#include "device/memory/HostBuffer.h"
#include "iron/Manifest/Text.h"

#include <cstring>

namespace iron::rt {

HostBuffer::HostBuffer(std::shared_ptr<Device> owner, uint64_t size)
    : device(std::move(owner)), size(size), memory(device->stream.reclaimingFor([&] {
        return Memory(device->context, Memory::Use::Host, size);
      })) {
  std::memset(memory.mapped, 0, size);
}

void HostBuffer::startCopy(Direction direction, Buffer &buffer, uint64_t bufferOffset,
                           uint64_t hostOffset, uint64_t bytes) {
  bool isUpload = direction == Direction::Upload;
  const char *action = isUpload ? "upload" : "download";
  if (buffer.device != device)
    fail(IRON_ERROR_INVALID_ARGUMENT, "cannot ", action,
         ": the buffer and the host buffer belong to different devices");
  buffer.checkRange(action, bufferOffset, memory.mapped, bytes);
  if (hostOffset > size || bytes > size - hostOffset)
    fail(IRON_ERROR_INVALID_ARGUMENT, "cannot ", action, " ", bytes, " bytes at offset ",
         hostOffset, " of a host buffer of ", size);
  if (bytes == 0)
    return;

  if (!isUpload || bytes < buffer.size)
    buffer.storage->writeZeros(device->copies);
  // Queued launches start now, to run beside the copy.
  device->stream.flush();
  device->stream.waitForUsersOf(*buffer.storage);
  std::lock_guard lock(mutex);
  if (needsFlush)
    memory.flush();
  needsFlush = false;
  needsInvalidate |= !isUpload;
  VkBuffer onDevice = buffer.memory.buffer;
  for (uint64_t done = 0; done < bytes; done += maxCopyBytes) {
    uint64_t here = hostOffset + done, there = bufferOffset + done;
    uint64_t piece = std::min(maxCopyBytes, bytes - done);
    lastCopy = isUpload ? device->copies.start(memory.buffer, onDevice, {here, there, piece})
                        : device->copies.start(onDevice, memory.buffer, {there, here, piece});
    advance(buffer.storage->lastCopy, lastCopy);
  }
  buffer.storage->settleZeros([] {});
}

void *HostBuffer::access() {
  std::lock_guard lock(mutex);
  device->context.checkAlive();
  device->copies.wait(lastCopy);
  if (needsInvalidate)
    memory.invalidate();
  needsInvalidate = false;
  needsFlush = true;
  return memory.mapped;
}

} // namespace iron::rt
