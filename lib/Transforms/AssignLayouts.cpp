// Layouts are solved first, and the IR is rewritten after.
//
// An op that neither computes across elements nor touches memory ties its tiles' layouts together.
// Anchors pick a layout in order of how much it matters to them, and the pick floods along those
// ties until it meets a tile that has one already. Each use then says what it needs, and gets a
// conversion if its tile has something else.
//
// Fragments flood less far: see FragmentRegion.h.

#include "FragmentRegion.h"
#include "iron/Analysis/ControlFlow.h"
#include "iron/Analysis/DotChains.h"
#include "iron/Analysis/Halvings.h"
#include "iron/Analysis/Layouts.h"
#include "iron/Analysis/Memory.h"
#include "iron/Analysis/Regrouping.h"
#include "iron/Analysis/RowIndices.h"
#include "iron/Dialect/Emitter.h"
#include "iron/Transforms/Passes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <bit>

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_ASSIGNLAYOUTSPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

constexpr int64_t kMinThreads = 64, kMaxThreads = 256;
/// A chain of dots has more to load and to stage than its accumulators suggest.
constexpr int64_t kMinChainSubgroups = 4;
constexpr int64_t kAccumulatorsAThread = 32, kElementsAThread = 8;

SmallVector<Value> tilesOf(KernelOp kernel) {
  SmallVector<Value> tiles;
  auto collect = [&](ValueRange values) {
    llvm::copy_if(values, std::back_inserter(tiles), [](Value v) { return isTile(v.getType()); });
  };
  kernel.walk<WalkOrder::PreOrder>([&](Operation *op) {
    for (Region &region : op->getRegions())
      collect(region.getArguments());
    collect(op->getResults());
  });
  return tiles;
}

bool usesLongIntegers(KernelOp kernel) {
  auto isLong = [](Type type) { return getElementTypeOrSelf(type).isInteger(64); };
  return kernel
      .walk([&](Operation *op) -> WalkResult {
        return failure(llvm::any_of(op->getResultTypes(), isLong));
      })
      .wasInterrupted();
}

/// For a kernel whose largest dot has this many accumulators.
int64_t threadsForDots(KernelOp kernel, int64_t accumulators) {
  int64_t wanted = accumulators / kAccumulatorsAThread;
  DotChains chains(kernel, CoordinateTiles(kernel));
  if (chains.empty())
    return wanted;
  // With more subgroups than rows of fragments, the work between dots goes through shared memory.
  int64_t withWholeRows = wanted, width = kernel.getTargetAttr().getSubgroupSize();
  kernel.walk([&](DotOp dot) {
    if (FragmentShapeAttr shape = fragmentShapeOf(dot, kernel); shape && chains.isChained(dot))
      withWholeRows = std::min(withWholeRows, dot.getType().getDimSize(0) / shape.getM() * width);
  });
  return std::max(withWholeRows * 2 >= wanted ? withWholeRows : wanted, kMinChainSubgroups * width);
}

int64_t pickThreads(KernelOp kernel, ArrayRef<Value> tiles) {
  if (kernel.getThreads())
    return kernel.getThreadsAttr().getInt();
  int64_t accumulators = 0, forTiles = 1;
  for (Value tile : tiles) {
    int64_t elements = tileType(tile).getNumElements();
    forTiles = std::max(forTiles, elements / kElementsAThread);
    if (tile.getDefiningOp<DotOp>())
      accumulators = std::max(accumulators, elements);
  }
  TargetAttr target = kernel.getTargetAttr();
  int64_t wanted =
      accumulators >= kAccumulatorsAThread ? threadsForDots(kernel, accumulators) : forTiles;
  wanted = std::clamp(wanted, kMinThreads, kMaxThreads);
  wanted =
      std::max({kernel.getSchedule().getThreads().value_or(wanted), target.getSubgroupSize(), 1L});
  return static_cast<int64_t>(std::bit_floor<uint64_t>(std::min(wanted, target.getMaxThreads())));
}

/// Whether an operand's layout follows from that of its op's result, and the other way round.
bool tiesLayouts(OpOperand &use) {
  Operation *op = use.getOwner();
  if (isa<TakeOp>(op))
    return use.getOperandNumber() != 0;
  if (auto update = dyn_cast<UpdateOp>(op))
    return update.getOld() != nullptr;
  return isElementwise(op) ||
         isa<BroadcastOp, ExpandDimsOp, SqueezeOp, TransposeOp, GatherOp>(op) || Regrouping::of(op);
}

/// What the tied operands of `op` need, for its result to have `layout`. Null if nothing would do.
LayoutAttr operandLayout(Operation *op, LayoutAttr layout) {
  if (auto transpose = dyn_cast<TransposeOp>(op))
    return layout.transpose(invertPermutationVector(transpose.getPermutation()));
  if (auto expand = dyn_cast<ExpandDimsOp>(op))
    return layout.dropAxis(expand.getAxis());
  if (auto squeeze = dyn_cast<SqueezeOp>(op))
    return layout.insertAxis(squeeze.getAxis());
  if (std::optional<Regrouping> regrouping = Regrouping::of(op))
    return regrouping->splits ? regrouping->merge(layout) : regrouping->split(layout);
  return layout;
}

LayoutAttr resultLayout(Operation *op, LayoutAttr layout) {
  if (auto transpose = dyn_cast<TransposeOp>(op))
    return layout.transpose(transpose.getPermutation());
  if (auto expand = dyn_cast<ExpandDimsOp>(op))
    return layout.insertAxis(expand.getAxis());
  if (isa<SqueezeOp, ReduceOp>(op))
    return layout.dropAxis(op->getAttrOfType<IntegerAttr>("axis").getInt());
  if (std::optional<Regrouping> regrouping = Regrouping::of(op))
    return regrouping->splits ? regrouping->split(layout) : regrouping->merge(layout);
  return layout;
}

/// Whether `tile` goes to a dot as it is, or after elementwise work.
bool isDotOperand(Value tile) {
  while (tile.hasOneUse() && tiesLayouts(*tile.use_begin()))
    tile = tile.user_begin()->getResult(0);
  return llvm::any_of(tile.getUses(), [](OpOperand &use) {
    return isa<DotOp>(use.getOwner()) && use.getOperandNumber() < 2;
  });
}

/// Whether all that becomes of `tile` is elementwise work, and then stores.
bool isEpilogue(Value tile) {
  SetVector<Value> reached;
  reached.insert(tile);
  for (size_t next = 0; next < reached.size(); ++next)
    for (OpOperand &use : Value(reached[next]).getUses()) {
      Operation *user = use.getOwner();
      if (isa<scf::YieldOp>(user) && isa<scf::IfOp>(user->getParentOp()))
        reached.insert(user->getParentOp()->getResult(use.getOperandNumber()));
      else if (isElementwise(user) || isa<ExpandDimsOp, SqueezeOp>(user))
        reached.insert(user->getResult(0));
      else if (!isa<StoreOp, ScatterOp>(user))
        return false;
    }
  return true;
}

/// What is worked out from a reduction that goes back into its own source, as a row's peak does.
DenseMap<Value, ReduceOp> statisticsOf(KernelOp kernel) {
  DenseMap<Value, ReduceOp> statistics;
  kernel.walk([&](ReduceOp reduce) {
    SetVector<Value> reached;
    reached.insert(reduce);
    bool goesBack = false;
    for (size_t next = 0; next < reached.size(); ++next)
      for (Operation *user : Value(reached[next]).getUsers())
        if (auto broadcast = dyn_cast<BroadcastOp>(user))
          goesBack |= broadcast.getType().getShape() == reduce.getSource().getType().getShape();
        else if (isElementwise(user) || isa<ExpandDimsOp, SqueezeOp>(user))
          reached.insert(user->getResult(0));
    for (Value tile : goesBack ? reached.getArrayRef() : ArrayRef<Value>())
      statistics.try_emplace(tile, reduce);
  });
  return statistics;
}

class LayoutAssigner {
public:
  LayoutAssigner(KernelOp kernel, SmallVector<Value> tiles)
      : kernel(kernel), threads(kernel.getWorkgroupSizeAttr().getInt()), tiles(std::move(tiles)),
        recomputed(kernel), chains(kernel, recomputed), region(kernel) {}

  void solve() {
    kernel.walk([&](DotOp dot) { dots.push_back(dot); });
    // A chain stages four tiles, so its shared memory is worth more than cheap conversions.
    auto isBlockedChain = [&](DotOp dot) {
      return chains.isChained(dot) && !fragmentShapeOf(dot, kernel);
    };
    if (hasExactHalves(kernel.getTargetAttr()) && llvm::any_of(dots, isBlockedChain))
      kernel.setScheduleAttr(kernel.getSchedule().withoutWidening());
    for (DotOp dot : dots)
      layouts[dot] = dotLayout(dot, kernel, chains.isChained(dot));
    // Fragments keep what they can of a softmax. A dot without them would spread each row thinly.
    bool spreadsFirst = shuffleWidth(kernel.getTargetAttr()) > 1;
    for (DotOp dot : dots)
      if (spreadsFirst || layouts[dot].isHeldBySubgroups())
        flood(dot);
    for (Value tile : tiles)
      if (!layouts.contains(tile) && !recomputed.contains(tile) && isBetweenDots(tile))
        anchor(tile, 1);
    for (DotOp dot : dots)
      flood(dot);

    auto priority = [](Value tile) {
      return std::tuple(tile.getDefiningOp<PackedDotOp>() != nullptr,
                        tileType(tile).getNumElements(), isLoaded(tile), isStored(tile),
                        -tileType(tile).getRank());
    };
    SmallVector<Value> anchors = tiles;
    llvm::stable_sort(anchors, [&](Value a, Value b) { return priority(a) > priority(b); });
    for (Value tile : anchors)
      if (!layouts.contains(tile) && !recomputed.contains(tile))
        anchor(tile, bestVector(tile));
  }

  void rewrite() {
    // Later passes cannot tell a chain of dots, once conversions stand between them.
    if (!chains.empty())
      kernel.setScheduleAttr(kernel.getSchedule().forChainedDots());
    SmallVector<std::pair<OpOperand *, LayoutAttr>> needs;
    for (Value tile : tiles)
      for (OpOperand &use : tile.getUses())
        if (LayoutAttr needed = layoutNeededBy(use))
          needs.emplace_back(&use, needed);
    // These results lie where their operands leave them, whatever their users would like.
    for (auto [use, layout] : needs)
      if (Operation *op = use->getOwner();
          isa<ReduceOp, ReshapeOp>(op) && isTile(op->getResult(0).getType()))
        layouts[op->getResult(0)] = resultLayout(op, layout);
    for (Value tile : tiles)
      if (LayoutAttr layout = layouts.lookup(tile))
        tile.setType(tileType(tile).cloneWithEncoding(layout));
    for (auto [use, layout] : needs)
      use->set(inLayout(use->get(), layout));
    for (Value tile : llvm::reverse(tiles))
      if (!layouts.contains(tile))
        tile.getDefiningOp()->erase();
  }

private:
  /// Whether `tile` is reduced on the way from one dot to another, as in a softmax.
  bool isBetweenDots(Value tile) const {
    return llvm::any_of(tile.getUsers(), llvm::IsaPred<ReduceOp>) &&
           llvm::any_of(dotsAround(tile), [&](DotOp dot) { return chains.feedsDot(dot); });
  }

  /// A loaded tile is laid out for its load, whatever it meets.
  SmallVector<DotOp, 2> dotsAround(Value tile) const {
    return isLoaded(tile) ? SmallVector<DotOp, 2>() : chains.dotsAround(tile);
  }

  /// An accumulator leaves fragments in windows of whole repeats, which must fit in shared memory.
  /// If subgroups span many rows, threads must then span few columns.
  BlockedLayoutAttr defaultLayout(Value tile, int64_t vector = 1) const {
    if (isBetweenDots(tile))
      return rowLayout(tileType(tile), threads, subgroupSize);
    SmallVector<int64_t> shape(tileType(tile).getShape());
    int64_t room = conversionBytes(kernel) / kWordBytes;
    for (DotOp dot : dotsAround(tile)) {
      LayoutAttr layout = layouts.lookup(dot);
      int64_t rows = layout.getShare(0, shape[0]).coverage;
      while (layout.isHeldBySubgroups() && shape[1] % 32 == 0 && shape[1] * rows > room)
        shape = {shape[0] * 2, shape[1] / 2};
    }
    return memoryLayout(tileType(tile).clone(shape), threads, vector);
  }

  void anchor(Value tile, int64_t vector) {
    BlockedLayoutAttr layout = defaultLayout(tile, vector);
    layouts[tile] =
        isDotOperand(tile) ? spreadOverBanks(tileType(tile), layout) : LayoutAttr(layout);
    flood(tile);
  }

  /// A tile that is unpacked from narrower ones needs a longer vector than its own elements do, for
  /// those to be loaded whole. This tries each length, and counts the accesses.
  int64_t bestVector(Value tile) {
    if (!unpacks || (!dots.empty() && isEpilogue(tile)))
      return 1;
    int64_t longest = std::min(kernel.getSchedule().getVectorWidth(),
                               2 * (tileType(tile).getNumElements() - 1) / threads);
    std::pair<int64_t, int64_t> best{INT64_MAX, 1};
    DenseMap<Value, LayoutAttr> before = layouts;
    for (int64_t vector = 1; vector <= longest; vector *= 2) {
      anchor(tile, vector);
      int64_t accesses = 0;
      for (auto [loaded, layout] : layouts)
        if (isLoaded(loaded))
          accesses += accessesFor(tileType(loaded).cloneWithEncoding(layout));
      best = std::min(best, {accesses, vector});
      layouts = before;
    }
    return best.second;
  }

  /// Gives `tile` its layout, unless it has one or needs none.
  bool claim(Value tile, LayoutAttr layout) {
    return layout && isTile(tile.getType()) && !recomputed.contains(tile) &&
           layouts.try_emplace(tile, layout).second;
  }

  void flood(Value start) {
    SmallVector<Value> pending{start};
    auto reach = [&](Value tile, LayoutAttr layout) {
      if (claim(tile, layout))
        pending.push_back(tile);
    };
    while (!pending.empty()) {
      Value tile = pending.pop_back_val();
      if (auto fragments = dyn_cast<FragmentLayoutAttr>(layouts[tile]))
        region.spread(tile, fragments, reach);
      else
        spreadBlocked(tile, reach);
      while (pending.empty() && !expansions.empty()) {
        ExpandDimsOp expand = expansions.pop_back_val();
        reach(expand, resultLayout(expand, layouts[expand.getSource()]));
      }
    }
  }

  /// A reduction leaves each thread all of its results, unless they are many and nearly final.
  bool staysWithSource(Operation *op) {
    auto reduce = dyn_cast<ReduceOp>(op);
    if (!reduce)
      return false;
    RankedTensorType source =
        reduce.getSource().getType().cloneWithEncoding(layouts[reduce.getSource()]);
    return enclosingLoop(op) ||
           halvingsOf(source, reduce.getAxis(), kernel.getTargetAttr()).empty() ||
           !isEpilogue(reduce);
  }

  /// A statistic that took the layout of a `user` could be converted there and back.
  bool awaitsItsSource(Value tile, Value user) const {
    ReduceOp reduce = statistics.lookup(tile);
    return reduce && dots.empty() && user.getDefiningOp<BroadcastOp>() &&
           !layouts.contains(reduce.getSource());
  }

  using Reach = function_ref<void(Value, LayoutAttr)>;

  /// The values of one variable take a layout together, so they cannot come to differ.
  static void reachAll(const Variable &variable, LayoutAttr layout, Reach reach) {
    for (Value value : variable.values)
      reach(value, layout);
  }

  void spreadBlocked(Value tile, Reach reach) {
    LayoutAttr layout = layouts[tile];
    auto reachWhole = [&](Value other, LayoutAttr otherLayout) {
      if (std::optional<Variable> variable = variableReadBy(other))
        reachAll(*variable, otherLayout, reach);
      else
        reach(other, otherLayout);
    };
    if (std::optional<Variable> variable = variableReadBy(tile)) {
      reachAll(*variable, layout, reach);
      for (OpOperand *source : variable->sources)
        reachWhole(source->get(), layout);
    } else if (auto dot = tile.getDefiningOp<DotOp>()) {
      reachWhole(dot.getAcc(), layout);
    } else if (Operation *op = tile.getDefiningOp()) {
      for (OpOperand &operand : op->getOpOperands())
        if (tiesLayouts(operand) && !awaitsItsSource(operand.get(), tile))
          reachWhole(operand.get(), operandLayout(op, layout));
    }
    for (OpOperand &use : tile.getUses()) {
      Operation *user = use.getOwner();
      if (std::optional<Variable> variable = variableAssignedBy(use))
        reachAll(*variable, layout, reach);
      // A small tile's layout says nothing of a new axis, so larger tiles have their say first.
      else if (auto expand = dyn_cast<ExpandDimsOp>(user))
        expansions.push_back(expand);
      else if ((tiesLayouts(use) && !isa<BroadcastOp>(user)) || staysWithSource(user))
        reach(user->getResult(0), resultLayout(user, layout));
      else if (isa<ScatterOp, UpdateOp>(user))
        for (Value other : user->getOperands())
          reachWhole(other, layout);
    }
  }

  /// Null for a use by a tile that is to be computed again.
  LayoutAttr layoutNeededBy(OpOperand &use) {
    Operation *user = use.getOwner();
    Value tile = use.get();
    if (std::optional<Variable> variable = variableAssignedBy(use))
      return layouts[variable->values.front()];
    if (tiesLayouts(use)) {
      LayoutAttr result = layouts.lookup(user->getResult(0));
      if (!result)
        return nullptr;
      if (LayoutAttr needed = operandLayout(user, result))
        return needed;
    }
    if (auto dot = dyn_cast<DotOp>(user); dot && &use == &dot.getAccMutable())
      return layouts[dot];
    // Indices go with the values, and a store may be worth a conversion.
    if (isa<ScatterOp, UpdateOp>(user))
      tile = user->getOperand(0);
    LayoutAttr own = layouts.lookup(tile);
    if (!own)
      return defaultLayout(tile);
    if (auto fragments = dyn_cast<FragmentLayoutAttr>(own)) {
      LayoutAttr kept = region.layoutKeptBy(use, fragments, layouts);
      return kept ? kept : defaultLayout(tile);
    }
    if (isa<StoreOp>(user) && !suitsMemory(tileType(tile), own, threads))
      return defaultLayout(tile);
    return own;
  }

  Value inLayout(Value tile, LayoutAttr layout) {
    if (!isTile(tile.getType()) || layoutOf(tile) == layout)
      return tile;
    if (Value known = converted.lookup({tile, layout}))
      return known;

    RankedTensorType type = tileType(tile).cloneWithEncoding(layout);
    Operation *op = tile.getDefiningOp();
    OpBuilder builder(tile.getContext());
    Value result;
    if (!layouts.contains(tile) && region.canRecompute(op, layout)) {
      SmallVector<Value> operands = llvm::map_to_vector(
          op->getOperands(), [&](Value v) { return inLayout(v, operandLayout(op, layout)); });
      builder.setInsertionPoint(op);
      result = cloneWith(builder, op, operands, type);
    } else {
      Value source = layouts.contains(tile) ? tile : inLayout(tile, defaultLayout(tile));
      builder.setInsertionPointAfterValue(source);
      result = builder.create<ConvertLayoutOp>(tile.getLoc(), type, source);
    }
    return converted[{tile, layout}] = result;
  }

  KernelOp kernel;
  int64_t threads;
  int64_t subgroupSize = kernel.getTargetAttr().getSubgroupSize();
  SmallVector<Value> tiles;
  CoordinateTiles recomputed;
  DotChains chains;
  FragmentRegion region;
  SmallVector<DotOp> dots;
  DenseMap<Value, ReduceOp> statistics = statisticsOf(kernel);
  bool unpacks = llvm::any_of(tiles, [](Value tile) { return tile.getDefiningOp<ReshapeOp>(); });
  SmallVector<ExpandDimsOp> expansions;
  DenseMap<Value, LayoutAttr> layouts;
  DenseMap<std::pair<Value, LayoutAttr>, Value> converted;
};

struct AssignLayoutsPass : impl::AssignLayoutsPassBase<AssignLayoutsPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    TargetAttr target = requireTarget(kernel);
    if (!target)
      return signalPassFailure();
    SmallVector<Value> tiles = tilesOf(kernel);
    int64_t threads = pickThreads(kernel, tiles);
    if (failed(check(kernel, tiles, threads)))
      return signalPassFailure();
    kernel.setWorkgroupSize(threads);
    if (kernel.getThreads()) {
      for (Value tile : tiles)
        tile.setType(tileType(tile).cloneWithEncoding(shortVectorLayout(tileType(tile))));
      return;
    }
    LayoutAssigner assigner(kernel, std::move(tiles));
    assigner.solve();
    assigner.rewrite();
  }

  static LogicalResult check(KernelOp kernel, ArrayRef<Value> tiles, int64_t threads) {
    TargetAttr target = kernel.getTargetAttr();
    if (threads > target.getMaxThreads())
      return kernel.emitError("the kernel has ")
             << threads << " threads, and the target allows " << target.getMaxThreads();
    if (target.getSubgroupSize() != 0 && threads % target.getSubgroupSize() != 0)
      return kernel.emitError() << threads << " threads do not fill subgroups of "
                                << target.getSubgroupSize();
    if (!target.has("shaderInt64") && usesLongIntegers(kernel))
      return kernel.emitError("the kernel uses 64-bit integers, and the target lacks shaderInt64");
    for (Value tile : tiles) {
      if (kernel.getThreads() && tileType(tile).getNumElements() > kMaxShortVector)
        return emitError(tile.getLoc(), "in a kernel with 'threads', a tile has at most ")
               << kMaxShortVector << " elements";
      if (tileType(tile).getEncoding())
        return emitError(tile.getLoc(), "this tile has a layout already");
    }
    return success();
  }
};

} // namespace
} // namespace iron
