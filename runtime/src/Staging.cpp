#include "Staging.h"

namespace iron::rt {

/// A copy must not stay in flight after a failure, since its buffer may be freed next.
template <typename Copy>
void Staging::exclusively(Copy copy) {
  std::lock_guard lock(mutex);
  try {
    copy();
  } catch (...) {
    for (Commands &slot : slots)
      slot.drain();
    throw;
  }
}

void Staging::startCopy(Commands &slot, VkBuffer from, VkBuffer to, const VkBufferCopy &region) {
  slot.begin();
  context.vk.vkCmdCopyBuffer(slot.handle, from, to, 1, &region);
  slot.makeCopiesVisibleToHost();
  slot.end();
  slot.submit();
}

void Staging::upload(VkBuffer buffer, uint64_t offset, const std::byte *data, size_t size) {
  exclusively([&] {
    if (!uploads)
      uploads.emplace(context, Memory::Use::Upload, 2 * chunkBytes);
    for (size_t done = 0, slot = 0; done < size; done += chunkBytes, slot ^= 1) {
      size_t bytes = std::min(chunkBytes, size - done);
      slots[slot].wait();
      uploads->write(slot * chunkBytes, data + done, bytes);
      startCopy(slots[slot], uploads->buffer, buffer, {slot * chunkBytes, offset + done, bytes});
    }
    for (Commands &slot : slots)
      slot.wait();
  });
}

void Staging::download(VkBuffer buffer, uint64_t offset, std::byte *data, size_t size) {
  exclusively([&] {
    if (!downloads)
      downloads.emplace(context, Memory::Use::Download, 2 * chunkBytes);
    auto fetch = [&](size_t from, size_t slot) {
      if (from < size)
        startCopy(slots[slot], buffer, downloads->buffer,
                  {offset + from, slot * chunkBytes, std::min(chunkBytes, size - from)});
    };
    fetch(0, 0);
    for (size_t done = 0, slot = 0; done < size; done += chunkBytes, slot ^= 1) {
      fetch(done + chunkBytes, slot ^ 1);
      slots[slot].wait();
      downloads->read(slot * chunkBytes, data + done, std::min(chunkBytes, size - done));
    }
  });
}

} // namespace iron::rt
