// VulkanMemoryAllocator's implementation. CMakeLists.txt configures it.

#include <new>

// It never checks for null, so its own bookkeeping must throw instead. None of it is over-aligned.
#define VMA_SYSTEM_ALIGNED_MALLOC(size, alignment) ::operator new(size)
#define VMA_SYSTEM_ALIGNED_FREE(pointer) ::operator delete(pointer)

#define VMA_IMPLEMENTATION
#include <vk_mem_alloc.h>
