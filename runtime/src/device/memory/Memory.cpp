#include "device/memory/Memory.h"
#include "iron/Manifest/Text.h"
#include "plan/Placement.h"

#include <algorithm>
#include <vk_mem_alloc.h>

namespace iron::rt {

static uint64_t addressOf(const Context &context, VkBuffer buffer) {
  auto getAddress = context.physical.extensions.lists("VK_KHR_buffer_device_address")
                        ? context.vk.vkGetBufferDeviceAddressKHR
                        : context.vk.vkGetBufferDeviceAddress;
  VkBufferDeviceAddressInfo info = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, buffer};
  return getAddress(context.handle, &info);
}

/// The allocator passes nothing of its caller's to the functions that it is given.
static thread_local struct {
  const Context *context;
  bool willMap;
} allocating;

VKAPI_ATTR VkResult VKAPI_CALL allocateUsable(VkDevice device, const VkMemoryAllocateInfo *info,
                                              const VkAllocationCallbacks *callbacks,
                                              VkDeviceMemory *memory) {
  const Context &context = *allocating.context;
  VkResult result = context.vk.vkAllocateMemory(device, info, callbacks, memory);
  if (result != VK_SUCCESS)
    return result;
  if (!*memory)
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  if (!allocating.willMap ||
      !(flagsOfType(context, info->memoryTypeIndex) & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT))
    return result;
  void *data = nullptr;
  result = context.vk.vkMapMemory(device, *memory, 0, VK_WHOLE_SIZE, 0, &data);
  if (result == VK_SUCCESS) {
    context.vk.vkUnmapMemory(device, *memory);
    // lavapipe reports success with the -1 of a failed mmap.
    if (!data || reinterpret_cast<intptr_t>(data) == -1)
      result = VK_ERROR_MEMORY_MAP_FAILED;
  }
  if (result != VK_SUCCESS)
    context.vk.vkFreeMemory(device, std::exchange(*memory, VK_NULL_HANDLE), callbacks);
  return result;
}

static constexpr VkMemoryPropertyFlags coherent =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;

static VmaAllocationCreateInfo placementFor(const Context &context, Memory::Use use) {
  if (use == Memory::Use::Arguments)
    return {.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT |
                     VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT,
            .usage = VMA_MEMORY_USAGE_AUTO,
            .requiredFlags = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT};
  if (use == Memory::Use::Host)
    return {.flags =
                VMA_ALLOCATION_CREATE_MAPPED_BIT | VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT,
            .usage = VMA_MEMORY_USAGE_AUTO_PREFER_HOST,
            .requiredFlags = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT};
  // A CPU device reaches all of its memory through a mapping, so that has to succeed too.
  if (context.mapsTensors || context.description().type == "cpu")
    return {.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT, .preferredFlags = coherent};
  return {};
}

static void checkSize(const DeviceDescription &device, uint64_t size) {
  for (const char *name : {"maxMemoryAllocationSize", "maxBufferSize"})
    if (uint64_t limit = device.limit(name); size > limit / 4 * 4)
      fail(IRON_ERROR_OUT_OF_MEMORY, "cannot allocate ", size, " bytes: the device's ", name,
           " is ", limit);
}

Memory::Memory(Context &context, Use use, uint64_t size)
    : context(context), allocator(context.allocator) {
  context.checkAlive();
  checkSize(context.description(), size);

  // Kernels may touch the whole word that holds a tensor's last byte.
  VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                             .size = std::max<uint64_t>((size + 3) / 4 * 4, 16),
                             .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                      VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  if (use == Use::Arguments)
    info.usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
  uint32_t families[] = {context.physical.queueFamily, context.copyFamily.value_or(0)};
  if (use == Use::Tensors) {
    info.usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
    if (context.description().has("bufferDeviceAddress"))
      info.usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    if (context.copyFamily) {
      info.sharingMode = VK_SHARING_MODE_CONCURRENT;
      info.queueFamilyIndexCount = 2;
      info.pQueueFamilyIndices = families;
    }
  }

  VmaAllocationCreateInfo placement = placementFor(context, use);
  allocating = {&context, (placement.flags & VMA_ALLOCATION_CREATE_MAPPED_BIT) != 0};
  VmaAllocationInfo made{};
  VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  for (uint32_t types :
       (use == Use::Tensors ? typesForTensors : typesForHost)(context, info.size)) {
    placement.memoryTypeBits = types;
    result = vmaCreateBufferWithAlignment(allocator, &info, &placement, addressAlignment, &buffer,
                                          &allocation, &made);
    if (result == VK_SUCCESS)
      break;
  }
  // That is the allocator's word for types that all refuse such a buffer.
  if (result == VK_ERROR_FEATURE_NOT_PRESENT)
    result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  if (result != VK_SUCCESS)
    check(result, concat("allocate ", size, " bytes").c_str());
  VkMemoryPropertyFlags flags = flagsOfType(context, made.memoryType);
  isCached = flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  // A flush works on whole cache lines, and could put stale bytes beside those that were written.
  if (use != Use::Tensors || (context.mapsTensors && (flags & coherent) == coherent))
    mapped = static_cast<std::byte *>(made.pMappedData);
  if (info.usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)
    address = addressOf(context, buffer);
  if (use == Use::Tensors)
    context.tensorBytes += tensorBytes = info.size;
}

Memory::Memory(Context &context, VkBuffer adopted, VkBufferUsageFlags usage)
    : buffer(adopted), canUpload(usage & VK_BUFFER_USAGE_TRANSFER_DST_BIT),
      canDownload(usage & VK_BUFFER_USAGE_TRANSFER_SRC_BIT), context(context),
      allocator(context.allocator) {
  if ((usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) &&
      context.description().has("bufferDeviceAddress"))
    if (uint64_t found = addressOf(context, buffer); found % addressAlignment == 0)
      address = found;
}

Memory::~Memory() {
  if (allocation)
    vmaDestroyBuffer(allocator, buffer, allocation);
  context.tensorBytes -= tensorBytes;
}

void Memory::write(uint64_t offset, const void *data, size_t size) {
  check(vmaCopyMemoryToAllocation(allocator, data, allocation, offset, size),
        "write to mapped memory");
}

void Memory::read(uint64_t offset, void *data, size_t size) {
  check(vmaCopyAllocationToMemory(allocator, allocation, offset, data, size), "read mapped memory");
}

void Memory::flush() {
  check(vmaFlushAllocation(allocator, allocation, 0, VK_WHOLE_SIZE), "write to mapped memory");
}

void Memory::invalidate() {
  check(vmaInvalidateAllocation(allocator, allocation, 0, VK_WHOLE_SIZE), "read mapped memory");
}

} // namespace iron::rt
