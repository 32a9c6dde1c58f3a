#include "Memory.h"
#include "iron/Manifest/Text.h"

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

static const VkPhysicalDeviceMemoryProperties &propertiesOf(VmaAllocator allocator) {
  const VkPhysicalDeviceMemoryProperties *properties = nullptr;
  vmaGetMemoryProperties(allocator, &properties);
  return *properties;
}

/// The memory types with `flags` whose heap could hold `size` bytes. Asking any other is invalid.
static uint32_t typesWithRoom(VmaAllocator allocator, VkMemoryPropertyFlags flags, uint64_t size) {
  const VkPhysicalDeviceMemoryProperties &properties = propertiesOf(allocator);
  uint32_t types = 0;
  uint64_t largest = 0;
  for (uint32_t i = 0; i < properties.memoryTypeCount; ++i) {
    const VkMemoryType &type = properties.memoryTypes[i];
    if ((type.propertyFlags & flags) != flags)
      continue;
    uint64_t heap = properties.memoryHeaps[type.heapIndex].size;
    largest = std::max(largest, heap);
    if (heap >= size)
      types |= 1u << i;
  }
  if (!types)
    fail(IRON_ERROR_OUT_OF_MEMORY, "cannot allocate ", size,
         " bytes: the largest memory heap for them has ", largest);
  return types;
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
  // Spilling to host memory would be a silent slowdown of many times.
  VmaAllocationCreateInfo placement = {.requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
  if (context.mapsTensors) {
    placement.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT;
    placement.preferredFlags = coherent;
  }
  return placement;
}

Memory::Memory(Context &context, Use use, uint64_t size)
    : context(context), allocator(context.allocator) {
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
  if (use == Use::Arguments)
    info.usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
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
  placement.memoryTypeBits = typesWithRoom(allocator, placement.requiredFlags, info.size);
  VmaAllocationInfo made;
  VkResult result = vmaCreateBufferWithAlignment(allocator, &info, &placement, addressAlignment,
                                                 &buffer, &allocation, &made);
  if (result != VK_SUCCESS)
    check(result, concat("allocate ", size, " bytes").c_str());
  VkMemoryPropertyFlags flags = propertiesOf(allocator).memoryTypes[made.memoryType].propertyFlags;
  isCached = flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  // A flush works on whole cache lines, and could put stale bytes beside those that were written.
  if (use != Use::Tensors || (flags & coherent) == coherent)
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

MemoryBudget queryMemoryBudget(const Context &context) {
  VkPhysicalDeviceMemoryProperties2 properties = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2};
  VkPhysicalDeviceMemoryBudgetPropertiesEXT reported = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
  if (context.physical.extensions.lists("VK_EXT_memory_budget"))
    chain(properties, reported);
  context.instance->vk.vkGetPhysicalDeviceMemoryProperties2(context.physical.handle, &properties);

  const VkMemoryHeap *heaps = properties.memoryProperties.memoryHeaps;
  const VkMemoryHeap *largest = std::ranges::max_element(
      heaps, heaps + properties.memoryProperties.memoryHeapCount, {}, [](const VkMemoryHeap &heap) {
        return heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT ? heap.size : 0;
      });
  ptrdiff_t index = largest - heaps;
  if (reported.heapBudget[index])
    return {largest->size, std::min(reported.heapBudget[index], largest->size),
            reported.heapUsage[index]};
  VmaBudget estimates[VK_MAX_MEMORY_HEAPS];
  vmaGetHeapBudgets(context.allocator, estimates);
  return {largest->size, estimates[index].budget, estimates[index].usage};
}

} // namespace iron::rt
