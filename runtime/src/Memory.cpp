#include "Memory.h"
#include "iron/Manifest/Text.h"

#include <vk_mem_alloc.h>

namespace iron::rt {

static uint64_t addressOf(const Context &context, VkBuffer buffer) {
  const char *name = context.physical.extensions.lists("VK_KHR_buffer_device_address")
                         ? "vkGetBufferDeviceAddressKHR"
                         : "vkGetBufferDeviceAddress";
  VkBufferDeviceAddressInfo info = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, buffer};
  return reinterpret_cast<PFN_vkGetBufferDeviceAddress>(
      context.instance->vk.vkGetDeviceProcAddr(context.handle, name))(context.handle, &info);
}

Memory::Memory(Context &context, Use use, uint64_t size) : allocator(context.allocator) {
  context.checkAlive();
  uint64_t limit = context.description().limit("maxMemoryAllocationSize");
  if (size > limit / 4 * 4)
    fail(IRON_ERROR_OUT_OF_MEMORY, "cannot allocate ", size,
         " bytes: the device's maxMemoryAllocationSize is ", limit);

  // Kernels may touch the whole word that holds a tensor's last byte.
  VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                             .size = std::max<uint64_t>((size + 3) / 4 * 4, 16),
                             .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                      VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  VmaAllocationCreateInfo placement = {};
  if (use == Use::Tensors) {
    info.usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
    if (context.description().has("bufferDeviceAddress"))
      info.usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    placement.usage = VMA_MEMORY_USAGE_AUTO_PREFER_DEVICE;
    // Spilling to host memory would be a silent slowdown of many times.
    placement.requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  } else {
    placement.usage =
        use == Use::Arguments ? VMA_MEMORY_USAGE_AUTO : VMA_MEMORY_USAGE_AUTO_PREFER_HOST;
    placement.flags =
        VMA_ALLOCATION_CREATE_MAPPED_BIT |
        (use == Use::Download ? VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT
                              : VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT);
    if (use == Use::Arguments)
      info.usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
  }
  VkResult result = vmaCreateBufferWithAlignment(allocator, &info, &placement, addressAlignment,
                                                 &buffer, &allocation, nullptr);
  if (result != VK_SUCCESS)
    check(result, concat("allocate ", size, " bytes").c_str());
  if (info.usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)
    address = addressOf(context, buffer);
}

Memory::Memory(Context &context, VkBuffer adopted, VkBufferUsageFlags usage)
    : buffer(adopted), canUpload(usage & VK_BUFFER_USAGE_TRANSFER_DST_BIT),
      canDownload(usage & VK_BUFFER_USAGE_TRANSFER_SRC_BIT), allocator(context.allocator) {
  if ((usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) &&
      context.description().has("bufferDeviceAddress"))
    if (uint64_t found = addressOf(context, buffer); found % addressAlignment == 0)
      address = found;
}

Memory::~Memory() {
  if (allocation)
    vmaDestroyBuffer(allocator, buffer, allocation);
}

void Memory::write(uint64_t offset, const void *data, size_t size) {
  check(vmaCopyMemoryToAllocation(allocator, data, allocation, offset, size),
        "write to mapped memory");
}

void Memory::read(uint64_t offset, void *data, size_t size) {
  check(vmaCopyAllocationToMemory(allocator, allocation, offset, data, size), "read mapped memory");
}

} // namespace iron::rt
