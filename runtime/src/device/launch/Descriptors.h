// A launch's descriptors: pushed where the device can, and else in a set that lives as long as it.

#ifndef IRON_RUNTIME_DEVICE_LAUNCH_DESCRIPTORS_H
#define IRON_RUNTIME_DEVICE_LAUNCH_DESCRIPTORS_H

#include "device/Context.h"
#include "support/SmallVector.h"

#include <list>
#include <span>

namespace iron::rt {

/// `arguments`, unless null, is a uniform buffer after the tensors. The result points into both.
SmallVector<VkWriteDescriptorSet, 8>
descriptorWrites(std::span<const VkDescriptorBufferInfo> tensors,
                 const VkDescriptorBufferInfo *arguments, VkDescriptorSet set = VK_NULL_HANDLE);

class DescriptorPools {
public:
  explicit DescriptorPools(Context &context) : context(context) {}

private:
  friend class DescriptorSet;
  struct Pool {
    Owned<VkDescriptorPool> handle;
    /// A pool has as many of each thing as of any other, so one count tells when it is full.
    size_t room;
  };

  Context &context;
  std::mutex mutex;
  std::list<Pool> pools;
};

class DescriptorSet {
public:
  DescriptorSet(DescriptorPools &owner, VkDescriptorSetLayout layout,
                std::span<const VkDescriptorBufferInfo> tensors,
                const VkDescriptorBufferInfo *arguments);
  DescriptorSet(const DescriptorSet &) = delete;
  DescriptorSet &operator=(const DescriptorSet &) = delete;
  ~DescriptorSet();

  VkDescriptorSet handle = VK_NULL_HANDLE;

private:
  void allocate(VkDescriptorSetLayout layout);

  DescriptorPools &owner;
  DescriptorPools::Pool *pool = nullptr;
  size_t count;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_LAUNCH_DESCRIPTORS_H
