// VulkanMemoryAllocator's implementation. CMakeLists.txt configures it.

#define VMA_IMPLEMENTATION
#include <vk_mem_alloc.h>
