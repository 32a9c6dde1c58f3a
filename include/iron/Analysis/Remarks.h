// What the compiler decided, in words for a kernel's author.

#ifndef IRON_ANALYSIS_REMARKS_H
#define IRON_ANALYSIS_REMARKS_H

#include "iron/Dialect/Dialect.h"

namespace iron {

struct Remark {
  mlir::Location location;
  /// dot, shared, barrier, layout or access.
  std::string kind;
  std::string text;
};

/// For a kernel that has its barriers. `device` is the target before a tier took anything from it.
std::vector<Remark> remarksOnPlan(KernelOp kernel, TargetAttr device);

/// For a kernel that has been dealt to threads.
std::vector<Remark> remarksOnAccesses(KernelOp kernel);

} // namespace iron

#endif
