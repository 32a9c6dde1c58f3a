#include "Device.h"
#include "iron/Manifest/Text.h"

namespace iron::rt {

static constexpr size_t maxIdleRecordings = 8;

Device::Device(const Settings &settings)
    : context(settings), dummy(context, Memory::Use::Tensors, 256), staging(context),
      pipelines(context) {
  idleRecordings.reserve(maxIdleRecordings); // giveBack runs in destructors, and must not throw.
}

std::unique_ptr<Recording> Device::takeRecording() {
  std::lock_guard lock(mutex);
  if (idleRecordings.empty())
    return std::make_unique<Recording>(context);
  std::unique_ptr<Recording> recording = std::move(idleRecordings.back());
  idleRecordings.pop_back();
  return recording;
}

void Device::giveBack(std::unique_ptr<Recording> recording) {
  std::lock_guard lock(mutex);
  if (recording && idleRecordings.size() < maxIdleRecordings)
    idleRecordings.push_back(std::move(recording));
}

Buffer::Buffer(std::shared_ptr<Device> owner, uint64_t size)
    : device(std::move(owner)), size(size), memory(device->context, Memory::Use::Tensors, size) {}

void Buffer::checkRange(const char *action, uint64_t offset, const void *data, size_t bytes) const {
  if (offset > size || bytes > size - offset)
    fail(IRON_ERROR_INVALID_ARGUMENT, "cannot ", action, " ", bytes, " bytes at offset ", offset,
         " of a buffer of ", size);
  if (bytes && !data)
    fail(IRON_ERROR_INVALID_ARGUMENT, "cannot ", action, ": data is NULL");
}

void Buffer::upload(uint64_t offset, const void *data, size_t bytes) {
  checkRange("upload", offset, data, bytes);
  device->staging.upload(memory.buffer, offset, static_cast<const std::byte *>(data), bytes);
}

void Buffer::download(uint64_t offset, void *data, size_t bytes) {
  checkRange("download", offset, data, bytes);
  device->staging.download(memory.buffer, offset, static_cast<std::byte *>(data), bytes);
}

} // namespace iron::rt
