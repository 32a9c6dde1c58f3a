// Walks the kernel with the set of accesses made since the last barrier, and adds a barrier before
// any access that conflicts with one of them. A loop's body is walked a second time, to meet the
// accesses that its own end leaves behind.

#include "iron/Analysis/ControlFlow.h"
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
  /// Accesses of one kind, if they have one, need no order among themselves.
  const void *kind = nullptr;

  bool conflictsWith(const Access &other) const {
    return (!kind || kind != other.kind) && (writes || other.writes) && buffer == other.buffer &&
           begin < other.end && other.begin < end;
  }
  bool operator==(const Access &) const = default;
};

using Accesses = SmallVector<Access>;

void merge(Accesses &into, const Accesses &from) {
  for (const Access &access : from)
    if (!llvm::is_contained(into, access))
      into.push_back(access);
}

/// Whether every iteration of `loop` moves a store's window clear of where the others put it.
bool advancesPast(StoreOp store, scf::ForOp loop, Operation *outermost) {
  auto isFixed = [&](Value v) { return !outermost->isAncestor(v.getParentBlock()->getParentOp()); };
  std::optional<int64_t> step = getConstantIntValue(loop.getStep());
  auto tile = dyn_cast<RankedTensorType>(store.getValue().getType());
  if (!step || !isFixed(store.getTensor()) || !isFixed(loop.getLowerBound()))
    return false;
  return llvm::any_of(llvm::enumerate(store.getOffsets()), [&](auto axis) {
    Value offset = axis.value();
    if (auto sum = offset.getDefiningOp<arith::AddIOp>())
      offset = isFixed(sum.getLhs()) ? sum.getRhs() : isFixed(sum.getRhs()) ? sum.getLhs() : offset;
    return offset == loop.getInductionVar() && *step >= (tile ? tile.getDimSize(axis.index()) : 1);
  });
}

const void *kindOf(Operation *op) {
  if (auto update = dyn_cast<UpdateOp>(op); update && update.getKind() != Combine::Exchange)
    return update.getOld() ? nullptr : update.getKindAttr().getAsOpaquePointer();
  auto store = dyn_cast<StoreOp>(op);
  SmallVector<Operation *> loops;
  for (Operation *loop = enclosingLoop(op); loop; loop = enclosingLoop(loop))
    loops.push_back(loop);
  auto keepsApart = [&](Operation *loop) {
    return isa<scf::ForOp>(loop) && advancesPast(store, cast<scf::ForOp>(loop), loops.back());
  };
  return store && llvm::all_of(loops, keepsApart) ? op : nullptr;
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
    } else if (StringAttr name = memoryNameOf(operand)) {
      accesses.push_back({name, 0, 1, writes, kindOf(op)});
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
  while (op->getPrevNode() &&
         (isa<LoadOp, GatherOp>(op->getPrevNode()) || isPure(op->getPrevNode())))
    op = op->getPrevNode();
  return op;
}

/// A loop's first iteration may conflict with what came before it. One barrier there saves one in
/// each.
void settleBefore(Operation *loop, Accesses &pending) {
  WalkResult found = loop->walk([&](StageWriteOp write) -> WalkResult {
    Access access = accessesOf(write).front();
    return failure(llvm::any_of(pending, [&](auto &other) { return access.conflictsWith(other); }));
  });
  if (found.wasInterrupted())
    passBarrier(OpBuilder(barrierPlace(loop, false)).create<BarrierOp>(loop->getLoc(), false),
                pending);
}

struct BarrierPlacer {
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
      settleBefore(op, pending);
      // Starting from what an earlier walk found keeps nested loops from taking exponential time.
      merge(pending, leftBy[op]);
      for (size_t known = SIZE_MAX; known != pending.size();) {
        known = pending.size();
        Accesses inside = pending;
        for (Region &region : op->getRegions()) {
          visit(region, inside);
          merge(pending, inside);
        }
      }
      leftBy[op] = pending;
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

  DenseMap<Operation *, Accesses> leftBy;
};

struct InsertBarriersPass : impl::InsertBarriersPassBase<InsertBarriersPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    // At the thread level, ordering is the author's business.
    if (kernel.getThreads())
      return;
    if (failed(requirePlan(kernel)))
      return signalPassFailure();
    Accesses pending;
    BarrierPlacer().visit(kernel.getBodyRegion(), pending);
  }
};

} // namespace
} // namespace iron
