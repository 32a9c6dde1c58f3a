#include "Work.h"

#include "FirstThread.h"
#include "iron/Analysis/ControlFlow.h"
#include "iron/Analysis/Halvings.h"
#include "iron/Analysis/Layouts.h"
#include "iron/Analysis/RowIndices.h"
#include "iron/Analysis/SkewedTiles.h"

#include "mlir/IR/Iterators.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;

namespace iron {
namespace {

/// The iterations of a loop that has no counter.
constexpr int64_t kUncountedTrips = 4;
/// A manifest bounds an expression's terms, so loops past this much text count as one iteration.
constexpr size_t kMostCountText = 1500;
constexpr double kCacheLineBytes = 128;
/// To move an unaligned run into place.
constexpr double kShiftsAnAccess = 19;

bool testsSettings(Value condition) {
  Operation *op = condition.getDefiningOp();
  if (isa_and_nonnull<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op))
    return testsSettings(op->getOperand(0));
  return isa_and_nonnull<SettingInOp, PresentOp>(op);
}

/// The ops that run when each optional tensor is absent and each const leaves the least to do.
DenseSet<Operation *> usualOps(KernelOp kernel) {
  DenseSet<Operation *> usual;
  auto isUsual = [&](OpOperand &use) {
    auto select = dyn_cast<arith::SelectOp>(use.getOwner());
    if (!select || !testsSettings(select.getCondition()))
      return usual.contains(use.getOwner());
    // The plain side is the one that the other is worked out from, which comes first.
    Operation *own = use.get().getDefiningOp();
    Operation *other = select->getOperand(use.getOperandNumber() == 1 ? 2 : 1).getDefiningOp();
    return usual.contains(select) && !(own && (!other || other->getBlock() != own->getBlock() ||
                                               other->isBeforeInBlock(own)));
  };
  kernel.walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op->use_empty() || op->getNumRegions() != 0 || llvm::any_of(op->getUses(), isUsual))
      usual.insert(op);
  });
  return usual;
}

/// A branch on computed floats guards against rare inputs, such as NaN.
bool testsFloats(Value condition, int depthLeft = 6) {
  Operation *op = condition.getDefiningOp();
  return isa<FloatType>(getElementTypeOrSelf(condition)) ||
         (op && depthLeft > 0 && llvm::any_of(op->getOperands(), [&](Value operand) {
            return testsFloats(operand, depthLeft - 1);
          }));
}

int64_t sizeOf(Region &region) {
  int64_t ops = 0;
  region.walk([&](Operation *) { ++ops; });
  return ops;
}

bool hasLoop(Region &region) {
  return region.walk([](LoopLikeOpInterface) { return WalkResult::interrupt(); }).wasInterrupted();
}

/// A `while` round such a loop deals its range out in pieces, which count as the whole, once.
bool hasCountedLoop(Region &region) {
  return region.walk([](scf::ForOp) { return WalkResult::interrupt(); }).wasInterrupted();
}

/// Whether a product is part of a multiply-add.
bool isFused(Operation *op) {
  while (op->hasOneUse() && isa<ReshapeOp>(*op->user_begin()))
    op = *op->user_begin();
  return op->hasOneUse() && isa<arith::AddFOp, arith::SubFOp, ReduceOp>(*op->user_begin());
}

/// How many iterations pass before a loaded tile is used, as it moves up its loop's queue.
int64_t distanceOf(Value tile) {
  int64_t distance = 0;
  for (; tile.hasOneUse() && isa<scf::YieldOp>(*tile.user_begin()) && distance < 2;) {
    Operation *parent = tile.user_begin()->getParentOp();
    unsigned place = tile.use_begin()->getOperandNumber();
    auto loop = dyn_cast<scf::ForOp>(parent);
    if (!loop && !isa<scf::IfOp>(parent))
      break;
    distance += loop ? 1 : 0;
    tile = loop ? Value(loop.getRegionIterArg(place)) : parent->getResult(place);
  }
  return distance;
}

class WorkCounter {
public:
  WorkCounter(KernelOp kernel, int64_t width)
      : target(kernel.getTargetAttr()), threads(kernel.getWorkgroupSizeAttr().getInt()),
        width(width), usual(usualOps(kernel)), first(kernel), skewed(kernel) {
    stretches.push_back({1});
    count(*kernel.getBody(), 0);
  }

  std::vector<Stretch> stretches;

private:
  void count(Block &block, size_t stretch) {
    for (Operation &op : block) {
      if (auto loop = dyn_cast<scf::ForOp>(op))
        countRepeated(loop.getRegion(), stretch, first.tripsOf(loop));
      else if (auto branch = dyn_cast<scf::IfOp>(op))
        countBranch(branch, stretch);
      else if (op.getNumRegions() != 0)
        for (Region &region : op.getRegions())
          countRepeated(region, stretch, hasCountedLoop(region) ? 1 : kUncountedTrips);
      else if (usual.contains(&op))
        add(&op, stretches[stretch].work);
    }
  }

  void countRepeated(Region &region, size_t outer, const Count &times) {
    if (region.empty() || times == 0)
      return;
    Count total = stretches[outer].count.apply("*", times);
    if (countText + total.text().size() > kMostCountText)
      return count(region.front(), outer);
    countText += total.text().size();
    stretches.push_back({std::move(total)});
    isWaiting = false;
    count(region.front(), stretches.size() - 1);
    isWaiting = false;
  }

  void countBranch(scf::IfOp branch, size_t stretch) {
    std::optional<Count> taken = first.valueOf(branch.getCondition());
    bool hasTwoLoops = llvm::all_of(branch->getRegions(), hasLoop);
    if (hasTwoLoops && taken && !taken->isConstant()) {
      countRepeated(branch.getThenRegion(), stretch, *taken);
      return countRepeated(branch.getElseRegion(), stretch, Count(1).apply("-", *taken));
    }
    // Of two loops, the longer is a fallback.
    bool isRare =
        hasTwoLoops || testsFloats(branch.getCondition()) || testsSettings(branch.getCondition());
    bool takesFirst = (sizeOf(branch.getThenRegion()) > sizeOf(branch.getElseRegion())) != isRare;
    if (taken && taken->isConstant())
      takesFirst = taken != 0;
    if (Region &arm = branch->getRegion(takesFirst ? 0 : 1); !arm.empty())
      count(arm.front(), stretch);
  }

  double heldOf(Value value) const {
    if (!isTile(value.getType()))
      return 1;
    return static_cast<double>(
        layoutOf(value).getElementsPerThread(tileType(value).getShape(), width));
  }

  static double elementBytesOf(Value value) {
    return static_cast<double>(bytesOf(getElementTypeOrSelf(value)));
  }

  /// One thread's part of a whole tile's bytes, which leaves out copies.
  double shareOfBytes(Value value) const {
    int64_t elements = isTile(value.getType()) ? tileType(value).getNumElements() : 1;
    return static_cast<double>(elements) * elementBytesOf(value) / static_cast<double>(threads);
  }

  void add(Operation *op, Work &work) {
    TypeSwitch<Operation *>(op)
        .Case<LoadOp, GatherOp>([&](auto) { addLoad(op, work); })
        .Case<StoreOp, ScatterOp, UpdateOp>([&](auto) {
          addAccess(op, op->getOperand(0), work);
          work.storedBytes += shareOfBytes(op->getOperand(0));
        })
        .Case([&](StageWriteOp write) {
          addSharedAccess(write.getTile(), write.getStage().getType(), work);
          hasWritten = true;
        })
        .Case([&](StageReadOp read) {
          meet(work);
          addSharedAccess(read, read.getStage().getType(), work);
        })
        .Case([&](LookupOp lookup) {
          work.sharedAccesses += heldOf(lookup);
          work.sharedBytes += heldOf(lookup) * kWordBytes;
        })
        .Case<TakeOp, ReadOp, WriteOp, AtomicOp>([&](auto) { addSingleSharedAccesses(op, work); })
        .Case([&](DotOp dot) { addDot(dot, work); })
        .Case<ReduceOp, PartialReduceOp>([&](auto reduce) {
          addReduction(reduce.getSource(), reduce.getResult(), reduce.getAxis(), work);
        })
        .Case([&](BarrierOp) { ++work.barriers; })
        .Case([&](ShuffleOp) { ++work.shuffles; })
        .Default([&](Operation *) {
          if (op->hasTrait<OpTrait::Elementwise>())
            addArithmetic(op, work);
        });
  }

  void addArithmetic(Operation *op, Work &work) const {
    Value result = op->getResult(0);
    Type type = getElementTypeOrSelf(result);
    work.hasPackedDots |= isa<PackedDotOp>(op);
    if (isa<arith::BitcastOp, arith::TruncIOp, arith::ExtUIOp>(op) ||
        (isa<arith::SelectOp>(op) && testsSettings(op->getOperand(0))))
      return;
    // Two halves go at once.
    double instructions = heldOf(result) * (type.isF16() ? 0.5 : 1);
    if (isa<CastOpInterface>(op))
      work.conversions += instructions;
    else if (!isa<FloatType>(type))
      work.integers += instructions;
    else if (isa<arith::DivFOp, arith::RemFOp>(op) ||
             (!isa<arith::ArithDialect>(op->getDialect()) && !isa<math::FmaOp, math::AbsFOp>(op)))
      work.specials += heldOf(result);
    else if (!isa<arith::MulFOp>(op) || !isFused(op))
      work.floats += instructions;
  }

  void addAccess(Operation *op, Value value, Work &work) const {
    if (!isTile(value.getType()) || !(isa<LoadOp, StoreOp>(op) || indexesRows(op))) {
      work.singleAccesses += heldOf(value);
      return;
    }
    // The cache serves one access at a time, for each line that it touches.
    AxisShare along = sharesOf(tileType(value)).back();
    double run = static_cast<double>(along.vector) * elementBytesOf(value);
    double accesses = static_cast<double>(accessesFor(tileType(value)));
    double lanes = static_cast<double>(std::min(along.lanes.count, width));
    int64_t tileRows = tileType(value).getNumElements() / along.size;
    double rows = std::min(static_cast<double>(width) / lanes, static_cast<double>(tileRows));
    double lines = rows * std::max(lanes * run / kCacheLineBytes, 1.0);
    if (skewed.contains(value)) {
      work.integers += kShiftsAnAccess * accesses;
      accesses *= 2;
    }
    work.globalAccesses += accesses;
    work.cachedBytes += accesses * lines * kCacheLineBytes / static_cast<double>(width);
  }

  static void noteRows(Value loaded, Work &work) {
    RankedTensorType tile = tileType(loaded);
    double bytes = static_cast<double>(tile.getNumElements()) * elementBytesOf(loaded);
    for (const AxisShare &share : sharesOf(tile))
      work.loadsUnevenly |= share.wraps() && !llvm::isPowerOf2_64(share.size);
    if (tile.getRank() < 2 || bytes < work.largestLoadBytes)
      return;
    work.largestLoadBytes = bytes;
    work.rowBytes = bytes / static_cast<double>(tile.getDimSize(0));
  }

  void addLoad(Operation *op, Work &work) {
    Value loaded = op->getResult(0);
    int64_t distance = distanceOf(loaded);
    addAccess(op, loaded, work);
    work.loadedBytes += shareOfBytes(loaded);
    if (isa<LoadOp>(op) && isTile(loaded.getType()))
      noteRows(loaded, work);
    work.loadDistance = std::max(work.loadDistance, static_cast<double>(distance));
    // Workgroups all read the same few scalars, which so stay in the core's cache.
    if (distance == 0 && (isTile(loaded.getType()) || !enclosingLoop(op)))
      wait(work);
  }

  void addSharedAccess(Value tile, StageType stage, Work &work) const {
    double share = static_cast<double>(ShapedType::getNumElements(stage.getShape())) /
                   static_cast<double>(tileType(tile).getNumElements());
    double bytes = heldOf(tile) * elementBytesOf(tile) * std::min(share, 1.0);
    double run =
        fragmentsOf(tile)
            ? 2 * kWordBytes
            : static_cast<double>(sharesOf(tileType(tile))[stage.getContiguousAxis()].vector) *
                  elementBytesOf(tile);
    work.sharedBytes += bytes;
    work.sharedAccesses += bytes / std::min<double>(run, kMaxAccessBytes);
  }

  void addSingleSharedAccesses(Operation *op, Work &work) {
    meet(work);
    double accesses = isa<TakeOp>(op) ? heldOf(op->getResult(0)) : 1;
    work.sharedAccesses += accesses;
    work.sharedBytes += accesses * kWordBytes;
    work.integers += accesses * op->getNumOperands();
  }

  void addDot(DotOp dot, Work &work) {
    meet(work);
    auto [begin, end] = dot.getSummedRange();
    auto depth = static_cast<double>(end - begin);
    SmallVector<AxisShare, 3> shares = sharesOf(dot.getType());
    bool hasFragments = fragmentsOf(dot) != nullptr;
    double narrowest = kWordBytes;
    for (unsigned side : {0, 1}) {
      auto stage = dyn_cast<StageType>(dot->getOperand(side).getType());
      if (!stage)
        continue;
      auto bytes = static_cast<double>(bytesOf(stage.getElementType()));
      double read = depth * static_cast<double>(shares[side].repeats * shares[side].step);
      double run = kMaxAccessBytes;
      if (hasFragments)
        read /= static_cast<double>(width);
      else if (stage.getContiguousAxis() == side)
        run = std::min(run, static_cast<double>(shares[side].vector) * bytes);
      narrowest = std::min(narrowest, bytes);
      work.conversions += !hasFragments && bytes == 2 ? read : 0;
      work.sharedAccesses += read * bytes / run;
      // Without fragments, several lanes want each address, and are served together.
      work.sharedBytes += read * bytes / (hasFragments ? 1 : 2);
    }
    // Bytes go twice as fast as f16 on fragments, and as f32 without.
    (hasFragments ? work.matrix : work.floats) += heldOf(dot) * depth / (narrowest == 1 ? 2 : 1);
  }

  void addReduction(Value source, Value result, unsigned axis, Work &work) const {
    work.floats += source.getDefiningOp<PackedDotOp>() ? 0 : heldOf(source);
    if (fragmentsOf(source)) {
      work.shuffles += heldOf(result) / 2;
      return;
    }
    int halvings = static_cast<int>(halvingsTo(result, source, axis, target).size());
    int bits = llvm::popcount(
        static_cast<uint64_t>(splitAxis(tileType(source), axis, target).shuffledBits));
    work.shuffles += heldOf(result) * (std::exp2(halvings) - 1 + bits - halvings);
  }

  /// Before shared memory is read, those who wrote it meet. They met before writing it, too.
  void meet(Work &work) {
    if (std::exchange(hasWritten, false)) {
      work.barriers += 2;
      isWaiting = false;
    }
  }

  /// Loads with no barrier between them are in flight together.
  void wait(Work &work) { work.waits += std::exchange(isWaiting, true) ? 0 : 1; }

  TargetAttr target;
  int64_t threads, width;
  DenseSet<Operation *> usual;
  FirstThread first;
  SkewedTiles skewed;
  size_t countText = 0;
  bool hasWritten = false, isWaiting = false;
};

} // namespace

std::vector<Stretch> stretchesOf(KernelOp kernel, int64_t width) {
  return WorkCounter(kernel, width).stretches;
}

} // namespace iron
