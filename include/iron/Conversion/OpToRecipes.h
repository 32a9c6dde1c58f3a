// From an `iron.op` to the manifest's recipes.

#ifndef IRON_CONVERSION_OPTORECIPES_H
#define IRON_CONVERSION_OPTORECIPES_H

#include "iron/Dialect/HostOps.h"
#include "iron/Manifest/Manifest.h"

namespace iron {

/// Runs the op's passes on a copy, and gives a variant for each path, with its rules, checks,
/// aliases and recipe. The settings are the caller's to add. Fails with a diagnostic.
mlir::FailureOr<std::vector<rt::Variant>> compileOp(HostOp op);

} // namespace iron

#endif
