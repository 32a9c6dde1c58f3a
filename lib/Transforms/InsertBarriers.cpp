// Walks the kernel with the set of accesses made since the last barrier, and adds a barrier before
// any access that conflicts with one of them. A loop's body is walked a second time, to meet the
// accesses that its own end leaves behind.

#include "iron/Analysis/Memory.h"
#include "iron/Transforms/Passes.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_INSERTBARRIERSPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

struct Access {
  /// A tensor's name, or null for the arena.
  StringAttr buffer;
  int64_t begin, end;
  bool writes;

  bool conflictsWith(const Access &other) const {
    return (writes || other.writes) && buffer == other.buffer && begin < other.end &&
           other.begin < end;
  }
  bool operator==(const Access &) const = default;
};

using Accesses = SmallVector<Access>;

void merge(Accesses &into, const Accesses &from) {
  for (const Access &access : from)
    if (!llvm::is_contained(into, access))
      into.push_back(access);
}

Accesses accessesOf(Operation *op) {
  Accesses accesses;
  auto withEffects = dyn_cast<MemoryEffectOpInterface>(op);
  if (!withEffects)
    return accesses;
  for (Value operand : op->getOperands()) {
    bool writes = withEffects.getEffectOnValue<MemoryEffects::Write>(operand).has_value();
    if (!writes && !withEffects.getEffectOnValue<MemoryEffects::Read>(operand))
      continue;
    if (auto stage = operand.getDefiningOp<StageOp>()) {
      int64_t begin = stage.getOffsetAttr().getInt();
      accesses.push_back({nullptr, begin, begin + sharedBytesOf(stage.getType()), writes});
    } else if (StringAttr name = bufferNameOf(operand)) {
      accesses.push_back({name, 0, 1, writes});
    }
  }
  return accesses;
}

void passBarrier(BarrierOp barrier, Accesses &pending) {
  llvm::erase_if(pending, [&](const Access &a) { return barrier.getGlobal() || !a.buffer; });
}

/// A barrier goes before the loads that precede `op`, so that the threads which arrive first do
/// not wait on others that are still issuing them.
Operation *barrierPlace(Operation *op, bool global) {
  if (global)
    return op;
  while (op->getPrevNode() && (isa<LoadOp>(op->getPrevNode()) || isPure(op->getPrevNode())))
    op = op->getPrevNode();
  return op;
}

void visit(Region &region, Accesses &pending);

void visit(Operation *op, Accesses &pending) {
  if (auto barrier = dyn_cast<BarrierOp>(op))
    return passBarrier(barrier, pending);
  if (auto choice = dyn_cast<scf::IfOp>(op)) {
    Accesses otherwise = pending;
    visit(choice.getThenRegion(), pending);
    visit(choice.getElseRegion(), otherwise);
    return merge(pending, otherwise);
  }
  if (op->getNumRegions() != 0) {
    for (size_t known = SIZE_MAX; known != pending.size();) {
      known = pending.size();
      Accesses inside = pending;
      for (Region &region : op->getRegions()) {
        visit(region, inside);
        merge(pending, inside);
      }
    }
    return;
  }

  Accesses accesses = accessesOf(op);
  bool shared = false, global = false;
  for (const Access &access : accesses)
    if (llvm::any_of(pending, [&](const Access &other) { return access.conflictsWith(other); }))
      (access.buffer ? global : shared) = true;
  if (shared || global)
    passBarrier(OpBuilder(barrierPlace(op, global)).create<BarrierOp>(op->getLoc(), global),
                pending);
  merge(pending, accesses);
}

void visit(Region &region, Accesses &pending) {
  for (Operation &op : region.getOps())
    visit(&op, pending);
}

struct InsertBarriersPass : impl::InsertBarriersPassBase<InsertBarriersPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    // At the thread level, ordering is the author's business.
    if (kernel.getThreads())
      return;
    if (failed(requirePlan(kernel)))
      return signalPassFailure();
    Accesses pending;
    visit(kernel.getBodyRegion(), pending);
  }
};

} // namespace
} // namespace iron
