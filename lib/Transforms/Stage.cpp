#include "iron/Analysis/Layouts.h"
#include "iron/Analysis/Memory.h"
#include "iron/Dialect/Emitter.h"
#include "iron/Transforms/Passes.h"

#include <numeric>

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_STAGEPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

/// A layout change may take this much, with its padding. More would crowd other workgroups out.
constexpr int64_t kConversionBytes = 18L * 1024;

/// Rows of an odd number of 16-byte units start in different banks.
StageType paddedStage(ArrayRef<int64_t> shape, Type element, unsigned fastAxis) {
  int64_t unit = kMaxAccessBytes / bytesOf(element), stride = shape[fastAxis];
  if (ShapedType::getNumElements(shape) > stride)
    stride = (llvm::divideCeilSigned(stride, unit) | 1) * unit;
  SmallVector<int64_t> strides(shape.size(), 1);
  for (unsigned axis = shape.size(); axis-- > 0;) {
    if (axis != fastAxis) {
      strides[axis] = stride;
      stride *= shape[axis];
    }
  }
  return StageType::get(element.getContext(), shape, element, strides);
}

/// Halves the tile until it fits, in whole repeats of both layouts.
StageType windowFor(RankedTensorType from, RankedTensorType to, int64_t budget) {
  unsigned fastAxis = fastAxisOf(isa<BlockedLayoutAttr>(from.getEncoding()) ? from : to);
  SmallVector<int64_t> shape(from.getShape());
  auto stage = [&] { return paddedStage(shape, from.getElementType(), fastAxis); };
  for (auto [size, a, b] : llvm::zip(shape, sharesOf(from), sharesOf(to))) {
    int64_t step = std::lcm(a.coverage, b.coverage);
    for (int64_t smaller = size - step; a.size % step == 0 && smaller > 0; smaller -= step)
      if (a.size % smaller == 0 && sharedBytesOf(stage()) > budget)
        size = smaller;
  }
  return stage();
}

Value castElements(Emitter &emit, Value tile, Type element) {
  RankedTensorType from = tileType(tile), to = from.clone(element);
  unsigned fromBits = from.getElementTypeBitWidth(), toBits = to.getElementTypeBitWidth();
  if (fromBits == toBits)
    return emit(tile).as(to);
  Value bits = emit(tile).as(from.clone(emit.getIntegerType(fromBits)));
  Type resized = from.clone(emit.getIntegerType(toBits));
  return (toBits > fromBits ? emit.make<arith::ExtUIOp>(resized, bits)
                            : emit.make<arith::TruncIOp>(resized, bits))
      .as(to);
}

Value exchange(Emitter &emit, Value tile, RankedTensorType to, int64_t budget) {
  StageType type = windowFor(tileType(tile), to, budget);
  Value stage = emit.create<StageOp>(type, nullptr);
  int64_t rounds = to.getNumElements() / ShapedType::getNumElements(type.getShape());
  if (rounds == 1) {
    emit.create<StageWriteOp>(tile, stage, nullptr);
    return emit.create<StageReadOp>(to, stage, nullptr, nullptr);
  }
  Value blank = emit.create<SplatOp>(to, emit.constant(to.getElementType(), 0));
  Value first = emit.i32(0), end = emit.i32(rounds), step = emit.i32(1);
  auto loop = emit.create<scf::ForOp>(
      first, end, step, blank, [&](OpBuilder &body, Location at, Value round, ValueRange rest) {
        body.create<StageWriteOp>(at, tile, stage, round);
        Value next = body.create<StageReadOp>(at, to, stage, round, rest[0]);
        body.create<scf::YieldOp>(at, next);
      });
  loop->setAttr(kUnrollAttr, emit.getUnitAttr());
  return loop.getResult(0);
}

void stageConversion(ConvertLayoutOp convert, int64_t budget) {
  Emitter emit(convert);
  RankedTensorType from = convert.getSource().getType();
  // Two threads must not write one word, so elements that a thread holds singly take a word each.
  Type element = from.getElementType(), carrier = element;
  if (element.isInteger(1) ||
      sharesOf(from)[fastAxisOf(from)].vector * bytesOf(element) < kWordBytes)
    carrier = emit.getI32Type();
  Value moved = exchange(emit, castElements(emit, convert.getSource(), carrier),
                         convert.getType().clone(carrier), budget);
  convert.replaceAllUsesWith(castElements(emit, moved, element));
  convert.erase();
}

/// The type in which a dot reads its operands. Without fragments it reads each one many times, so
/// widening beforehand pays, except for bytes that a packed dot takes four at a time.
Type stagedElementType(DotOp dot) {
  Type element = dot.getOperandElementType();
  if (isa<FragmentLayoutAttr>(dot.getType().getEncoding()) ||
      dot->getParentOfType<KernelOp>().getChoice("widen") == 0 ||
      (element.isInteger(8) && dot.getDepth() % kWordBytes == 0))
    return element;
  return dot.getType().getElementType();
}

void stageOperand(DotOp dot, OpOperand &operand, Type element) {
  // An operand that a loop does not change is written once, before the loop.
  Value tile = operand.get();
  Emitter emit(tile.getParentBlock()->findAncestorOpInBlock(*dot));
  emit.setLoc(dot.getLoc());
  RankedTensorType type = tileType(tile).clone(element);
  if (type != tile.getType())
    tile = element.isF32() ? emit.make<arith::ExtFOp>(type, tile)
                           : emit.make<arith::ExtSIOp>(type, tile);
  Value stage =
      emit.create<StageOp>(paddedStage(type.getShape(), element, fastAxisOf(type)), nullptr);
  emit.create<StageWriteOp>(tile, stage, nullptr);
  operand.set(stage);
}

struct StagePass : impl::StagePassBase<StagePass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    TargetAttr target = requireTarget(kernel);
    if (!target || failed(requireLayouts(kernel)))
      return signalPassFailure();
    int64_t budget = std::min(kConversionBytes, target.getSharedBytes() * 9 / 16);
    kernel.walk([&](ConvertLayoutOp convert) { stageConversion(convert, budget); });
    kernel.walk([&](DotOp dot) {
      Type element = stagedElementType(dot);
      for (OpOperand *operand : {&dot.getLhsMutable(), &dot.getRhsMutable()})
        if (isTile(operand->get().getType()))
          stageOperand(dot, *operand, element);
    });
  }
};

} // namespace
} // namespace iron
