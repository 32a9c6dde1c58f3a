#include "iron/Analysis/ControlFlow.h"
#include "iron/Analysis/Layouts.h"
#include "iron/Analysis/Memory.h"
#include "iron/Dialect/Emitter.h"
#include "iron/Transforms/Passes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <numeric>

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_STAGEPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

/// The bytes of all the banks of shared memory, side by side.
constexpr int64_t kBankBytes = 128;

/// Rows of an odd number of 16-byte units start in different banks.
StageType paddedStage(ArrayRef<int64_t> shape, Type element, unsigned fastAxis) {
  int64_t unit = kMaxAccessBytes / bytesOf(element), stride = shape[fastAxis];
  if (ShapedType::getNumElements(shape) > stride && stride > 1)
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

/// Cuts the tile until it fits, in whole repeats of both layouts. The last window may overhang.
StageType windowFor(RankedTensorType from, RankedTensorType to, int64_t budget) {
  unsigned fastAxis = fastAxisOf(layoutOf(from).isHeldBySubgroups() ? to : from);
  SmallVector<int64_t> shape(from.getShape());
  auto stage = [&] { return paddedStage(shape, from.getElementType(), fastAxis); };
  for (auto [size, a, b] : llvm::zip(shape, sharesOf(from), sharesOf(to))) {
    int64_t step = std::lcm(a.coverage, b.coverage), steps = llvm::divideCeilSigned(a.size, step);
    for (int64_t parts = 2; size > step && sharedBytesOf(stage()) > budget; ++parts)
      size = llvm::divideCeilSigned(steps, parts) * step;
  }
  return stage();
}

/// Two threads must not write one word, so elements that a thread holds singly take a word each.
Type carrierFor(RankedTensorType tile) {
  Type element = tile.getElementType();
  bool sharesWords = sharesOf(tile)[fastAxisOf(tile)].vector * bytesOf(element) < kWordBytes;
  return element.isInteger(1) || sharesWords ? IntegerType::get(tile.getContext(), 32) : element;
}

/// As `carrierFor`, but fragments load and store nothing but their own elements.
Type carrierFor(ConvertLayoutOp convert) {
  for (RankedTensorType tile : {convert.getType(), convert.getSource().getType()})
    if (Type only = layoutOf(tile).getAccessType())
      return only;
  return carrierFor(convert.getSource().getType());
}

/// Builds a result from each window's visit to a stage. `window` is null if the tile fits whole.
using WindowReader = function_ref<Value(TypedValue<StageType> stage, Value window, Value soFar)>;

Value throughStage(Emitter &emit, Value tile, StageType type, Type result, WindowReader read) {
  TypedValue<StageType> stage = emit.create<StageOp>(type, nullptr);
  int64_t rounds = computeProduct(type.getWindowCounts(tileType(tile)));
  auto visit = [&](Value window, Value soFar) {
    emit.create<StageWriteOp>(tile, stage, window);
    return read(stage, window, soFar);
  };
  if (rounds == 1)
    return visit(nullptr, nullptr);
  Value blank = emit.constant(getElementTypeOrSelf(result), 0);
  return emit.carry(rounds, isTile(result) ? emit.create<SplatOp>(result, blank) : blank, visit);
}

/// A row or a column takes little room, so it can wait in its stage for another write's barrier.
bool isLine(RankedTensorType tile) {
  return llvm::is_contained(tile.getShape(), tile.getNumElements());
}

/// The first op of `op`'s block that uses its result, or holds one that does.
Operation *firstUserOf(Operation *op) {
  Operation *first = nullptr;
  for (Operation *user : op->getUsers())
    if (Operation *here = op->getBlock()->findAncestorOpInBlock(*user);
        !first || here->isBeforeInBlock(first))
      first = here;
  return first ? first : op;
}

void stageConversion(ConvertLayoutOp convert, int64_t budget, bool readsLate) {
  Emitter emit(convert);
  Type carrier = carrierFor(convert);
  Value source = emit(convert.getSource()).resized(carrier);
  RankedTensorType to = convert.getType().clone(carrier);
  Value moved = throughStage(emit, source, windowFor(tileType(source), to, budget), to,
                             [&](Value stage, Value window, Value soFar) -> Value {
                               return emit.create<StageReadOp>(to, stage, window, soFar);
                             });
  if (auto read = moved.getDefiningOp<StageReadOp>(); read && (isLine(to) || readsLate)) {
    read->moveBefore(firstUserOf(convert));
    emit.setInsertionPointAfter(read);
  }
  convert.replaceAllUsesWith(Value(emit(moved).resized(convert.getType().getElementType())));
  convert.erase();
}

/// An index lies in one window, and reads as zero from the others.
Value takeFromWindow(Emitter &emit, TakeOp take, Type result, TypedValue<StageType> stage,
                     Value window, Value soFar) {
  SmallVector<Value> indices(take.getIndices());
  if (!window)
    return emit.create<TakeOp>(result, stage, indices);
  ArrayRef<int64_t> shape = stage.getType().getShape();
  SmallVector<int64_t> counts = stage.getType().getWindowCounts(tileType(take.getSource()));
  for (auto [index, whole, size, count, inside] : llvm::zip(
           indices, tileType(take.getSource()).getShape(), shape, counts, computeStrides(counts))) {
    Num local = emit(index) - emit(window) / inside % count * size;
    index = whole % size == 0 ? local : local.where(emit(index) < whole, -1);
  }
  Type bits = emit.getIntegerType(getElementTypeOrSelf(result).getIntOrFloatBitWidth());
  Num taken = emit.make<TakeOp>(result, stage, indices).resized(bits);
  return (taken | emit(soFar).resized(bits)).as(result);
}

void stageTake(TakeOp take, int64_t budget) {
  Emitter emit(take);
  Type carrier = carrierFor(tileType(take.getSource())), result = carrier;
  if (auto tile = dyn_cast<RankedTensorType>(take.getType()))
    result = tile.clone(carrier);
  Value source = emit(take.getSource()).resized(carrier);
  Value taken = throughStage(emit, source, windowFor(tileType(source), tileType(source), budget),
                             result, [&](TypedValue<StageType> stage, Value window, Value soFar) {
                               return takeFromWindow(emit, take, result, stage, window, soFar);
                             });
  take.replaceAllUsesWith(Value(emit(taken).resized(getElementTypeOrSelf(take.getType()))));
  take.erase();
}

/// Only an element's owner updates it, so threads that hold copies must be told what it found.
void shareOldValues(UpdateOp update, KernelOp kernel, int64_t budget) {
  Value old = update.getOld();
  if (!old || kernel.getThreads())
    return;
  Emitter emit(update);
  emit.setInsertionPointAfter(update);
  if (!isTile(old.getType())) {
    auto layout =
        BlockedLayoutAttr::get(emit.getContext(), {AxisLayoutAttr::getWhole(emit.getContext())});
    auto one = emit.create<SplatOp>(RankedTensorType::get({1}, old.getType(), layout), old);
    old.replaceAllUsesExcept(emit.create<TakeOp>(old.getType(), one, Value(emit.i32(0))), one);
    return;
  }
  int64_t held = kernel.getWorkgroupSizeAttr().getInt();
  for (const AxisShare &share : sharesOf(tileType(old)))
    held *= share.held();
  if (held == tileType(old).getNumElements())
    return;
  auto shared = emit.create<ConvertLayoutOp>(old.getType(), old);
  old.replaceAllUsesExcept(shared, shared);
  stageConversion(shared, budget, /*readsLate=*/false);
}

ScheduleAttr scheduleOf(DotOp dot) { return dot->getParentOfType<KernelOp>().getSchedule(); }

/// Whether operands are staged where they are made, since work after a barrier can overlap the dot.
bool stagesEarly(DotOp dot) {
  return scheduleOf(dot).getSeparateBuffers() == true && fragmentsOf(dot);
}

/// Where a dot reads the left operand (side 0) or the right.
StageType operandStage(DotOp dot, unsigned side, bool isWidened) {
  RankedTensorType tile = tileType(dot->getOperand(side));
  Type element = tile.getElementType();
  unsigned fastAxis = fastAxisOf(tile);
  if (fragmentsOf(dot))
    return paddedStage(tile.getShape(), element, fastAxis);
  // Two threads can write one word only by atomics.
  if (isWidened || (isa<FloatType>(element) && carrierFor(tile) != element))
    element = dot.getType().getElementType();
  bool transposes = isWidened && fastAxis != side && sharesOf(dot.getType())[side].vector > 1 &&
                    !dot->getParentOfType<KernelOp>().getThreads();
  // Neighbouring threads then read within one line, and write within one too if they span it.
  AxisShare writers = sharesOf(tile)[side];
  if (transposes || (fastAxis == side && writers.lanes.count * writers.vector == writers.size &&
                     writers.size * bytesOf(element) % kBankBytes == 0)) {
    SmallVector<int64_t> strides(2, tile.getDimSize(side));
    strides[side] = 1;
    return StageType::get(dot.getContext(), tile.getShape(), element, strides);
  }
  return paddedStage(tile.getShape(), element, fastAxis);
}

/// A left operand that a loop does not change can wait in fragments. It then takes no shared
/// memory, and is not loaded again on each iteration.
void keepInFragments(DotOp dot, TargetAttr target) {
  int64_t maxRegisters = scheduleOf(dot).getResidentRegisters();
  Value tile = dot.getLhs();
  Operation *loop = enclosingLoop(dot);
  if (!fragmentsOf(dot) || !isTile(tile.getType()) || fragmentsOf(tile) || !loop ||
      loop->isAncestor(tile.getParentBlock()->getParentOp()) ||
      carrierFor(tileType(tile)) != dot.getOperandElementType())
    return;
  auto held = tileType(tile).cloneWithEncoding(fragmentsOf(dot).withUse(FragmentUse::Lhs));
  if (registersFor(held, target) > maxRegisters)
    return;
  OpBuilder builder(tile.getParentBlock()->findAncestorOpInBlock(*dot));
  dot.getLhsMutable().assign(builder.create<ConvertLayoutOp>(dot.getLoc(), held, tile));
}

/// Moves the load of attention's values up to the scores' maximum. Staged there, the tile frees its
/// registers for the exponentials, and those can overlap the dot since no barrier lies between.
void loadAtFirstReduction(DotOp dot, const DenseSet<StringAttr> &written) {
  auto load = dot.getRhs().getDefiningOp<LoadOp>();
  if (!load || load->getBlock() != dot->getBlock() ||
      written.contains(memoryNameOf(load.getTensor())))
    return;
  Operation *reduction = nullptr, *op = load->getPrevNode();
  for (; op && !isa<DotOp>(op) && !llvm::is_contained(op->getUsers(), load); op = op->getPrevNode())
    if (isa<ReduceOp>(op))
      reduction = op;
  if (reduction && isa_and_nonnull<DotOp>(op))
    load->moveAfter(reduction);
}

void stageOperand(DotOp dot, OpOperand &operand, StageType stageType) {
  // An operand that a loop does not change is written once, before the loop.
  Value tile = operand.get();
  Emitter emit(tile.getParentBlock()->findAncestorOpInBlock(*dot));
  if (stagesEarly(dot) && tile.getParentBlock() == dot->getBlock())
    emit.setInsertionPointAfterValue(tile);
  emit.setLoc(dot.getLoc());
  Type element = stageType.getElementType();
  RankedTensorType type = tileType(tile).clone(element);
  if (type != tile.getType())
    tile = element.isF32() ? emit.make<arith::ExtFOp>(type, tile)
                           : emit.make<arith::ExtSIOp>(type, tile);
  Value stage = emit.create<StageOp>(stageType, nullptr);
  emit.create<StageWriteOp>(tile, stage, nullptr);
  operand.set(stage);
}

struct StagePass : impl::StagePassBase<StagePass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    TargetAttr target = requireTarget(kernel);
    if (!target || failed(requireLayouts(kernel)))
      return signalPassFailure();
    int64_t budget = conversionBytes(kernel);
    DenseSet<StringAttr> written = writtenMemories(kernel);
    kernel.walk([&](DotOp dot) {
      keepInFragments(dot, target);
      if (stagesEarly(dot))
        loadAtFirstReduction(dot, written);
    });
    // The parts of a packed dot's operand are all written before any is read, and share a barrier.
    bool hasPackedDots =
        kernel.walk([](PackedDotOp) { return WalkResult::interrupt(); }).wasInterrupted();
    kernel.walk([&](ConvertLayoutOp convert) {
      if (!staysInRegisters(convert))
        stageConversion(convert, budget, hasPackedDots);
    });
    kernel.walk([&](UpdateOp update) { shareOldValues(update, kernel, budget); });
    kernel.walk([&](TakeOp take) {
      if (isTile(take.getSource().getType()))
        stageTake(take, budget);
    });
    kernel.walk([&](DotOp dot) {
      bool isWidened = widensOperands(dot, kernel);
      for (unsigned side : {0, 1})
        if (Value tile = dot->getOperand(side); isTile(tile.getType()) && !fragmentsOf(tile))
          stageOperand(dot, dot->getOpOperand(side), operandStage(dot, side, isWidened));
    });
  }
};

} // namespace
} // namespace iron
