#include "device/memory/Storage.h"
#include "device/memory/CopyQueue.h"

#include <cstring>

namespace iron::rt {

void Storage::writeZeros(CopyQueue &copies) {
  settleZeros([&] {
    if (memory.mapped)
      std::memset(memory.mapped, 0, owedZeros);
    else
      copies.wait(copies.startZeroing(memory.buffer));
  });
}

} // namespace iron::rt
