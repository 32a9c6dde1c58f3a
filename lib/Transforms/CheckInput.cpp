#include "iron/Analysis/Bounds/Notes.h"
#include "iron/Transforms/Passes.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_CHECKINPUTPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

constexpr int kMaxNesting = 128;

bool isCompilersOwn(Operation *op) {
  if (auto array = dyn_cast<AllocOp>(op))
    return array.getApart();
  return isa<WorkgroupIdOp, ArgumentOp, BufferOp, ViewOp, PartialReduceOp, ConvertLayoutOp, StageOp,
             StageWriteOp, StageReadOp, SubgroupIdOp, ShuffleOp, FragmentLoadOp, FragmentStoreOp,
             FragmentSplatOp, FragmentLengthOp, FragmentGetOp, FragmentSetOp, FragmentPlacesOp,
             FragmentReduceOp, FragmentConvertOp, FragmentDotOp, UnpackHalfOp, RoutineOp>(op);
}

bool isKnown(Operation *op) {
  if (auto extract = dyn_cast<vector::ExtractOp>(op))
    return !extract.hasDynamicPosition() && extract.getStaticPosition().size() == 1 &&
           extract.getStaticPosition()[0] >= 0;
  return isa<IronDialect, arith::ArithDialect, math::MathDialect>(op->getDialect()) ||
         isa<scf::ForOp, scf::WhileOp, scf::IfOp, scf::YieldOp, scf::ConditionOp,
             vector::FromElementsOp>(op) ||
         bounds::readNote(op);
}

bool isThreadLevel(Operation *op) {
  return isa<WorkgroupReduceOp, SimdReduceOp, SimdScanOp, SimdShuffleOp, BarrierOp, ThreadIdOp,
             SimdSizeOp, SimdLaneOp, SimdIdOp, AllocOp>(op);
}

bool isKnown(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return vector.getRank() == 1 && !vector.isScalable() && isScalar(vector.getElementType()) &&
           bytesOf(vector) <= kMaxAccessBytes;
  if (auto array = dyn_cast<ArrayType>(type))
    return isScalar(array.getElementType());
  return isScalar(type) || isTile(type) || isa<ViewType>(type);
}

LogicalResult checkOp(Operation *op, KernelOp kernel) {
  if (isCompilersOwn(op))
    return op->emitOpError("belongs to the compiler, and cannot be in its input");
  if (!isKnown(op))
    return op->emitOpError("is not an op that Iron compiles");
  if (isThreadLevel(op) && !kernel.getThreads())
    return op->emitError("only a kernel with 'threads' can do this");
  if (auto loop = dyn_cast<scf::ForOp>(op); loop && !loop.getStep().getType().isInteger(32))
    return op->emitOpError("must count in i32");
  if (auto cast = dyn_cast<arith::TruncFOp>(op);
      cast && cast.getRoundingmode() &&
      cast.getRoundingmode() != arith::RoundingMode::to_nearest_even)
    return op->emitOpError("can round only to nearest even");
  for (Type type : op->getResultTypes()) {
    if (!isKnown(type))
      return op->emitOpError("gives ") << type << ", which is not a type that Iron compiles";
    if (isa<ViewType, ArrayType>(type) && !isa<SubviewOp, AllocOp>(op))
      return op->emitError("a tensor or an array cannot pass through a loop or a choice");
  }
  for (Region &region : op->getRegions())
    for (Type type : region.getArgumentTypes())
      if (isa<ViewType, ArrayType>(type))
        return op->emitError("a tensor or an array cannot pass through a loop or a choice");
  return success();
}

LogicalResult checkRegions(Operation *parent, KernelOp kernel, int depth) {
  if (depth > kMaxNesting && parent->getNumRegions() != 0)
    return parent->emitError("loops and branches nest past the limit of ") << kMaxNesting;
  for (Region &region : parent->getRegions())
    for (Operation &op : region.getOps())
      if (failed(checkOp(&op, kernel)) || failed(checkRegions(&op, kernel, depth + 1)))
        return failure();
  return success();
}

struct CheckInputPass : impl::CheckInputPassBase<CheckInputPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    if (kernel.getLaunch()) {
      kernel.emitOpError("has a 'launch', which is the compiler's to write");
      return signalPassFailure();
    }
    if (failed(checkRegions(kernel, kernel, 0)))
      signalPassFailure();
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace iron
