// Software pipelining: a loop's loads are issued early, so that a dot hides their latency.
//
//                                   a = load(first)                  prologue
//   for k:                          for k, carrying a:
//     a = load(k)                     stage(a)
//     stage(a)               =>       next = load(k + step)
//     dot(stage)                      dot(stage)
//                                     yield next
//
// The tile waits in registers. No epilogue is needed, since loads check their bounds and so may run
// past the last iteration. A gather of rows counts as a load, and reads of a load's indices, as
// from a table of pages, move with it.
//
// Analysis changes no IR. It finds the loads that can move, and gives each a distance, which is how
// many iterations early it is issued, and a place in the body. The schedule's settings are steps of
// that analysis:
//
//   prefetch              which loads are candidates
//   pipeline_depth        their distance
//   share_load_registers  distance 0 for all but the first dot's, and places one dot earlier
//   interleave_from       places between the steps of a dot
//   reuse_loads           which loads are skipped while their offsets stay the same
//
// The rewrite then carries out any such plan, and reads no setting.

#include "iron/Analysis/Layouts.h"
#include "iron/Analysis/Memory.h"
#include "iron/Analysis/RowIndices.h"
#include "iron/Dialect/Emitter.h"
#include "iron/Transforms/Passes.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_PIPELINELOOPSPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

struct PipelinedLoad {
  Operation *load;
  /// The ops of the loop that compute the load's operands, and then the load.
  SetVector<Operation *> slice;
  /// How many iterations early it is issued.
  int64_t distance;
  /// It is issued before this op.
  Operation *place;
  /// If that op is a dot, the load may instead come at this depth within it.
  int64_t depthInDot = 0;
  /// Whether it is skipped when it would read the same tile again.
  bool reuses = false;
};

using Plan = SmallVector<PipelinedLoad>;

// Analysis

bool readsUnwritten(Operation *op, const DenseSet<StringAttr> &written) {
  return isa<LoadOp, GatherOp>(op) && !written.contains(memoryNameOf(op->getOperand(0)));
}

/// Fails if `op` needs more than the induction variable and what the loop leaves alone.
LogicalResult collectSlice(Operation *op, scf::ForOp loop, const DenseSet<StringAttr> &written,
                           SetVector<Operation *> &slice, int depthLeft = 64) {
  for (Value operand : op->getOperands()) {
    if (operand == loop.getInductionVar() || loop.isDefinedOutsideOfLoop(operand))
      continue;
    Operation *source = operand.getDefiningOp();
    // A view made for an iteration that never runs may lie outside its tensor.
    if (depthLeft == 0 || !source || isa<ViewOp>(source) || source->getNumRegions() != 0 ||
        !(isMemoryEffectFree(source) || readsUnwritten(source, written)))
      return failure();
    if (!slice.contains(source) &&
        failed(collectSlice(source, loop, written, slice, depthLeft - 1)))
      return failure();
  }
  slice.insert(op);
  return success();
}

/// The last write to a stage that `load` feeds, or null if it feeds anything else.
Operation *lastStageWrite(Operation *load) {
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

/// The op after the run of stage writes that `write` is in. A load issued there has the registers
/// of the tile before it, and all the work on those stages to hide behind.
Operation *afterWrites(Operation *write) {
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

Plan findLoads(scf::ForOp loop, ScheduleAttr schedule, const DenseSet<StringAttr> &written) {
  Plan plan;
  for (Operation &load : loop.getOps()) {
    if (!readsUnwritten(&load, written) || !isLoaded(load.getResult(0)))
      continue;
    Operation *write = lastStageWrite(&load);
    bool isWanted =
        write || (schedule.getPrefetch() == Prefetch::All && isTile(load.getResult(0).getType()));
    SetVector<Operation *> slice;
    if (!isWanted || failed(collectSlice(&load, loop, written, slice)))
      continue;
    llvm::erase_if(plan, [&](const PipelinedLoad &each) { return slice.contains(each.load); });
    plan.push_back({&load, std::move(slice), schedule.getPipelineDepth(),
                    write ? afterWrites(write) : load.getNextNode()});
  }
  return plan;
}

/// Attention would hold the next keys and the next values at once. Instead, each run of stage
/// writes frees its registers for the loads of the next run, and the last for those of the first.
void shareRegisters(Plan &plan) {
  llvm::stable_sort(plan, [](auto &a, auto &b) { return a.place->isBeforeInBlock(b.place); });
  Operation *previous = nullptr, *current = nullptr, *last = plan.back().place;
  for (PipelinedLoad &each : plan) {
    if (each.place != current)
      previous = std::exchange(current, each.place);
    bool staysInIteration = previous && !each.load->isBeforeInBlock(previous);
    each.place = staysInIteration ? previous : last;
    if (staysInIteration)
      each.distance = 0;
  }
}

/// Loads queue with a dot's reads of shared memory, and would hold up its first steps. This gives
/// each load a gap of its own between steps.
void interleave(Plan &plan, int64_t firstStep) {
  DenseMap<Operation *, int64_t> loadsSoFar;
  for (PipelinedLoad &each : plan) {
    Operation *next = each.place;
    while (!isa<DotOp>(next) && isPure(next) && next->getNextNode())
      next = next->getNextNode();
    auto dot = dyn_cast<DotOp>(next);
    if (each.distance == 0 || !dot || !fragmentsOf(dot))
      continue;
    int64_t step = fragmentsOf(dot).getShape().getK();
    each.place = dot;
    each.depthInDot =
        std::min((firstStep + loadsSoFar[dot]++) * step, dot.getSummedRange().second - step);
  }
}

/// Whether `offset` is the loop's counter, shifted so far that it stays for two iterations or more.
bool changesSlowly(Value offset, scf::ForOp loop) {
  int64_t span = 1;
  while (auto shift = offset.getDefiningOp<arith::ShRSIOp>()) {
    span <<= std::clamp<int64_t>(getConstantIntValue(shift.getRhs()).value_or(0), 0, 16);
    offset = shift.getLhs();
    if (span >= INT32_MAX)
      return false;
  }
  int64_t step = getConstantIntValue(loop.getStep()).value_or(INT32_MAX);
  return offset == loop.getInductionVar() && step > 0 && span / step > 1;
}

/// Whether one tile serves several iterations, as a word of scales does.
bool repeats(Operation *op, scf::ForOp loop) {
  auto load = dyn_cast<LoadOp>(op);
  return load && (!load.getPad() || loop.isDefinedOutsideOfLoop(load.getPad())) &&
         llvm::all_of(load.getOffsets(), [&](Value offset) {
           return loop.isDefinedOutsideOfLoop(offset) || changesSlowly(offset, loop);
         });
}

Plan analyse(scf::ForOp loop, ScheduleAttr schedule, const DenseSet<StringAttr> &written) {
  Plan plan = findLoads(loop, schedule, written);
  if (!plan.empty() && schedule.getShareLoadRegisters() == true &&
      schedule.getPrefetch() == Prefetch::Staged)
    shareRegisters(plan);
  if (std::optional<int64_t> firstStep = schedule.getInterleaveFrom())
    interleave(plan, *firstStep);
  for (PipelinedLoad &each : plan)
    each.reuses = schedule.getReuseLoads() && each.distance == 1 && repeats(each.load, loop);
  return plan;
}

// Rewrite

/// A copy of the load, for the iteration `count` after the one whose counter is `base`.
Operation *loadAt(Emitter &emit, const PipelinedLoad &each, scf::ForOp loop, Value base,
                  int64_t count) {
  IRMapping mapping;
  mapping.map(loop.getInductionVar(),
              count == 0 ? base : Value(emit(loop.getStep()) * count + base));
  Operation *copy = nullptr;
  for (Operation *op : each.slice)
    copy = emit.clone(*op, mapping);
  return copy;
}

/// Moves the work of `dot` that lies before `depth` into a dot of its own.
void splitDot(DotOp dot, int64_t depth) {
  auto [first, end] = dot.getSummedRange();
  if (depth <= first)
    return;
  auto head = cast<DotOp>(OpBuilder(dot).clone(*dot));
  head.setPart(ArrayRef{first, depth});
  dot.setPart(ArrayRef{depth, end});
  dot.getAccMutable().assign(head);
}

/// Issues the load at its place in the body. `current` is the tile of this iteration, if carried.
Value issue(PipelinedLoad &each, scf::ForOp loop, Value current) {
  if (auto dot = dyn_cast<DotOp>(each.place))
    splitDot(dot, each.depthInDot);
  Emitter emit(each.place);
  Operation *next = loadAt(emit, each, loop, loop.getInductionVar(), each.distance);
  if (!each.reuses)
    return next->getResult(0);
  Num moves = emit.truth(false);
  for (auto [offset, earlier] : llvm::zip(next->getOperands(), each.load->getOperands()))
    if (offset != earlier)
      moves = moves | emit(offset).differs(earlier);
  Value tile = emit.guarded(moves, [&] { return emit.clone(*next)->getResult(0); }, current);
  next->erase();
  return tile;
}

/// Puts a loop of two iterations at a time before `loop`, which is left with the odd one. Tiles
/// that swap places in each then stay in their registers, where a copy would wait for their loads.
void unrollByTwo(scf::ForOp loop) {
  if (getConstantIntValue(loop.getStep()).value_or(INT32_MAX) > INT32_MAX / 2)
    return;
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

/// A loop's invariant operands are staged just before it, and wait there for loads of their own.
/// The prologue goes ahead of them, so that all those loads are in flight together.
Operation *prologuePlace(scf::ForOp loop, const Plan &plan) {
  auto isInSlice = [&](Operation *op) {
    return llvm::any_of(plan, [&](const PipelinedLoad &each) { return each.slice.contains(op); });
  };
  Operation *place = loop;
  for (Operation *op = loop->getPrevNode();
       isa_and_nonnull<StageOp, StageWriteOp, StageReadOp, arith::ExtFOp>(op) &&
       llvm::none_of(op->getUsers(), isInSlice);
       op = op->getPrevNode())
    if (isa<StageWriteOp>(op))
      place = op;
  return place;
}

void rewrite(scf::ForOp loop, Plan &plan) {
  Emitter before(prologuePlace(loop, plan));
  SmallVector<Value> prologue;
  for (const PipelinedLoad &each : plan)
    for (int64_t early = 0; early < each.distance; ++early)
      prologue.push_back(loadAt(before, each, loop, loop.getLowerBound(), early)->getResult(0));

  // Each load carries a queue of `distance` tiles round the loop, the oldest first.
  auto rotateQueues = [&](OpBuilder &, Location, ArrayRef<BlockArgument> carried) {
    SmallVector<Value> yielded;
    for (PipelinedLoad &each : plan) {
      SmallVector<Value> queue(carried.take_front(each.distance));
      carried = carried.drop_front(each.distance);
      queue.push_back(issue(each, loop, queue.empty() ? nullptr : queue.front()));
      each.load->getResult(0).replaceAllUsesWith(queue.front());
      llvm::append_range(yielded, llvm::drop_begin(queue));
    }
    return yielded;
  };
  IRRewriter rewriter(loop.getContext());
  // It fails only for ops that cannot carry values.
  auto pipelined = loop.replaceWithAdditionalYields(rewriter, prologue, false, rotateQueues);
  // A load may be another's place, so none is erased until all have been issued.
  SetVector<Operation *> moved;
  for (PipelinedLoad &each : plan)
    moved.insert_range(each.slice);
  for (Operation *op : llvm::reverse(moved))
    if (op->use_empty())
      op->erase();
  if (succeeded(pipelined) && llvm::any_of(plan, [](auto &each) { return each.distance == 2; }))
    unrollByTwo(cast<scf::ForOp>(pipelined->getOperation()));
}

struct PipelineLoopsPass : impl::PipelineLoopsPassBase<PipelineLoopsPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    ScheduleAttr schedule = kernel.getSchedule();
    if (kernel.getThreads() || schedule.getPrefetch() == Prefetch::None)
      return;
    DenseSet<StringAttr> written = writtenMemories(kernel);
    SmallVector<scf::ForOp> loops;
    kernel.walk([&](scf::ForOp loop) { loops.push_back(loop); });
    for (scf::ForOp loop : loops)
      if (Plan plan = analyse(loop, schedule, written); !plan.empty())
        rewrite(loop, plan);
  }
};

} // namespace
} // namespace iron
