// The order of the passes.

#ifndef IRON_PIPELINES_PIPELINES_H
#define IRON_PIPELINES_PIPELINES_H

#include "mlir/IR/DialectRegistry.h"

namespace iron {

void registerDialects(mlir::DialectRegistry &registry);

/// Makes every pass and pipeline known by name, for `iron-opt`.
void registerPassesAndPipelines();

} // namespace iron

#endif
