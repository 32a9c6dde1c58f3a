// The order of the passes.

#ifndef IRON_PIPELINES_PIPELINES_H
#define IRON_PIPELINES_PIPELINES_H

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Pass/PassManager.h"

namespace iron {

void registerDialects(mlir::DialectRegistry &registry);

/// Makes every pass and pipeline known by name, for `iron-opt`.
void registerPassesAndPipelines();

// The three stages of a compile, each on a module of kernels that have targets.

/// `iron-simplify`: specialises and tidies a kernel. A failure is the author's to mend.
void addSimplifyPasses(mlir::OpPassManager &module, bool aligned);

/// `iron-plan`: settles threads, layouts and shared memory. It is cheap, and a failure means that
/// the kernel does not fit the target.
void addPlanPasses(mlir::OpPassManager &module);

/// `iron-lower`: goes on to the spirv dialect.
void addLowerPasses(mlir::OpPassManager &module);

} // namespace iron

#endif
