// Every collective is built from one exchange between lanes: a shuffle if both lanes lie in one
// subgroup, and otherwise a pass through shared memory. Each use of that memory ends in a barrier,
// so the next can start without one.

#include "iron/Analysis/Layouts.h"
#include "iron/Dialect/Emitter.h"
#include "iron/Transforms/Passes.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_LOWERCOLLECTIVESPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

class Collectives {
public:
  explicit Collectives(KernelOp kernel)
      : kernel(kernel), emit(kernel), threads(kernel.getThreadsAttr().getInt()),
        subgroup(shuffleWidth(kernel.getTargetAttr())),
        width(kernel.getSimd() ? kernel.getSimdAttr().getInt() : subgroup) {}

  void lower(Operation *op) {
    emit.setInsertionPoint(op);
    emit.setLoc(op->getLoc());
    Value result =
        TypeSwitch<Operation *, Value>(op)
            .Case([&](SimdSizeOp) { return emit.i32(width); })
            .Case([&](SimdLaneOp) { return thread() & (width - 1); })
            .Case([&](SimdIdOp) { return thread() >> llvm::Log2_64(width); })
            .Case([&](SimdShuffleOp shuffle) {
              Num lane = emit(shuffle.getLane()) & (width - 1);
              return shuffle.getIsXor() ? fromFlipped(emit(shuffle.getValue()), lane, width)
                                        : fromLane(emit(shuffle.getValue()), lane);
            })
            .Case([&](SimdReduceOp r) { return butterfly(r.getKind(), emit(r.getValue()), width); })
            .Case([&](SimdScanOp s) { return scan(s.getKind(), emit(s.getValue())); })
            .Case([&](WorkgroupReduceOp r) { return reduceAll(r.getKind(), emit(r.getValue())); })
            .Default([](Operation *) { return nullptr; });
    if (!result)
      return;
    op->getResult(0).replaceAllUsesWith(result);
    op->erase();
  }

private:
  Num thread() { return emit.make<ThreadIdOp>(); }
  void barrier() { emit.create<BarrierOp>(); }

  /// Cells are integers, so that one array serves every type of a width.
  Value cellsFor(Type type) {
    Type cell = emit.getIntegerType(type.getIntOrFloatBitWidth());
    Value &array = cells[cell];
    if (!array) {
      int64_t count = width > subgroup ? threads : threads / subgroup;
      array = OpBuilder::atBlockBegin(kernel.getBody())
                  .create<AllocOp>(emit.getLoc(),
                                   emit.getType<ArrayType>(count, cell, Space::Shared), nullptr);
    }
    return array;
  }

  void put(Num value, Num index) {
    Value array = cellsFor(value.type());
    emit.create<WriteOp>(value.as(cast<ArrayType>(array.getType()).getElementType()), array, index);
  }

  Num get(Type type, Num index) {
    Value array = cellsFor(type);
    return emit.make<ReadOp>(cast<ArrayType>(array.getType()).getElementType(), array, index)
        .as(type);
  }

  Num throughMemory(Num value, Num sourceThread) {
    put(value, thread());
    barrier();
    Num other = get(value.type(), sourceThread);
    barrier();
    return other;
  }

  /// `mask` is less than `reach`.
  Num fromFlipped(Num value, Num mask, int64_t reach) {
    if (reach == 1)
      return value;
    return reach <= subgroup ? emit.make<ShuffleOp>(value, mask, /*is_xor=*/true)
                             : throughMemory(value, thread() ^ mask);
  }

  Num fromLane(Num value, Num lane) {
    if (width == 1)
      return value;
    Num source = (thread() & -width) | lane;
    return width <= subgroup ? emit.make<ShuffleOp>(value, source & (subgroup - 1), false)
                             : throughMemory(value, source);
  }

  Num butterfly(Combine kind, Num value, int64_t lanes) {
    for (int64_t mask = 1; mask < lanes; mask *= 2)
      value = value.combineAlike(kind, fromFlipped(value, emit.i32(mask), mask * 2));
    return value;
  }

  Num scan(Combine kind, Num value) {
    Num lane = thread() & (width - 1);
    for (int64_t back = 1; back < width; back *= 2) {
      Num combined = fromLane(value, (lane - back) & (width - 1)).combine(kind, value);
      value = combined.where(lane >= back, value);
    }
    return value;
  }

  /// Each subgroup's result, or each thread's value, goes to a cell. A tree then folds the cells
  /// until few enough are left for every thread to read.
  Num reduceAll(Combine kind, Num value) {
    constexpr int64_t fanIn = 8;
    Type type = value.type();
    value = butterfly(kind, value, subgroup);
    int64_t count = threads / subgroup;
    if (count == 1)
      return value;
    emit.branch((thread() & (subgroup - 1)).equals(0),
                [&] { put(value, thread() >> llvm::Log2_64(subgroup)); });
    barrier();

    auto fold = [&](Num first, int64_t stride) {
      int64_t others = llvm::divideCeilSigned(count, stride) - 1;
      return emit.carry(others, get(type, first), [&](Num other, Num sum) {
        Num index = first + (other + 1) * stride;
        Num present = count % stride == 0 ? emit.truth(true) : index.below(count);
        return emit.guarded(present, [&] { return sum.combine(kind, get(type, index)); }, sum);
      });
    };
    while (count > fanIn) {
      int64_t next = llvm::divideCeilSigned(count, fanIn);
      emit.branch(thread().below(next), [&] { put(fold(thread(), next), thread()); });
      barrier();
      count = next;
    }
    Num total = fold(emit.i32(0), 1);
    barrier();
    return total;
  }

  KernelOp kernel;
  Emitter emit;
  int64_t threads, subgroup, width;
  DenseMap<Type, Value> cells;
};

struct LowerCollectivesPass : impl::LowerCollectivesPassBase<LowerCollectivesPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    if (!requireTarget(kernel))
      return signalPassFailure();
    if (!kernel.getThreads())
      return;
    Collectives collectives(kernel);
    kernel.getBody()->walk([&](Operation *op) { collectives.lower(op); });
  }
};

} // namespace
} // namespace iron
