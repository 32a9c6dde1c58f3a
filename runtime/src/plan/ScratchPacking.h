// Places an op's scratch in one buffer, so that what is never live together shares bytes.

#ifndef IRON_RUNTIME_PLAN_SCRATCHPACKING_H
#define IRON_RUNTIME_PLAN_SCRATCHPACKING_H

#include "iron/Manifest/Manifest.h"

#include <span>

namespace iron::rt {

struct ScratchBlock {
  int64_t bytes = 0;
  LiveRange live;
  int64_t offset = 0;
};

/// Sets each offset, and returns the bytes that the blocks take. Their sum must fit in 64 bits.
int64_t packScratch(std::span<ScratchBlock> blocks);

} // namespace iron::rt

#endif // IRON_RUNTIME_PLAN_SCRATCHPACKING_H
