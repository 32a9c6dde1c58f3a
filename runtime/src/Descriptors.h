// Descriptor sets that live as long as the launches that they belong to.

#ifndef IRON_RUNTIME_DESCRIPTORS_H
#define IRON_RUNTIME_DESCRIPTORS_H

#include "Context.h"

#include <list>
#include <span>

namespace iron::rt {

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
  /// `arguments`, unless null, is a uniform buffer after the tensors.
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

#endif // IRON_RUNTIME_DESCRIPTORS_H
