// The C API of iron/vulkan.h.

#include "api/Api.h"
#include "iron/vulkan.h"

using namespace iron::rt;

static void checkGiven(const iron_vulkan_device &given) {
  std::pair<const char *, bool> fields[] = {
      {"get_instance_proc_addr", given.get_instance_proc_addr != nullptr},
      {"instance", given.instance != nullptr},
      {"physical_device", given.physical_device != nullptr},
      {"device", given.device != nullptr},
      {"create_info", given.create_info != nullptr},
      {"queue", given.queue != nullptr},
      {"lock_queue", given.lock_queue || !given.unlock_queue},
      {"unlock_queue", given.unlock_queue || !given.lock_queue}};
  for (auto [name, isSet] : fields)
    if (!isSet)
      fail(IRON_ERROR_INVALID_ARGUMENT, "iron_vulkan_device's ", name, " is NULL");
  if (given.api_version < VK_API_VERSION_1_1)
    fail(IRON_ERROR_UNSUPPORTED, "iron_vulkan_device's api_version is below 1.1, which Iron needs");
}

iron_status iron_vulkan_adopt_device(const iron_vulkan_device *vulkan,
                                     const iron_device_options *options, iron_device **device) {
  return create(device, [&] {
    iron_vulkan_device given = readStruct(vulkan, "iron_vulkan_device");
    checkGiven(given);
    Settings settings = readOptions(options);
    settings.adopted = &given;
    return std::make_unique<iron_device>(settings);
  });
}

iron_status iron_vulkan_adopt_buffer(iron_device *device, VkBuffer handle, uint64_t size,
                                     VkBufferUsageFlags usage, iron_buffer **buffer) {
  return create(buffer, [&] {
    const std::shared_ptr<Device> &owner = usable(device, "device").shared;
    auto refuse = [](const auto &...parts) {
      fail(IRON_ERROR_INVALID_ARGUMENT, "cannot adopt a buffer: ", parts...);
    };
    if (!owner->context.isAdopted)
      refuse("the device is not from iron_vulkan_adopt_device");
    if (!handle)
      refuse("its handle is null");
    if (size % 4 != 0)
      refuse("its size, ", size, ", is not a multiple of 4, and kernels touch whole words");
    if (!(usage & VK_BUFFER_USAGE_STORAGE_BUFFER_BIT))
      refuse("its usage lacks VK_BUFFER_USAGE_STORAGE_BUFFER_BIT");
    // Queued launches may use it through a handle since released, which the new one cannot know of.
    owner->stream.wait();
    return std::make_unique<iron_buffer>(owner->adopted.unify(std::make_shared<Buffer>(
        owner, size, std::make_shared<Storage>(owner->context, handle, usage))));
  });
}

iron_status iron_vulkan_record_batch(iron_batch *batch, VkCommandBuffer commands) {
  return guard([&] {
    if (!usable(batch, "batch").device->context.isAdopted)
      fail(IRON_ERROR_INVALID_ARGUMENT, "the batch's device is not from iron_vulkan_adopt_device");
    if (!commands)
      fail(IRON_ERROR_INVALID_ARGUMENT, "commands is NULL");
    batch->recordInto(commands);
  });
}
