// Which memory heaps may take an allocation, and how much room they have.

#ifndef IRON_RUNTIME_DEVICE_MEMORY_HEAPS_H
#define IRON_RUNTIME_DEVICE_MEMORY_HEAPS_H

#include "device/Context.h"
#include "support/SmallVector.h"

namespace iron::rt {

/// Whether tensors may leave the device-local heaps. An integrated GPU's can be a small part of the
/// RAM that all of its heaps are in. On any other, leaving would be a silent, manifold slowdown.
inline bool usesEveryHeap(const DeviceDescription &device) { return device.type == "integrated"; }

/// Sets of memory types, as bits, in the order to try them.
using TypeChoices = SmallVector<uint32_t, 3>;

/// Both throw Error if no heap could ever hold `size` bytes.
TypeChoices typesForTensors(const Context &context, uint64_t size);
TypeChoices typesForHost(const Context &context, uint64_t size);

VkMemoryPropertyFlags flagsOfType(const Context &context, uint32_t type);

/// In bytes, of the heaps that tensors go to: all of them, or else the largest device-local one.
struct MemoryBudget {
  uint64_t total = 0, budget = 0, usage = 0;
};

MemoryBudget queryMemoryBudget(const Context &context);

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_MEMORY_HEAPS_H
