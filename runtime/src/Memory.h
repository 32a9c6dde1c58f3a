// A Vulkan buffer with its memory.

#ifndef IRON_RUNTIME_MEMORY_H
#define IRON_RUNTIME_MEMORY_H

#include "Context.h"

VK_DEFINE_HANDLE(VmaAllocation)

namespace iron::rt {

/// Of every device address that a kernel is given.
inline constexpr uint64_t addressAlignment = 16;

class Memory {
public:
  /// Tensors are in device-local memory. The rest are mapped, and downloads prefer cached memory.
  enum class Use : uint8_t { Tensors, Upload, Download, Arguments };

  Memory(Context &context, Use use, uint64_t size);
  /// The application's, which it goes on owning.
  Memory(Context &context, VkBuffer adopted, VkBufferUsageFlags usage);
  Memory(const Memory &) = delete;
  Memory &operator=(const Memory &) = delete;
  ~Memory();

  /// For mapped memory. They flush and invalidate where it is not coherent.
  void write(uint64_t offset, const void *data, size_t size);
  void read(uint64_t offset, void *data, size_t size);

  VkBuffer buffer = VK_NULL_HANDLE;
  bool canUpload = true, canDownload = true;
  /// 0 unless it holds tensors on a device with bufferDeviceAddress.
  uint64_t address = 0;

private:
  VmaAllocator allocator;
  VmaAllocation allocation = nullptr;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_MEMORY_H
