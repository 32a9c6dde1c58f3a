// Each value has a level: the widest group of threads that is sure to agree on it. Levels only ever
// narrow, so the kernel is walked until none changes. A value that a loop or branch assigns is no
// more uniform than the condition that steers it.

#include "iron/Analysis/ControlFlow.h"
#include "iron/Transforms/Passes.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_CHECKUNIFORMITYPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

enum class Level : uint8_t { Workgroup, Simd, Thread };

/// The values that decide whether, and how often, the regions of `op` run.
SmallVector<Value> conditionsOf(Operation *op) {
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return {loop.getLowerBound(), loop.getUpperBound(), loop.getStep()};
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return {loop.getConditionOp().getCondition()};
  if (auto choice = dyn_cast<scf::IfOp>(op))
    return {choice.getCondition()};
  return {};
}

class Uniformity {
public:
  explicit Uniformity(KernelOp kernel) {
    while (std::exchange(changed, false))
      kernel.walk<WalkOrder::PreOrder>([&](Operation *op) { visit(op); });
  }

  Level of(ValueRange values) const {
    Level level = Level::Workgroup;
    for (Value value : values)
      level = std::max(level, levels.lookup(value));
    return level;
  }

private:
  void narrow(ValueRange values, Level level) {
    for (Value value : values) {
      if (levels.lookup(value) < level) {
        levels[value] = level;
        changed = true;
      }
    }
  }

  Level ofResults(Operation *op) const {
    if (isa<ThreadIdOp, SimdLaneOp, SimdScanOp, AtomicOp, UpdateOp>(op))
      return Level::Thread;
    if (isa<SimdIdOp, SubgroupIdOp>(op))
      return Level::Simd;
    if (isa<WorkgroupReduceOp>(op))
      return Level::Workgroup;
    Level operands = of(op->getOperands());
    auto shuffle = dyn_cast<SimdShuffleOp>(op);
    if (isa<SimdReduceOp>(op) ||
        (shuffle && !shuffle.getIsXor() && of(shuffle.getLane()) != Level::Thread))
      return std::min(operands, Level::Simd);
    return operands;
  }

  /// A private array is as uniform as all that is written to it.
  void visitWrite(WriteOp write) {
    if (write.getArray().getType().getSpace() != Space::Private)
      return;
    narrow(write.getArray(), of(write->getOperands()));
    for (Operation *parent = write->getParentOp(); parent; parent = parent->getParentOp())
      narrow(write.getArray(), of(conditionsOf(parent)));
  }

  void visit(Operation *op) {
    if (auto write = dyn_cast<WriteOp>(op))
      return visitWrite(write);
    if (op->getNumRegions() == 0)
      return narrow(op->getResults(), ofResults(op));
    Level control = of(conditionsOf(op));
    if (auto loop = dyn_cast<scf::ForOp>(op))
      narrow(loop.getInductionVar(), control);
    for (const Variable &variable : variablesOf(op))
      for (OpOperand *source : variable.sources)
        narrow(variable.values, std::max(control, of(source->get())));
  }

  DenseMap<Value, Level> levels;
  bool changed = true;
};

bool isSimdCollective(Operation *op) { return isa<SimdReduceOp, SimdScanOp, SimdShuffleOp>(op); }

LogicalResult check(Operation *op, KernelOp kernel, const Uniformity &uniformity) {

  if (!isa<BarrierOp, WorkgroupReduceOp>(op) && !isSimdCollective(op))
    return success();

  bool needsAll = !isSimdCollective(op) || kernel.getSimd();
  for (Operation *parent = op->getParentOp(); parent != kernel; parent = parent->getParentOp()) {
    if (uniformity.of(conditionsOf(parent)) <= (needsAll ? Level::Workgroup : Level::Simd))
      continue;
    InFlightDiagnostic error = op->emitError("every thread of the ")
                               << (needsAll ? "workgroup" : "SIMD group") << " must reach this "
                               << (isa<BarrierOp>(op) ? "barrier" : "call")
                               << ", but it is under divergent control flow";
    error.attachNote(parent->getLoc())
        << "this " << (isa<scf::IfOp>(parent) ? "condition" : "loop's trip count")
        << " can differ between threads";
    return error;
  }
  return success();
}

struct CheckUniformityPass : impl::CheckUniformityPassBase<CheckUniformityPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    Uniformity uniformity(kernel);
    if (kernel.walk([&](Operation *op) -> WalkResult { return check(op, kernel, uniformity); })
            .wasInterrupted())
      signalPassFailure();
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace iron
