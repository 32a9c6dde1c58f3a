#include "device/memory/AdoptedBuffers.h"
#include "device/Device.h"

#include <tuple>

namespace iron::rt {

std::shared_ptr<Buffer> AdoptedBuffers::unify(std::shared_ptr<Buffer> made) {
  // A new VkBuffer may have the handle of a destroyed one, and then differs in these or not at all.
  auto facts = [](const Buffer &buffer) {
    const Memory &memory = buffer.memory;
    return std::tuple(buffer.size, memory.address, memory.canUpload, memory.canDownload);
  };
  std::lock_guard lock(mutex);
  std::erase_if(buffers, [](const auto &pair) { return pair.second.expired(); });
  std::weak_ptr<Buffer> &slot = buffers[made->memory.buffer];
  if (std::shared_ptr<Buffer> known = slot.lock(); known && facts(*known) == facts(*made))
    return known;
  slot = made;
  return made;
}

} // namespace iron::rt
