// What one thread does in a planned kernel, by the units of a core that it occupies.

#ifndef IRON_LIB_MODEL_WORK_H
#define IRON_LIB_MODEL_WORK_H

#include "Count.h"
#include "iron/Dialect/Dialect.h"

#include <cmath>

namespace iron {

/// The work of a stretch of code with no loop in it.
struct Work {
  /// Instructions.
  double floats = 0, integers = 0, conversions = 0, specials = 0, shuffles = 0;
  double globalAccesses = 0, sharedAccesses = 0;
  /// Those of one element, each with its own address and test of bounds.
  double singleAccesses = 0;
  /// Multiply-adds on fragments, in terms of f16 ones.
  double matrix = 0;
  /// Bytes through shared memory, and through the core's cache, with those wasted by long strides.
  double sharedBytes = 0, cachedBytes = 0;
  /// Bytes of tensors.
  double loadedBytes = 0, storedBytes = 0;
  double barriers = 0;
  /// How many times it waits for loads that it has just issued.
  double waits = 0;
  /// How many iterations early its other loads were issued; 0 if it has none.
  double loadDistance = 0;
  /// Of a row of its largest load.
  double rowBytes = HUGE_VAL;
  double largestLoadBytes = 0;
  /// Whether some threads have more rows of a load than others, and the rest must be masked.
  bool loadsUnevenly = false;
  /// Their barriers are for a small operand, and wait for none of the other's loads.
  bool hasPackedDots = false;
};

struct Stretch {
  /// How often it runs.
  Count count;
  Work work;
};

/// The first is what runs once.
std::vector<Stretch> stretchesOf(KernelOp kernel, int64_t width);

} // namespace iron

#endif
