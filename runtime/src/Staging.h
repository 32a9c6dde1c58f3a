// Copies between the host and device-local memory.

#ifndef IRON_RUNTIME_STAGING_H
#define IRON_RUNTIME_STAGING_H

#include "Commands.h"
#include "Memory.h"

#include <array>

namespace iron::rt {

/// Goes in chunks through two slots, so that the host fills or empties one while the device copies
/// the other. Both directions return when the copy is done.
class Staging {
public:
  explicit Staging(Context &context)
      : context(context), slots{Commands(context), Commands(context)} {}

  void upload(VkBuffer buffer, uint64_t offset, const std::byte *data, size_t size);
  void download(VkBuffer buffer, uint64_t offset, std::byte *data, size_t size);

  static constexpr size_t chunkBytes = 4 << 20;

private:
  void startCopy(Commands &slot, VkBuffer from, VkBuffer to, const VkBufferCopy &region);
  template <typename Copy>
  void exclusively(Copy copy);

  Context &context;
  std::mutex mutex;
  std::optional<Memory> uploads, downloads;
  std::array<Commands, 2> slots;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_STAGING_H
