// Iron's passes. Passes.td describes them.

#ifndef IRON_TRANSFORMS_PASSES_H
#define IRON_TRANSFORMS_PASSES_H

#include "iron/Dialect/Dialect.h"
#include "mlir/Pass/Pass.h"

namespace iron {

#define GEN_PASS_DECL
#include "iron/Transforms/Passes.h.inc"

// What a pass needs of those before it. Each reports what is missing.

/// Null if the kernel has no target.
TargetAttr requireTarget(KernelOp kernel);
/// Every tile has a layout that suits its shape.
mlir::LogicalResult requireLayouts(KernelOp kernel);
/// Every stage and shared array has its place in the arena.
mlir::LogicalResult requirePlan(KernelOp kernel);

} // namespace iron

#endif
