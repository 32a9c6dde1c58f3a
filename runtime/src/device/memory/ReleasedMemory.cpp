#include "device/memory/ReleasedMemory.h"
#include "device/launch/Stream.h"

namespace iron::rt {

void ReleasedMemory::add(const std::shared_ptr<Storage> &storage, uint64_t bytes) noexcept {
  if (storage.use_count() == 1)
    return;
  std::lock_guard lock(mutex);
  if (held.size() >= sweepAt) {
    std::erase_if(held, [](const Held &item) { return item.storage.expired(); });
    heldBytes = 0;
    for (const Held &item : held)
      heldBytes += item.bytes;
    sweepAt = 2 * held.size() + 64;
  }
  try {
    held.push_back({storage, bytes});
    heldBytes += bytes;
  } catch (...) { // NOLINT(bugprone-empty-catch): it is still freed when its launches end.
  }
}

std::shared_ptr<Storage> ReleasedMemory::takeExcess() {
  std::lock_guard lock(mutex);
  std::shared_ptr<Storage> oldest;
  while (!oldest && heldBytes > maxBytes) {
    oldest = held.front().storage.lock();
    heldBytes -= held.front().bytes;
    held.pop_front();
  }
  return oldest;
}

void ReleasedMemory::trim(Stream &stream) {
  while (std::shared_ptr<Storage> storage = takeExcess())
    stream.waitForUsersOf(*storage);
}

} // namespace iron::rt
