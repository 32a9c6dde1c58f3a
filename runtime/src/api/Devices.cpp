// The C API for devices and buffers.

#include "api/Api.h"
#include "iron/Manifest/Printable.h"

using namespace iron::rt;

struct iron_device_list {
  std::deque<DeviceInfo> devices;
};

static std::string whyNoHigherTier(const DeviceDescription &device) {
  if (device.tier() == Tier::Coopmat2)
    return "";
  Tier next = tierAbove(device.tier());
  return concat(tierName(next), " ", device.whyNot(next));
}

DeviceInfo::DeviceInfo(const PhysicalDevice &device)
    : name(printable(device.name)), type(device.description.type), driver(printable(device.driver)),
      tierReason(printable(whyNoHigherTier(device.description))),
      json(writeDeviceDescription(device.description)),
      info{sizeof info,        device.index,   name.c_str(),
           type.c_str(),       driver.c_str(), tierName(device.description.tier()),
           tierReason.c_str(), json.c_str()} {}

iron_status iron_device_list_create(const iron_device_options *options, iron_device_list **list) {
  return create(list, [&] {
    Settings settings = readOptions(options);
    Instance instance(settings);
    auto made = std::make_unique<iron_device_list>();
    for (const PhysicalDevice &device : listPhysicalDevices(instance, settings))
      made->devices.emplace_back(device);
    return made;
  });
}

const iron_device_info *iron_device_list_get(const iron_device_list *list, size_t index) {
  return list && index < list->devices.size() ? &list->devices[index].info : nullptr;
}

void iron_device_list_release(iron_device_list *list) { release(list); }

iron_status iron_device_open(const iron_device_options *options, iron_device **device) {
  return create(device, [&] { return std::make_unique<iron_device>(readOptions(options)); });
}

const iron_device_info *iron_device_get_info(const iron_device *device) {
  return device ? &device->info.info : nullptr;
}

iron_status iron_device_set_interrupt_check(iron_device *device, iron_interrupt_check check,
                                            void *user_data) {
  return guard(
      [&] { usable(device, "device").shared->context.interrupts.setCheck(check, user_data); });
}

void iron_device_release(iron_device *device) { releaseFromDevice(device); }

iron_status iron_buffer_create(iron_device *device, uint64_t size, iron_buffer **buffer) {
  iron_status status = iron_buffer_create_uninitialized(device, size, buffer);
  if (status == IRON_OK)
    (*buffer)->shared->storage->owedZeros = size;
  return status;
}

iron_status iron_buffer_create_uninitialized(iron_device *device, uint64_t size,
                                             iron_buffer **buffer) {
  return create(buffer, [&] {
    return std::make_unique<iron_buffer>(
        std::make_shared<Buffer>(usable(device, "device").shared, size));
  });
}

uint64_t iron_buffer_size(const iron_buffer *buffer) { return buffer ? buffer->shared->size : 0; }

iron_status iron_buffer_upload(iron_buffer *buffer, uint64_t offset, const void *data,
                               size_t size) {
  return guard([&] { usable(buffer, "buffer").shared->upload(offset, data, size); });
}

iron_status iron_buffer_download(iron_buffer *buffer, uint64_t offset, void *data, size_t size) {
  return guard([&] { usable(buffer, "buffer").shared->download(offset, data, size); });
}

void iron_buffer_release(iron_buffer *buffer) { releaseFromDevice(buffer); }
