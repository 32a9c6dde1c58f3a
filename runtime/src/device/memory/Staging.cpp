#include "device/memory/Staging.h"
#include "device/Device.h"

#include <algorithm>
#include <future>
#include <thread>

namespace iron::rt {

Staging::Staging(Device &device) : device(device), copies(device.copies) {}

size_t Staging::reservePairs(size_t wanted) {
  auto add = [&] { pairs.emplace_back(device.context, Memory::Use::Host, 2 * chunkBytes); };
  try {
    while (pairs.size() < wanted)
      device.stream.reclaimingFor(add);
  } catch (const Error &error) {
    // Further pairs only add speed.
    if (pairs.empty() || error.status() != IRON_ERROR_OUT_OF_MEMORY)
      throw;
  }
  return std::min(wanted, pairs.size());
}

template <typename Copy>
void Staging::share(size_t size, Copy copy) {
  constexpr size_t maxThreads = 8, minChunksEach = 4;
  size_t chunks = (size + chunkBytes - 1) / chunkBytes, threads = 1;
  if (chunks >= 2 * minChunksEach)
    threads = std::clamp<size_t>(std::thread::hardware_concurrency(), 1,
                                 std::min(maxThreads, chunks / minChunksEach));
  std::lock_guard lock(mutex);
  threads = reservePairs(threads);
  auto run = [&](size_t thread) {
    auto start = [&](size_t part) { return std::min(size, chunks * part / threads * chunkBytes); };
    copy(pairs[thread], start(thread), start(thread + 1));
    checkValidation();
  };
  try {
    // A part whose thread cannot start runs in get().
    std::vector<std::future<void>> others;
    for (size_t thread = 1; thread < threads; ++thread)
      others.push_back(std::async(std::launch::async | std::launch::deferred, run, thread));
    run(0);
    for (std::future<void> &other : others)
      other.get();
  } catch (...) {
    // No copy may stay in flight, since its buffer may be freed next.
    copies.drain();
    throw;
  }
}

void Staging::upload(VkBuffer buffer, uint64_t offset, const std::byte *data, size_t size) {
  share(size, [&](Memory &pair, size_t begin, size_t end) {
    std::array<CopyQueue::Ticket, 2> tickets{};
    for (size_t at = begin, slot = 0; at < end; at += chunkBytes, slot ^= 1) {
      size_t bytes = std::min(chunkBytes, end - at);
      copies.wait(tickets[slot]);
      pair.write(slot * chunkBytes, data + at, bytes);
      tickets[slot] = copies.start(pair.buffer, buffer, {slot * chunkBytes, offset + at, bytes});
    }
    copies.wait(std::ranges::max(tickets));
  });
}

void Staging::download(VkBuffer buffer, uint64_t offset, std::byte *data, size_t size) {
  share(size, [&](Memory &pair, size_t begin, size_t end) {
    std::array<CopyQueue::Ticket, 2> tickets{};
    auto fetch = [&](size_t at, size_t slot) {
      if (at < end)
        tickets[slot] = copies.start(
            buffer, pair.buffer, {offset + at, slot * chunkBytes, std::min(chunkBytes, end - at)});
    };
    fetch(begin, 0);
    for (size_t at = begin, slot = 0; at < end; at += chunkBytes, slot ^= 1) {
      fetch(at + chunkBytes, slot ^ 1);
      copies.wait(tickets[slot]);
      pair.read(slot * chunkBytes, data + at, std::min(chunkBytes, end - at));
    }
  });
}

} // namespace iron::rt
