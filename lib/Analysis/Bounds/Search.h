// One walk of a kernel, which bounds each i32 and finds the uses at which it may not fit.

#ifndef IRON_ANALYSIS_BOUNDS_SEARCH_H
#define IRON_ANALYSIS_BOUNDS_SEARCH_H

#include "DeviceUses.h"
#include "iron/Analysis/Bounds/Checks.h"
#include "iron/Analysis/Bounds/Notes.h"

namespace iron::bounds {

struct Findings {
  /// In the kernel's order. One may imply another.
  std::vector<Check> checks;
  /// The first power of a dimension that has no bound.
  mlir::Operation *unboundedPower = nullptr;
};

Findings search(KernelOp kernel, const Notes &notes, const DeviceUses &uses);

/// The message of a check. It shows `value` if that is short.
std::string overflowMessage(const Term *value = nullptr);

} // namespace iron::bounds

#endif
