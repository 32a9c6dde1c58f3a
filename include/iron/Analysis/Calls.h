// Ops' calls, against the entries that they name.

#ifndef IRON_ANALYSIS_CALLS_H
#define IRON_ANALYSIS_CALLS_H

#include "iron/Dialect/HostOps.h"

namespace iron {

/// Checks that an instance of each `iron.call`'s callee takes its arguments, and that ops neither
/// recurse nor nest too deep. It needs only one tuning candidate of each callee's instances.
mlir::LogicalResult verifyCalls(mlir::ModuleOp module);

} // namespace iron

#endif
