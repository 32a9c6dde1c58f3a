// A Vulkan buffer with its memory.

#ifndef IRON_RUNTIME_DEVICE_MEMORY_MEMORY_H
#define IRON_RUNTIME_DEVICE_MEMORY_MEMORY_H

#include "device/memory/Heaps.h"

VK_DEFINE_HANDLE(VmaAllocation)

namespace iron::rt {

class Memory {
public:
  /// Tensors go to the device's own heaps. The rest are mapped, and Host prefers cached memory.
  enum class Use : uint8_t { Tensors, Host, Arguments };

  Memory(Context &context, Use use, uint64_t size);
  /// The application's, which it goes on owning.
  Memory(Context &context, VkBuffer adopted, VkBufferUsageFlags usage);
  Memory(const Memory &) = delete;
  Memory &operator=(const Memory &) = delete;
  ~Memory();

  /// For mapped memory. They flush and invalidate where it is not coherent.
  void write(uint64_t offset, const void *data, size_t size);
  void read(uint64_t offset, void *data, size_t size);
  /// After the host has written through `mapped`, and before it reads what the device wrote.
  void flush();
  void invalidate();

  VkBuffer buffer = VK_NULL_HANDLE;
  bool canUpload = true, canDownload = true;
  /// 0 unless it holds tensors on a device with bufferDeviceAddress.
  uint64_t address = 0;
  /// Tensors are mapped only in coherent, unified memory.
  std::byte *mapped = nullptr;
  /// Reading uncached memory is many times slower than copying it to cached memory first.
  bool isCached = false;

private:
  Context &context;
  VmaAllocator allocator;
  VmaAllocation allocation = nullptr;
  /// Its part of Context::tensorBytes.
  uint64_t tensorBytes = 0;
};

/// The allocator's vkAllocateMemory. It gives back memory that is to be mapped and cannot be, which
/// the allocator would keep and hand out again.
VKAPI_ATTR VkResult VKAPI_CALL allocateUsable(VkDevice device, const VkMemoryAllocateInfo *info,
                                              const VkAllocationCallbacks *callbacks,
                                              VkDeviceMemory *memory);

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_MEMORY_MEMORY_H
