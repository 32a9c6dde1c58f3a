// The 32-bit values that a thread of a planned kernel holds at once.

#ifndef IRON_LIB_MODEL_REGISTERS_H
#define IRON_LIB_MODEL_REGISTERS_H

#include "iron/Dialect/Dialect.h"

namespace iron {

/// At the point of the kernel where their sum is greatest.
struct LiveValues {
  int64_t tiles = 0;
  /// Those that a dot has read from shared memory for one step.
  int64_t operands = 0;
  /// The accesses in the enclosing loop, each of whose offsets a driver may keep.
  int64_t addresses = 0;

  int64_t sum() const { return tiles + operands + addresses; }
};

LiveValues mostLiveValues(KernelOp kernel, bool isEager);

} // namespace iron

#endif
