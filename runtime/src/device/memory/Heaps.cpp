#include "device/memory/Heaps.h"
#include "iron/Manifest/Text.h"

#include <algorithm>
#include <vk_mem_alloc.h>

namespace iron::rt {

static const VkPhysicalDeviceMemoryProperties &propertiesOf(const Context &context) {
  const VkPhysicalDeviceMemoryProperties *properties = nullptr;
  vmaGetMemoryProperties(context.allocator, &properties);
  return *properties;
}

VkMemoryPropertyFlags flagsOfType(const Context &context, uint32_t type) {
  return propertiesOf(context).memoryTypes[type].propertyFlags;
}

/// The memory types with `flags` whose heap could hold `size` bytes. Asking any other is invalid.
static uint32_t typesLargeEnough(const Context &context, VkMemoryPropertyFlags flags,
                                 uint64_t size) {
  const VkPhysicalDeviceMemoryProperties &properties = propertiesOf(context);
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

/// The memory types with `flags` whose heap has room for `size` more bytes.
static uint32_t typesWithRoom(const Context &context, VkMemoryPropertyFlags flags, uint64_t size) {
  const VkPhysicalDeviceMemoryProperties &properties = propertiesOf(context);
  VmaBudget heaps[VK_MAX_MEMORY_HEAPS];
  vmaGetHeapBudgets(context.allocator, heaps);
  uint32_t types = 0;
  for (uint32_t i = 0; i < properties.memoryTypeCount; ++i) {
    const VkMemoryType &type = properties.memoryTypes[i];
    const VmaBudget &heap = heaps[type.heapIndex];
    if ((type.propertyFlags & flags) == flags &&
        heap.statistics.allocationBytes + size <= heap.budget)
      types |= 1u << i;
  }
  return types;
}

TypeChoices typesForTensors(const Context &context, uint64_t size) {
  constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  TypeChoices choices;
  if (!usesEveryHeap(context.description())) {
    choices.push_back(typesLargeEnough(context, local, size));
    return choices;
  }
  // Windows pages a full heap rather than refuse it, so those with room go first.
  uint32_t untried = typesLargeEnough(context, 0, size);
  for (uint32_t types :
       {typesWithRoom(context, local, size), typesWithRoom(context, 0, size), untried}) {
    if (types & untried)
      choices.push_back(types & untried);
    untried &= ~types;
  }
  return choices;
}

TypeChoices typesForHost(const Context &context, uint64_t size) {
  TypeChoices choices;
  choices.push_back(typesLargeEnough(context, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT, size));
  return choices;
}

MemoryBudget queryMemoryBudget(const Context &context) {
  VkPhysicalDeviceMemoryProperties2 properties = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2};
  VkPhysicalDeviceMemoryBudgetPropertiesEXT reported = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
  if (context.physical.extensions.lists("VK_EXT_memory_budget"))
    chain(properties, reported);
  context.instance->vk.vkGetPhysicalDeviceMemoryProperties2(context.physical.handle, &properties);
  VmaBudget estimates[VK_MAX_MEMORY_HEAPS] = {};
  vmaGetHeapBudgets(context.allocator, estimates);

  MemoryBudget found;
  for (uint32_t i = 0; i < properties.memoryProperties.memoryHeapCount; ++i) {
    const VkMemoryHeap &heap = properties.memoryProperties.memoryHeaps[i];
    MemoryBudget own = {heap.size, estimates[i].budget, estimates[i].usage};
    if (reported.heapBudget[i])
      own = {heap.size, std::min(reported.heapBudget[i], heap.size), reported.heapUsage[i]};
    if (usesEveryHeap(context.description()))
      found = {found.total + own.total, found.budget + own.budget, found.usage + own.usage};
    else if (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT && own.total > found.total)
      found = own;
  }
  return found;
}

} // namespace iron::rt
