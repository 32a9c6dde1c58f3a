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

/// How many trips of `loop` in a row give `offset` the same value, if it is a shifted counter.
int64_t tripsAlike(Value offset, scf::ForOp loop) {
  int64_t span = 1;
  while (auto shift = offset.getDefiningOp<arith::ShRSIOp>()) {
    span <<= std::clamp<int64_t>(getConstantIntValue(shift.getRhs()).value_or(0), 0, 16);
    offset = shift.getLhs();
    if (span >= INT32_MAX)
      return 1;
  }
  int64_t step = getConstantIntValue(loop.getStep()).value_or(INT32_MAX);
  return offset == loop.getInductionVar() && step > 0 ? std::max<int64_t>(span / step, 1) : 1;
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

/// A tile that serves several trips, as a word of scales does, is loaded only for the first of
/// them.
void skipRepeats(LoadOp next, const Prefetched &prefetched, scf::ForOp loop, Value &newest,
                 Value held) {
  Emitter emit(next);
  Num moves = emit.truth(false);
  for (auto [offset, earlier] :
       llvm::zip(next.getOffsets(), LoadOp(prefetched.load).getOffsets())) {
    if (loop.isDefinedOutsideOfLoop(earlier))
      continue;
    if (tripsAlike(earlier, loop) == 1)
      return;
    moves = moves | emit(offset).differs(earlier);
  }
  newest = emit.guarded(moves, [&] { return emit.clone(*next)->getResult(0); }, held);
  next.erase();
}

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

/// Loads queue with the dot's reads of shared memory, and would hold up its first steps. This cuts
/// the dot between steps, and gives each load a gap of its own, from the `firstGap`th.
void stagger(MutableArrayRef<Prefetched> loads, int64_t firstGap) {
  DenseMap<Operation *, std::pair<DotOp, int64_t>> cuts;
  for (Prefetched &prefetched : loads) {
    Operation *next = prefetched.place;
    while (!isa<DotOp>(next) && isPure(next) && next->getNextNode())
      next = next->getNextNode();
    auto [known, isFirst] = cuts.try_emplace(prefetched.place, dyn_cast<DotOp>(next), firstGap);
    auto &[dot, gap] = known->second;
    FragmentLayoutAttr layout = dot ? fragmentsOf(dot) : nullptr;
    if (!layout)
      continue;
    auto [first, end] = dot.getSummedRange();
    int64_t step = layout.getShape().getK(), cut = std::min(gap++ * step, end - step);
    if (cut > first) {
      OpBuilder builder(dot);
      auto head = cast<DotOp>(builder.clone(*dot));
      head.setPart(ArrayRef{first, cut});
      dot.setPart(ArrayRef{cut, end});
      dot.getAccMutable().assign(head);
      for (Prefetched &earlier : loads.take_front(&prefetched - loads.data()))
        if (earlier.place == dot)
          earlier.place = head;
    }
    prefetched.place = dot;
  }
}

/// Puts a loop of two trips at a time before `loop`, which is left with the odd one. Tiles that
/// swap places on each trip then stay in their registers, where a copy would wait for their loads.
void runInPairs(scf::ForOp loop) {
  Emitter emit(loop);
  Num first = emit(loop.getLowerBound()), end = emit(loop.getUpperBound()),
      step = emit(loop.getStep());
  Num beforeLast = (end - first - 1) / step;
  Num last = (beforeLast * step + first).where(first < end, first);
  auto pairs = emit.create<scf::ForOp>(first, last, step * 2, loop.getInitArgs());
  loop.setLowerBound(last.where((beforeLast & 1).equals(0), end));
  loop.getInitArgsMutable().assign(pairs.getResults());

  emit.setInsertionPointToEnd(pairs.getBody());
  SmallVector<Value> carried(pairs.getRegionIterArgs());
  for (int64_t half : {0, 1}) {
    IRMapping mapping;
    mapping.map(loop.getInductionVar(), Value(step * half + pairs.getInductionVar()));
    mapping.map(loop.getRegionIterArgs(), carried);
    for (Operation &op : loop.getBody()->without_terminator())
      emit.clone(op, mapping);
    carried = llvm::map_to_vector(loop.getYieldedValues(),
                                  [&](Value v) { return mapping.lookupOrDefault(v); });
  }
  emit.create<scf::YieldOp>(carried);
}

/// Where a loop writes its stages in several runs, this issues each run's loads after the run
/// before, so that they share registers. Only the first run's are then a trip ahead, and stay in
/// `loads`.
void relay(SmallVector<Prefetched> &loads, scf::ForOp loop) {
  llvm::stable_sort(loads, [](auto &a, auto &b) { return a.place->isBeforeInBlock(b.place); });
  Operation *first = loads.front().place, *previous = first, *current = first;
  // A load may itself be a place, so none is erased until all have moved.
  SmallVector<LoadOp> moved;
  for (Prefetched &prefetched : loads) {
    if (prefetched.place != current)
      previous = std::exchange(current, prefetched.place);
    if (current == first || prefetched.load->isBeforeInBlock(previous))
      continue;
    OpBuilder builder(previous);
    Value trip = loop.getInductionVar();
    prefetched.load.replaceAllUsesWith(prefetched.loadAt(builder, trip, trip));
    moved.push_back(std::exchange(prefetched.load, nullptr));
  }
  for (LoadOp load : moved)
    load.erase();
  llvm::erase_if(loads, [](const Prefetched &prefetched) { return !prefetched.load; });
  for (Prefetched &prefetched : loads)
    prefetched.place = current;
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

  if (loop->getParentOfType<KernelOp>().getChoice("relay") == 1 && !everyTile)
    relay(loads, loop);
  if (int64_t choice = loop->getParentOfType<KernelOp>().getChoice("stagger").value_or(0))
    stagger(loads, choice - 1);
  // Each load carries a queue of tiles round the loop, the oldest first.
  int64_t ahead = loop->getParentOfType<KernelOp>().getChoice("ahead") == 2 ? 2 : 1;
  bool canDoubleStep = getConstantIntValue(loop.getStep()).value_or(INT32_MAX) <= INT32_MAX / 2;
  SmallVector<Value> firsts, newest;
  Value trip = loop.getInductionVar();
  for (const Prefetched &prefetched : loads) {
    Emitter before(loop), inside(prefetched.place);
    for (int64_t early = 0; early < ahead; ++early)
      firsts.push_back(
          prefetched.loadAt(before, trip, before(loop.getStep()) * early + loop.getLowerBound()));
    newest.push_back(prefetched.loadAt(inside, trip, inside(loop.getStep()) * ahead + trip));
  }
  IRRewriter rewriter(loop.getContext());
  auto carry = [&](OpBuilder &, Location, ArrayRef<BlockArgument> tiles) {
    SmallVector<Value> nexts;
    for (auto [index, prefetched] : llvm::enumerate(loads)) {
      ArrayRef<BlockArgument> queue = tiles.slice(index * ahead, ahead);
      prefetched.load.replaceAllUsesWith(queue.front());
      llvm::append_range(nexts, queue.drop_front());
      if (ahead == 1 && loop->getParentOfType<KernelOp>().getChoice("hold") == 1)
        skipRepeats(newest[index].getDefiningOp<LoadOp>(), prefetched, loop, newest[index],
                    queue.front());
      nexts.push_back(newest[index]);
    }
    return nexts;
  };
  // It fails only for ops that cannot carry values.
  auto carrying = loop.replaceWithAdditionalYields(rewriter, firsts, false, carry);
  for (Prefetched &prefetched : loads)
    prefetched.load.erase();
  if (ahead == 2 && canDoubleStep && succeeded(carrying))
    runInPairs(cast<scf::ForOp>(carrying->getOperation()));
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
