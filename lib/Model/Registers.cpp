#include "Registers.h"

#include "iron/Analysis/ControlFlow.h"
#include "iron/Analysis/Layouts.h"
#include "iron/Analysis/SkewedTiles.h"

#include "mlir/IR/Iterators.h"
#include "llvm/ADT/BitVector.h"

#include <set>

using namespace mlir;

namespace iron {
namespace {

bool onlyRenames(Operation *op) { return isa<ExpandDimsOp, SqueezeOp, TransposeOp, ReshapeOp>(op); }

/// A tile that passes through a stage in windows arrives only as its source leaves.
bool arrivesInWindows(Value tile) {
  auto read = tile.getDefiningOp<StageReadOp>();
  if (isa<BlockArgument>(tile) && tile.hasOneUse())
    read = dyn_cast<StageReadOp>(*tile.user_begin());
  return read && read.getWindow();
}

/// Whether a tile takes no registers, since its users work it out from its operands as they go.
bool isRecipe(Value tile) {
  Operation *op = tile.getDefiningOp();
  if (op && (onlyRenames(op) || isa<BroadcastOp, arith::ExtFOp>(op)))
    return true;
  // Subgroups' partial results are combined as they arrive.
  if (isa_and_nonnull<StageReadOp>(op) && tile.hasOneUse())
    return isa<ReduceOp>(*tile.user_begin());
  if (!op || !isElementwise(op))
    return false;
  while (tile.hasOneUse() && onlyRenames(*tile.user_begin()))
    tile = tile.user_begin()->getResult(0);
  return llvm::all_of(tile.getUsers(), [&](Operation *user) {
    return enclosingLoop(user) == enclosingLoop(op) &&
           (isElementwise(user) || (tile.hasOneUse() && !isa<BroadcastOp, scf::YieldOp>(user)));
  });
}

int64_t operandValuesOf(DotOp dot, TargetAttr target) {
  SmallVector<AxisShare, 3> shares = sharesOf(dot.getType());
  if (FragmentLayoutAttr fragments = fragmentsOf(dot)) {
    int64_t rows = isTile(dot.getLhs().getType()) ? 0 : shares[0].repeats * shares[0].step;
    return (rows + shares[1].step) * fragments.getShape().getK() *
           bytesOf(fragments.getShape().getOperand()) / kWordBytes / target.getSubgroupSize();
  }
  int64_t step = 1;
  for (unsigned side : {0, 1})
    if (auto stage = cast<StageType>(dot->getOperand(side).getType());
        stage.getContiguousAxis() != side)
      step =
          std::max(step, kMaxAccessBytes / std::max<int64_t>(bytesOf(stage.getElementType()), 2));
  return (shares[0].held() + shares[1].vector) * std::min(step, dot.getDepth());
}

/// The codes and the values of a tile that is unpacked on its way to a stage.
int64_t decodedValuesOf(Value tile) {
  while (auto transpose = tile.getDefiningOp<TransposeOp>())
    tile = transpose.getSource();
  if (!tile.getDefiningOp<ReshapeOp>())
    return 0;
  return 2 * layoutOf(tile).getElementsPerThread(tileType(tile).getShape(), 1);
}

class Liveness {
public:
  explicit Liveness(KernelOp kernel)
      : target(kernel.getTargetAttr()), coordinates(kernel), skewed(kernel) {
    number(kernel);
    changes.resize(order.size() + 1);
    kernel.walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
      for (Value result : op->getResults())
        note(result, spans[op].second);
      for (Region &region : op->getRegions())
        for (Value argument : region.getArguments())
          note(argument, spans[&region.front().front()].first - 1);
    });
  }

  LiveValues most(bool isEager) const {
    DenseMap<Operation *, int64_t> accesses;
    for (Operation *op : order)
      if (isa_and_nonnull<LoadOp, GatherOp>(op) && isTile(op->getResult(0).getType()))
        accesses[enclosingLoop(op)] += accessesFor(tileType(op->getResult(0)));
    accesses.erase(nullptr);

    LiveValues best;
    int64_t live = 0;
    for (auto [op, change] : llvm::zip(order, changes)) {
      LiveValues here{live += change};
      if (auto dot = dyn_cast_if_present<DotOp>(op))
        here.operands = operandValuesOf(dot, target);
      if (auto write = dyn_cast_if_present<StageWriteOp>(op); write && isEager)
        here.operands = decodedValuesOf(write.getTile());
      here.addresses = op ? accesses.lookup(enclosingLoop(op)) : 0;
      if (here.sum() > best.sum())
        best = here;
    }
    return best;
  }

private:
  using Places = std::set<size_t>;

  /// An op with regions has a second place after them, where its results appear.
  void number(Operation *op) {
    size_t first = order.size();
    order.push_back(op);
    for (Region &region : op->getRegions())
      for (Operation &inner : region.getOps())
        number(&inner);
    if (op->getNumRegions() != 0)
      order.push_back(nullptr);
    spans[op] = {first, order.size() - 1};
  }

  /// Users have been noted already, so a recipe among them has its places.
  void note(Value value, size_t born) {
    auto array = dyn_cast<ArrayType>(value.getType());
    bool isPrivate = array && array.getSpace() == Space::Private;
    if (!isPrivate &&
        (!isTile(value.getType()) || coordinates.contains(value) || arrivesInWindows(value)))
      return;
    Places uses{born};
    for (Operation *user : value.getUsers()) {
      uses.insert(spans[user].first);
      uses.insert(runsAt[user].begin(), runsAt[user].end());
      for (Operation *loop = enclosingLoop(user); loop && spans[loop].first > born;
           loop = enclosingLoop(loop))
        uses.insert(spans[loop].second);
    }
    if (!isPrivate && isRecipe(value)) {
      runsAt[value.getDefiningOp()] = std::move(uses);
      return;
    }
    int64_t registers = isPrivate ? array.getLength() : registersFor(tileType(value), target);
    if (skewed.contains(value))
      registers += registers / 2;
    BitVector live(order.size());
    for (size_t use : uses)
      live |= leadingTo(use, born);
    for (int from = live.find_first(); from >= 0;) {
      int to = live.find_next_unset(from);
      changes[from] += registers;
      changes[to] -= registers;
      from = live.find_next(to);
    }
  }

  /// The places from `born` on that can come before `use`. A branch's first arm is not among them,
  /// if it is in the second.
  BitVector leadingTo(size_t use, size_t born) {
    BitVector places(order.size());
    places.set(born, use);
    for (Operation *op = order[use]; op; op = op->getParentOp())
      if (auto branch = dyn_cast_if_present<scf::IfOp>(op->getParentOp());
          branch && op->getBlock() == branch.elseBlock() && spans[branch].first >= born)
        places.reset(spans[branch].first, spans[&branch.elseBlock()->front()].first);
    return places;
  }

  TargetAttr target;
  CoordinateTiles coordinates;
  SkewedTiles skewed;
  std::vector<Operation *> order;
  DenseMap<Operation *, std::pair<size_t, size_t>> spans;
  /// For each recipe, the places at which it runs.
  DenseMap<Operation *, Places> runsAt;
  /// At each place, the registers that come into use, less those that are freed.
  std::vector<int64_t> changes;
};

} // namespace

LiveValues mostLiveValues(KernelOp kernel, bool isEager) { return Liveness(kernel).most(isEager); }

} // namespace iron
