#include "iron/Analysis/Layouts.h"
#include "iron/Analysis/Memory.h"
#include "iron/Transforms/Passes.h"

using namespace mlir;

namespace iron {
namespace {

bool hasLayout(Type type) {
  auto tile = dyn_cast<RankedTensorType>(type);
  return !tile || (layoutOf(tile) && layoutOf(tile).getRank() == tile.getRank());
}

LogicalResult requireOfEachOp(KernelOp kernel, function_ref<bool(Operation *)> holds,
                              StringRef otherwise) {
  WalkResult walk = kernel.walk([&](Operation *op) -> WalkResult {
    return holds(op) ? success() : op->emitOpError(otherwise);
  });
  return failure(walk.wasInterrupted());
}

} // namespace

TargetAttr requireTarget(KernelOp kernel) {
  if (!kernel.getTarget())
    kernel.emitOpError("needs a target");
  return kernel.getTargetAttr();
}

LogicalResult requireLayouts(KernelOp kernel) {
  if (!kernel.getWorkgroupSize())
    return kernel.emitOpError("needs a workgroup size; run iron-assign-layouts first");
  return requireOfEachOp(
      kernel, [](Operation *op) { return llvm::all_of(op->getResultTypes(), hasLayout); },
      "gives a tile without a layout of its rank; run iron-assign-layouts first");
}

LogicalResult requirePlan(KernelOp kernel) {
  auto isPlaced = [](Operation *op) { return reservedBytesOf(op) == 0 || op->getAttr("offset"); };
  return requireOfEachOp(kernel, isPlaced, "has no offset; run iron-plan-shared first");
}

} // namespace iron
