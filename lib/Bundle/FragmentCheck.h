// The kernel with which the runtime tests a driver's fragments before it trusts them.

#ifndef IRON_LIB_BUNDLE_FRAGMENTCHECK_H
#define IRON_LIB_BUNDLE_FRAGMENTCHECK_H

#include "iron/Dialect/Dialect.h"

namespace iron {

/// A module with one kernel, y = x * transpose(w), whose target has only `shape` and otherwise the
/// least that any device with that shape has.
mlir::OwningOpRef<mlir::ModuleOp> makeFragmentCheck(FragmentShapeAttr shape, int64_t subgroupSize);

} // namespace iron

#endif
