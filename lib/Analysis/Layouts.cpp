#include "iron/Analysis/Layouts.h"

#include "iron/Manifest/Types.h"

#include <bit>
#include <numeric>

using namespace mlir;

namespace iron {
namespace {

/// Memory is fetched in sectors of about this size, so shorter runs waste bandwidth.
constexpr int64_t kSectorBytes = 32;
/// Without a known subgroup size, neighbouring threads are placed as if it were this. Any device
/// is right with it, and most are fast.
constexpr int64_t kLikelySubgroupSize = 32;

int64_t ceilDiv(int64_t a, int64_t b) { return llvm::divideCeilSigned(a, b); }

int64_t ceilToPowerOfTwo(int64_t value) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(value)));
}

AxisLayoutAttr makeAxis(MLIRContext *context, int64_t vector, int64_t lanes, int64_t laneStride,
                        int64_t groups = 1, int64_t groupStride = 1) {
  // Unused strides are normalised, so that equal layouts are equal attributes.
  return AxisLayoutAttr::get(context, vector, lanes, lanes > 1 ? laneStride : 1, groups,
                             groups > 1 ? groupStride : 1);
}

/// Whether the left operand (side 0) or the right was contiguous along the sum, in the tensor that
/// it came from.
bool isLoadedAlongSum(DotOp dot, unsigned side) {
  bool transposed = false;
  Value tile = dot->getOperand(side);
  while (Operation *op = tile.getDefiningOp()) {
    if (auto transpose = dyn_cast<TransposeOp>(op)) {
      transposed ^= transpose.getPermutation()[0] == 1;
      tile = transpose.getSource();
    } else if (isElementwise(op)) {
      tile = *llvm::find_if(op->getOperands(), [](Value v) { return isTile(v.getType()); });
    } else {
      break;
    }
  }
  return transposed == (side == 1);
}

struct Split {
  int64_t rows = 1, columns = 1;
};

/// Deals `rows` by `columns` pieces to at most `workers`: the least work each, and then the least
/// operand traffic. With `exact`, every worker gets the same number.
Split splitAmong(int64_t workers, Split pieces, Split pieceSize, bool exact) {
  auto cost = [&](Split split) {
    int64_t height = ceilDiv(pieces.rows, split.rows) * pieceSize.rows;
    int64_t width = ceilDiv(pieces.columns, split.columns) * pieceSize.columns;
    return std::tuple(height * width, height + width, split.rows * split.columns, height);
  };
  Split best;
  for (int64_t rows = 1; rows <= workers; rows *= 2)
    for (int64_t columns = 1; rows * columns <= workers; columns *= 2)
      if ((!exact || (pieces.rows % rows == 0 && pieces.columns % columns == 0)) &&
          cost({rows, columns}) < cost(best))
        best = {rows, columns};
  return best;
}

FragmentLayoutAttr fragmentDotLayout(DotOp dot, KernelOp kernel, FragmentShapeAttr best,
                                     bool isChained) {
  int64_t rows = dot.getType().getDimSize(0), columns = dot.getType().getDimSize(1);
  int64_t subgroups =
      kernel.getWorkgroupSizeAttr().getInt() / kernel.getTargetAttr().getSubgroupSize();
  Split pieces{rows / best.getM(), columns / best.getN()};
  Split split = splitAmong(subgroups, pieces, {best.getM(), best.getN()}, /*exact=*/true);
  if (std::optional<int64_t> chosen = kernel.getSchedule().getSubgroupRows()) {
    split.rows = std::gcd(std::gcd(*chosen, subgroups), pieces.rows);
    split.columns = std::gcd(subgroups / split.rows, pieces.columns);
  } else if (pieces.rows % subgroups == 0 && isChained) {
    // With whole rows, the work between the dots needs nothing from other subgroups.
    split = {subgroups, 1};
  }
  return FragmentLayoutAttr::get(dot.getContext(), best, split.rows, split.columns,
                                 FragmentUse::Acc, -1);
}

/// The dots of a chain have the same rows, and this goes by those alone. So a row stays with the
/// same few lanes throughout, and the work between the dots needs nothing from other subgroups.
Split splitByRows(int64_t rows, int64_t threads, int64_t subgroupSize) {
  constexpr int64_t rowsAThread = 4, fewestAcross = 8, mostAcross = 16;
  rows = ceilToPowerOfTwo(rows);
  int64_t across = std::clamp(threads * rowsAThread / rows, fewestAcross, mostAcross);
  across = std::max(std::min({across, subgroupSize, threads}), threads / rows);
  return {threads / across, across};
}

BlockedLayoutAttr blockedDotLayout(DotOp dot, KernelOp kernel, bool isChained) {
  int64_t threads = kernel.getWorkgroupSizeAttr().getInt();
  int64_t width = kernel.getTargetAttr().getSubgroupSize();
  width = width != 0 ? width : kLikelySubgroupSize;
  int64_t rows = dot.getType().getDimSize(0), columns = dot.getType().getDimSize(1);
  Split split = isChained ? splitByRows(rows, threads, width)
                          : splitAmong(threads, {rows, columns}, {}, /*exact=*/false);

  // An operand that is staged across the sum is read in vectors along the output's axis. One that
  // lies along the sum needs neighbouring threads on neighbouring rows instead, to keep them in
  // different banks. In a chain, one dot's vectors of rows are what the next one reads.
  auto vectorFor = [&](unsigned side, int64_t size, int64_t among) -> int64_t {
    bool isInWords = widensOperands(dot, kernel) || (isChained && side == 0);
    if (!isInWords && isLoadedAlongSum(dot, side))
      return 1;
    int64_t bytes = isInWords ? kWordBytes : bytesOf(dot.getOperandElementType());
    int64_t held = ceilDiv(size, among), longest = std::gcd(size, kMaxAccessBytes / bytes);
    // Idle threads cost less than reading parts of words.
    if (std::gcd(held, longest) * bytes < kWordBytes && held > 1)
      return std::min(ceilToPowerOfTwo(held), longest);
    return std::gcd(held, longest);
  };

  // Shared memory serves a wide read in fewer cycles when pairs of lanes want the same address,
  // so the lowest bit of a lane's number goes to one axis and the next bits to the other.
  int64_t pair = isChained && split.columns >= width ? 1 : std::min<int64_t>(split.rows, 2);
  MLIRContext *context = dot.getContext();
  return BlockedLayoutAttr::get(
      context, {makeAxis(context, vectorFor(0, rows, split.rows), pair, 1, split.rows / pair,
                         pair * split.columns),
                makeAxis(context, vectorFor(1, columns, split.columns), split.columns, pair)});
}

} // namespace

bool isElementwise(Operation *op) {
  return op->hasTrait<OpTrait::Elementwise>() && op->getNumResults() == 1 &&
         isTile(op->getResult(0).getType());
}

CoordinateTiles::CoordinateTiles(KernelOp kernel) {
  constexpr int maxDepth = 32;
  kernel.walk([&](Operation *op) {
    if (!isElementwise(op) &&
        !isa<SplatOp, IotaOp, BroadcastOp, ExpandDimsOp, SqueezeOp, TransposeOp>(op))
      return;
    int depth = 0;
    for (Value operand : op->getOperands())
      if (isTile(operand.getType()))
        depth = std::max(depth, depths.lookup_or(operand, maxDepth) + 1);
    if (depth <= maxDepth)
      depths[op->getResult(0)] = depth;
  });
}

bool hasFlexibleFragments(TargetAttr target) {
  return llvm::all_of(rt::coopmat2Features, [&](const char *name) { return target.has(name); });
}

bool hasExactHalves(TargetAttr target) {
  return target.has("shaderFloat16") && target.has("shaderRoundingModeRTEFloat16") &&
         target.has("shaderDenormPreserveFloat16");
}

bool staysInRegisters(ConvertLayoutOp convert) {
  return layoutOf(convert.getSource())
      .convertsInRegisters(layoutOf(convert.getType()), convert.getType().getShape());
}

SmallVector<AxisShare, 3> sharesOf(RankedTensorType tile) {
  LayoutAttr layout = layoutOf(tile);
  SmallVector<AxisShare, 3> shares;
  for (auto [axis, size] : llvm::enumerate(tile.getShape()))
    shares.push_back(layout.getShare(axis, size));
  return shares;
}

int64_t registersFor(RankedTensorType tile, TargetAttr target) {
  int64_t elements = layoutOf(tile).getElementsPerThread(tile.getShape(), target.getSubgroupSize());
  return ceilDiv(elements * bytesOf(tile.getElementType()), kWordBytes);
}

int64_t accessesFor(RankedTensorType tile) {
  SmallVector<AxisShare, 3> shares = sharesOf(tile);
  int64_t held = 1;
  for (const AxisShare &share : shares)
    held *= share.held();
  return held / std::min(shares.back().vector, kMaxAccessBytes / bytesOf(tile.getElementType()));
}

int64_t shuffleWidth(TargetAttr target) {
  return target.has("subgroupShuffle") ? std::max<int64_t>(target.getSubgroupSize(), 1) : 1;
}

AxisSplit splitAxis(RankedTensorType tile, unsigned axis, TargetAttr target) {
  AxisShare share = sharesOf(tile)[axis];
  int64_t width = shuffleWidth(target);
  auto remainder = [&](Digit digit) {
    int64_t shuffled = std::clamp<int64_t>(width / digit.stride, 1, digit.count);
    return Digit{digit.count / shuffled, digit.stride * shuffled};
  };
  Digit lanes = remainder(share.lanes), groups = remainder(share.groups);
  return {(share.lanes.mask() | share.groups.mask()) & (width - 1),
          makeAxis(tile.getContext(), 1, lanes.count, lanes.stride, groups.count, groups.stride)};
}

BlockedLayoutAttr shortVectorLayout(RankedTensorType tile) {
  AxisLayoutAttr axis = makeAxis(tile.getContext(), kMaxShortVector, 1, 1);
  return BlockedLayoutAttr::get(tile.getContext(),
                                SmallVector<AxisLayoutAttr>(tile.getRank(), axis));
}

BlockedLayoutAttr memoryLayout(RankedTensorType tile, int64_t threads, int64_t atLeast) {
  int64_t bytes = bytesOf(tile.getElementType()), outer = tile.getNumElements();
  int64_t vector = std::gcd(kMaxAccessBytes / bytes, tile.getShape().back());
  while (vector > 1 && vector * bytes > kWordBytes && outer / vector < threads)
    vector /= 2;
  vector = std::max(vector, std::gcd(atLeast, tile.getShape().back()));

  SmallVector<AxisLayoutAttr> axes;
  int64_t stride = 1, runBytes = bytes;
  for (int64_t size : llvm::reverse(tile.getShape())) {
    int64_t pieces = size / vector, available = threads / stride;
    outer /= size;
    // An even deal leaves no thread with copies, if the outer axes can employ the rest.
    int64_t lanes = std::gcd(pieces, available);
    if (lanes * vector * runBytes < kSectorBytes || lanes * outer < available)
      lanes = std::min({ceilToPowerOfTwo(pieces), available,
                        std::max(kLikelySubgroupSize, available / ceilToPowerOfTwo(outer))});
    axes.insert(axes.begin(), makeAxis(tile.getContext(), vector, lanes, stride));
    stride *= lanes;
    runBytes *= size;
    vector = 1;
  }
  return BlockedLayoutAttr::get(tile.getContext(), axes);
}

BlockedLayoutAttr rowLayout(RankedTensorType tile, int64_t threads, int64_t subgroupSize) {
  subgroupSize = std::min(subgroupSize != 0 ? subgroupSize : kLikelySubgroupSize, threads);
  constexpr int64_t halvesAnAccess = kMaxAccessBytes / 2;
  int64_t vector = std::gcd(tile.getDimSize(1), halvesAnAccess);
  int64_t across = std::clamp<int64_t>(threads / ceilToPowerOfTwo(tile.getDimSize(0)), 1,
                                       std::gcd(tile.getDimSize(1) / vector, subgroupSize));
  int64_t down = subgroupSize / across;
  MLIRContext *context = tile.getContext();
  return BlockedLayoutAttr::get(
      context, {makeAxis(context, 1, down, 1, threads / subgroupSize, subgroupSize),
                makeAxis(context, vector, across, down)});
}

LayoutAttr spreadOverBanks(RankedTensorType tile, BlockedLayoutAttr layout) {
  // Eight lanes write 16 bytes each at a time. A padded row of n units is n + 1 long, so their rows
  // must be n apart.
  constexpr int64_t lanesAtOnce = 8;
  if (tile.getRank() != 2)
    return layout;
  AxisLayoutAttr rows = layout.getAxes()[0], columns = layout.getAxes()[1];
  int64_t units = columns.getLanes();
  if (columns.getVector() * bytesOf(tile.getElementType()) != kMaxAccessBytes ||
      units >= lanesAtOnce || units * columns.getVector() != tile.getDimSize(1) ||
      rows.getLanes() < lanesAtOnce)
    return layout;
  int64_t apart = rows.getLanes() / units, stride = rows.getLaneStride();
  return layout.withAxis(
      0, units == 1 ? rows : makeAxis(tile.getContext(), 1, units, stride * apart, apart, stride));
}

bool suitsMemory(RankedTensorType tile, LayoutAttr layout, int64_t threads) {
  if (layout.isHeldBySubgroups())
    return false;
  if (tile.getNumElements() <= threads || tile.getShape().back() == 1)
    return true;
  RankedTensorType laidOut = tile.cloneWithEncoding(layout);
  AxisShare last = sharesOf(laidOut).back();
  int64_t runBytes = last.vector * bytesOf(tile.getElementType());
  bool fillsSectors = last.lanes.stride <= 2 && last.lanes.count * runBytes >= kSectorBytes;
  return runBytes >= kWordBytes && (fastAxisOf(laidOut) + 1 == tile.getRank() || fillsSectors);
}

FragmentShapeAttr fragmentShapeOf(DotOp dot, KernelOp kernel) {
  int64_t rows = dot.getType().getDimSize(0), columns = dot.getType().getDimSize(1);
  ArrayRef<FragmentShapeAttr> listed = kernel.getTargetAttr().getFragments();
  auto fitting = llvm::filter_to_vector(listed, [&](FragmentShapeAttr shape) {
    return shape.getOperand() == dot.getOperandElementType() &&
           shape.getAccumulator() == dot.getType().getElementType() && rows % shape.getM() == 0 &&
           columns % shape.getN() == 0 && dot.getDepth() % shape.getK() == 0;
  });
  if (fitting.empty())
    return nullptr;
  auto volume = [](FragmentShapeAttr s) { return s.getM() * s.getN() * s.getK(); };
  llvm::stable_sort(fitting, [&](auto a, auto b) { return volume(a) > volume(b); });
  return fitting[std::min<size_t>(kernel.getSchedule().getFragment(), fitting.size() - 1)];
}

bool widensOperands(DotOp dot, KernelOp kernel) {
  constexpr int64_t shortestSide = 64, fewestAccumulators = 32;
  Type element = dot.getOperandElementType();
  if (!kernel.getSchedule().getWidenOperands() || element == dot.getType().getElementType())
    return false;
  // A packed dot takes bytes four at a time.
  if (element.isInteger(8))
    return dot.getDepth() % kWordBytes != 0;
  if (kernel.getThreads() || (element.isF16() && !hasExactHalves(kernel.getTargetAttr())))
    return true;
  // Converting at each read takes one instruction. In a small tile, that costs less than twice the
  // shared memory and twice the reads would.
  RankedTensorType sums = dot.getType();
  return *llvm::min_element(sums.getShape()) >= shortestSide &&
         sums.getNumElements() >= fewestAccumulators * kernel.getWorkgroupSizeAttr().getInt();
}

LayoutAttr dotLayout(DotOp dot, KernelOp kernel, bool isChained) {
  if (FragmentShapeAttr shape = fragmentShapeOf(dot, kernel))
    return fragmentDotLayout(dot, kernel, shape, isChained);
  return blockedDotLayout(dot, kernel, isChained);
}

} // namespace iron
