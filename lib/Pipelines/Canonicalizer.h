#ifndef IRON_LIB_PIPELINES_CANONICALIZER_H
#define IRON_LIB_PIPELINES_CANONICALIZER_H

#include "mlir/Pass/Pass.h"

namespace iron {

/// MLIR's canonicaliser, without the patterns that change what a kernel computes.
std::unique_ptr<mlir::Pass> createCarefulCanonicalizerPass();

} // namespace iron

#endif
