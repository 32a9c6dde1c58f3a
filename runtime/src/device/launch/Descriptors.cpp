#include "device/launch/Descriptors.h"

#include <algorithm>

namespace iron::rt {

SmallVector<VkWriteDescriptorSet, 8>
descriptorWrites(std::span<const VkDescriptorBufferInfo> tensors,
                 const VkDescriptorBufferInfo *arguments, VkDescriptorSet set) {
  SmallVector<VkWriteDescriptorSet, 8> writes;
  auto write = [&](VkDescriptorType type, const VkDescriptorBufferInfo *buffer) {
    writes.push_back({.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                      .dstSet = set,
                      .dstBinding = static_cast<uint32_t>(writes.size()),
                      .descriptorCount = 1,
                      .descriptorType = type,
                      .pBufferInfo = buffer});
  };
  for (const VkDescriptorBufferInfo &tensor : tensors)
    write(VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, &tensor);
  if (arguments)
    write(VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, arguments);
  return writes;
}

void DescriptorSet::allocate(VkDescriptorSetLayout layout) {
  Context &context = owner.context;
  auto allocateIn = [&](DescriptorPools::Pool &candidate) {
    VkDescriptorSetAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                        .descriptorPool = *candidate.handle,
                                        .descriptorSetCount = 1,
                                        .pSetLayouts = &layout};
    VkResult result = context.vk.vkAllocateDescriptorSets(context.handle, &info, &handle);
    if (result == VK_SUCCESS) {
      pool = &candidate;
      pool->room -= count;
    }
    return result;
  };

  std::lock_guard lock(owner.mutex);
  for (auto at = owner.pools.begin(); at != owner.pools.end(); ++at)
    if (at->room >= count && allocateIn(*at) == VK_SUCCESS)
      return owner.pools.splice(owner.pools.begin(), owner.pools, at);

  auto capacity = static_cast<uint32_t>(std::max<size_t>(count, 1024));
  VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, capacity},
                                  {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, capacity}};
  Owned<VkDescriptorPool> made(context.handle, context.vk.vkDestroyDescriptorPool);
  made.create(context.vk.vkCreateDescriptorPool,
              VkDescriptorPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                         .flags = VK_DESCRIPTOR_POOL_CREATE_FREE_DESCRIPTOR_SET_BIT,
                                         .maxSets = capacity,
                                         .poolSizeCount = 2,
                                         .pPoolSizes = sizes},
              "create a descriptor pool");
  owner.pools.push_front({std::move(made), capacity});
  check(allocateIn(owner.pools.front()), "allocate descriptors");
}

DescriptorSet::DescriptorSet(DescriptorPools &owner, VkDescriptorSetLayout layout,
                             std::span<const VkDescriptorBufferInfo> tensors,
                             const VkDescriptorBufferInfo *arguments)
    : owner(owner), count(tensors.size() + (arguments != nullptr)) {
  allocate(layout);
  auto writes = descriptorWrites(tensors, arguments, handle);
  owner.context.vk.vkUpdateDescriptorSets(owner.context.handle, static_cast<uint32_t>(count),
                                          writes.data(), 0, nullptr);
}

DescriptorSet::~DescriptorSet() {
  std::lock_guard lock(owner.mutex);
  owner.context.vk.vkFreeDescriptorSets(owner.context.handle, *pool->handle, 1, &handle);
  pool->room += count;
}

} // namespace iron::rt
