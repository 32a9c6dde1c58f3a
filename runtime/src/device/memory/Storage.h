// A buffer's memory. Work in flight shares it, so that releasing a buffer need not wait.

#ifndef IRON_RUNTIME_DEVICE_MEMORY_STORAGE_H
#define IRON_RUNTIME_DEVICE_MEMORY_STORAGE_H

#include "device/memory/Memory.h"

namespace iron::rt {

class CopyQueue;

struct Storage {
  template <typename... Arguments>
  explicit Storage(Arguments &&...arguments) : memory(std::forward<Arguments>(arguments)...) {}

  /// If zeros are owed, calls `pay`, which must write them or something else over all of it.
  template <typename Pay>
  void settleZeros(Pay pay) {
    if (!owedZeros)
      return;
    std::lock_guard lock(mutex);
    if (owedZeros)
      pay();
    owedZeros = 0;
  }
  /// Writes the zeros that are owed, and waits for them.
  void writeZeros(CopyQueue &copies);

  Memory memory;
  /// The stream's ticket for the latest launch that uses it. The stream's mutex guards it.
  uint64_t lastUse = 0;
  /// The copy queue's ticket for the latest copy that was started and not waited for.
  std::atomic<uint64_t> lastCopy = 0;
  /// The size of a new buffer until its first use. Its zeros are written only then, since an upload
  /// of all of it needs none.
  std::atomic<uint64_t> owedZeros = 0;

private:
  std::mutex mutex;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_MEMORY_STORAGE_H
