#include "iron/Analysis/Layouts.h"
#include "iron/Analysis/Memory.h"
#include "iron/Dialect/Emitter.h"
#include "iron/Transforms/Passes.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_PREFETCHPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

/// Collects the ops of `loop` that `op` needs, and then `op`, unless they need more than the
/// induction variable and what the loop leaves alone.
bool collectAddressing(Operation *op, scf::ForOp loop, SetVector<Operation *> &ops,
                       int depthLeft = 64) {
  for (Value operand : op->getOperands()) {
    if (operand == loop.getInductionVar() || loop.isDefinedOutsideOfLoop(operand))
      continue;
    Operation *source = operand.getDefiningOp();
    // A view made for a trip that never runs may lie outside its tensor.
    if (depthLeft == 0 || !source || isa<ViewOp>(source) || source->getNumRegions() != 0 ||
        !isMemoryEffectFree(source))
      return false;
    if (!ops.contains(source) && !collectAddressing(source, loop, ops, depthLeft - 1))
      return false;
  }
  ops.insert(op);
  return true;
}

/// The last write to a stage that `load` feeds, or null if it feeds anything else.
Operation *lastStageWrite(LoadOp load) {
  Operation *last = nullptr;
  SetVector<Operation *> users(load->user_begin(), load->user_end());
  for (size_t next = 0; next < users.size(); ++next) {
    Operation *user = users[next];
    if (user->getBlock() != load->getBlock())
      return nullptr;
    if (isa<StageWriteOp>(user))
      last = last && user->isBeforeInBlock(last) ? last : user;
    else if (isElementwise(user) ||
             isa<TransposeOp, BroadcastOp, ExpandDimsOp, SqueezeOp, ReshapeOp, ConvertLayoutOp>(
                 user))
      users.insert(user->user_begin(), user->user_end());
    else
      return nullptr;
  }
  return last;
}

struct Prefetched {
  LoadOp load;
  SetVector<Operation *> addressing;
  /// The next trip's load goes before this.
  Operation *place;

  Value loadAt(OpBuilder &builder, Value inductionVar, Value trip) const {
    IRMapping mapping;
    mapping.map(inductionVar, trip);
    for (Operation *op : addressing)
      builder.clone(*op, mapping);
    return mapping.lookup(load->getResult(0));
  }
};

/// The end of the run of stage writes that `write` is in. A load issued there has the registers
/// of the tile before it, and all the work on those stages to hide behind.
Operation *endOfWrites(Operation *write) {
  Operation *end = write;
  for (Operation *op = write; isa<StageOp, StageWriteOp>(op) || isMemoryEffectFree(op);
       op = op->getNextNode()) {
    if (op->hasTrait<OpTrait::IsTerminator>())
      break;
    if (isa<StageWriteOp>(op))
      end = op;
  }
  return end->getNextNode();
}

void prefetch(scf::ForOp loop, const DenseSet<StringAttr> &written, bool everyTile) {
  SmallVector<Prefetched> loads;
  for (LoadOp load : loop.getOps<LoadOp>()) {
    Operation *write = lastStageWrite(load);
    Prefetched candidate{load, {}, write ? endOfWrites(write) : load->getNextNode()};
    if ((write || (everyTile && isTile(load.getType()))) &&
        !written.contains(memoryNameOf(load.getTensor())) &&
        collectAddressing(load, loop, candidate.addressing))
      loads.push_back(std::move(candidate));
  }
  if (loads.empty())
    return;

  SmallVector<Value> firsts, nexts;
  Value trip = loop.getInductionVar();
  for (const Prefetched &prefetched : loads) {
    Emitter before(loop), inside(prefetched.place);
    firsts.push_back(prefetched.loadAt(before, trip, loop.getLowerBound()));
    nexts.push_back(prefetched.loadAt(inside, trip, inside(trip) + loop.getStep()));
  }
  IRRewriter rewriter(loop.getContext());
  auto carry = [&](OpBuilder &, Location, ArrayRef<BlockArgument> tiles) {
    for (auto [prefetched, tile] : llvm::zip(loads, tiles))
      prefetched.load.replaceAllUsesWith(tile);
    return nexts;
  };
  // It fails only for ops that cannot carry values.
  (void)loop.replaceWithAdditionalYields(rewriter, firsts, false, carry);
  for (Prefetched &prefetched : loads)
    prefetched.load.erase();
}

struct PrefetchPass : impl::PrefetchPassBase<PrefetchPass> {
  void runOnOperation() override {
    if (getOperation().getThreads() || getOperation().getChoice("prefetch") == 0)
      return;
    DenseSet<StringAttr> written = writtenMemories(getOperation());
    SmallVector<scf::ForOp> loops;
    getOperation().walk([&](scf::ForOp loop) { loops.push_back(loop); });
    for (scf::ForOp loop : loops)
      prefetch(loop, written, getOperation().getChoice("prefetch") == 2);
  }
};

} // namespace
} // namespace iron
