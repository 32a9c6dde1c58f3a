#include "device/Device.h"
#include "device/WorkBudget.h"
#include "iron/Manifest/Text.h"

namespace iron::rt {

Device::Device(const Settings &settings)
    : context(settings), dummy(context, Memory::Use::Tensors, 256), copies(context), staging(*this),
      pipelines(context), descriptors(context),
      stream(context, copies,
             settings.workBudget
                 ? static_cast<double>(settings.workBudget)
                 : defaultWorkBudget(context.description(), queryMemoryBudget(context).total)) {}

static std::shared_ptr<Storage> allocate(Device &device, uint64_t size) {
  device.released.trim(device.stream);
  return device.stream.reclaimingFor(
      [&] { return std::make_shared<Storage>(device.context, Memory::Use::Tensors, size); });
}

Buffer::Buffer(std::shared_ptr<Device> owner, uint64_t size)
    : device(std::move(owner)), size(size), storage(allocate(*device, size)) {}

Buffer::~Buffer() {
  device->copies.drain(storage->lastCopy);
  if (!isAdopted)
    device->released.add(storage, size);
}

void Buffer::checkRange(const char *action, uint64_t offset, const void *data,
                        uint64_t bytes) const {
  if (offset > size || bytes > size - offset)
    fail(IRON_ERROR_INVALID_ARGUMENT, "cannot ", action, " ", bytes, " bytes at offset ", offset,
         " of a buffer of ", size);
  if (bool isUpload = std::string_view(action) == "upload";
      !(isUpload ? memory.canUpload : memory.canDownload))
    fail(IRON_ERROR_INVALID_ARGUMENT, "cannot ", action, ": the adopted buffer's usage lacks ",
         isUpload ? "VK_BUFFER_USAGE_TRANSFER_DST_BIT" : "VK_BUFFER_USAGE_TRANSFER_SRC_BIT");
  if (bytes && !data)
    fail(IRON_ERROR_INVALID_ARGUMENT, "cannot ", action, ": data is NULL");
}

void Buffer::upload(uint64_t offset, const void *data, size_t bytes) {
  checkRange("upload", offset, data, bytes);
  if (bytes == 0)
    return;
  if (bytes < size)
    storage->writeZeros(device->copies);
  device->stream.waitForUsersOf(*storage);
  if (memory.mapped) {
    device->copies.wait(storage->lastCopy);
    memory.write(offset, data, bytes);
  } else {
    device->staging.upload(memory.buffer, offset, static_cast<const std::byte *>(data), bytes);
  }
  storage->settleZeros([] {});
}

void Buffer::download(uint64_t offset, void *data, size_t bytes) {
  checkRange("download", offset, data, bytes);
  if (bytes == 0)
    return;
  storage->writeZeros(device->copies);
  device->stream.waitForUsersOf(*storage);
  if (memory.mapped && memory.isCached) {
    device->copies.wait(storage->lastCopy);
    return memory.read(offset, data, bytes);
  }
  device->staging.download(memory.buffer, offset, static_cast<std::byte *>(data), bytes);
}

} // namespace iron::rt
