// The application's buffers that a device has handles for.

#ifndef IRON_RUNTIME_DEVICE_MEMORY_ADOPTEDBUFFERS_H
#define IRON_RUNTIME_DEVICE_MEMORY_ADOPTEDBUFFERS_H

#include "device/Vulkan.h"

#include <map>
#include <memory>
#include <mutex>

namespace iron::rt {

class Buffer;

/// Barriers and the check for overlaps go by Buffer, so a VkBuffer must have only one.
class AdoptedBuffers {
public:
  /// The one that stands for the same VkBuffer as `made` already, or else `made`.
  std::shared_ptr<Buffer> unify(std::shared_ptr<Buffer> made);

private:
  std::mutex mutex;
  std::map<VkBuffer, std::weak_ptr<Buffer>> buffers;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_MEMORY_ADOPTEDBUFFERS_H
