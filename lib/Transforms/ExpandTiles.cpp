#include "iron/Analysis/Layouts.h"
#include "iron/Dialect/Emitter.h"
#include "iron/Transforms/Passes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_EXPANDTILESPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

SmallVector<int64_t> withoutUnitAxes(ArrayRef<int64_t> shape) {
  return llvm::filter_to_vector(shape, [](int64_t size) { return size != 1; });
}

/// `tile` in `shape`, which differs from its own only by axes of size 1.
Value changeUnitAxes(Emitter &emit, Value tile, ArrayRef<int64_t> shape) {
  for (size_t axis = 0; tileType(tile).getShape() != shape;) {
    SmallVector<int64_t> next(tileType(tile).getShape());
    if (axis < next.size() && axis < shape.size() && next[axis] == shape[axis]) {
      ++axis;
    } else if (axis < shape.size() && shape[axis] == 1) {
      next.insert(next.begin() + axis, 1);
      tile = emit.create<ExpandDimsOp>(tileType(tile).clone(next), tile, axis);
    } else {
      next.erase(next.begin() + axis);
      tile = emit.create<SqueezeOp>(tileType(tile).clone(next), tile, axis);
    }
  }
  return tile;
}

/// For each axis, the tile of coordinates along it.
SmallVector<Value> coordinatesOf(Emitter &emit, RankedTensorType tile) {
  RankedTensorType indices = tile.clone(emit.getI32Type());
  SmallVector<Value> coordinates;
  for (auto [axis, size] : llvm::enumerate(tile.getShape())) {
    SmallVector<int64_t> line(tile.getRank(), 1);
    line[axis] = size;
    Value along = changeUnitAxes(emit, emit.create<IotaOp>(indices.clone({size})), line);
    coordinates.push_back(along.getType() == indices ? along
                                                     : emit.create<BroadcastOp>(indices, along));
  }
  return coordinates;
}

/// The steps, each a regrouping, that lead from one shape to another with no axis of size 1. None
/// if a size is in the way.
std::optional<SmallVector<SmallVector<int64_t>>> regroupingsBetween(SmallVector<int64_t> shape,
                                                                    ArrayRef<int64_t> goal) {
  SmallVector<SmallVector<int64_t>> steps;
  // From the last axis back, since only inner sizes must be powers of two.
  for (size_t done = 0; done < goal.size();) {
    auto *axis = shape.end() - 1 - done;
    int64_t wanted = goal[goal.size() - 1 - done], inner = *axis % wanted == 0 ? wanted : *axis;
    if (*axis == wanted) {
      ++done;
      continue;
    }
    if (!llvm::isPowerOf2_64(inner))
      return std::nullopt;
    if (inner == wanted) {
      *axis /= inner;
      shape.insert(axis + 1, inner);
    } else {
      axis[-1] *= inner;
      shape.erase(axis);
    }
    steps.push_back(shape);
  }
  return steps;
}

Value expand(Emitter &emit, ReshapeOp op) {
  ArrayRef<int64_t> from = op.getSource().getType().getShape(), to = op.getType().getShape();
  if (withoutUnitAxes(from) == withoutUnitAxes(to))
    return changeUnitAxes(emit, op.getSource(), to);
  if (auto steps = regroupingsBetween(withoutUnitAxes(from), withoutUnitAxes(to))) {
    Value tile = changeUnitAxes(emit, op.getSource(), withoutUnitAxes(from));
    for (ArrayRef<int64_t> shape : *steps)
      tile = emit.create<ReshapeOp>(op.getType().clone(shape), tile);
    return changeUnitAxes(emit, tile, to);
  }
  SmallVector<Value> coordinates = coordinatesOf(emit, op.getType()), indices;
  Num linear = emit(coordinates.front());
  for (auto [coordinate, size] : llvm::drop_begin(llvm::zip(coordinates, to)))
    linear = linear * size + coordinate;
  for (auto [size, stride] : llvm::zip(from, computeStrides(from)))
    indices.push_back(linear / stride % size);
  return emit.create<TakeOp>(op.getType(), op.getSource(), indices);
}

Value expand(Emitter &emit, SliceOp op) {
  SmallVector<Value> indices = coordinatesOf(emit, op.getType());
  for (auto [index, start, step] : llvm::zip(indices, op.getStarts(), op.getSteps()))
    index = emit(index) * step + start;
  return emit.create<TakeOp>(op.getType(), op.getSource(), indices);
}

Value expand(Emitter &emit, ConcatOp op) {
  SmallVector<Value> indices = coordinatesOf(emit, op.getType());
  Num along = emit(indices[op.getAxis()]);
  Value joined;
  int64_t start = 0;
  for (Value part : op.getParts()) {
    indices[op.getAxis()] = along - start;
    Num moved = emit.make<TakeOp>(op.getType(), part, indices);
    joined = joined ? moved.where(along >= start, joined) : moved;
    start += tileType(part).getDimSize(op.getAxis());
  }
  return joined;
}

/// Each round combines every element with the one twice as far back as the round before did.
Value expand(Emitter &emit, ScanOp op) {
  RankedTensorType type = op.getSource().getType();
  SmallVector<Value> indices = coordinatesOf(emit, type);
  Num along = emit(indices[op.getAxis()]);
  return emit.carry(
      llvm::Log2_64_Ceil(type.getDimSize(op.getAxis())), op.getSource(),
      [&](Num round, Num running) {
        Num earlier = along - (emit.i32(1) << round);
        indices[op.getAxis()] = earlier;
        Num combined = emit.make<TakeOp>(type, running, indices).combine(op.getKind(), running);
        return combined.where(earlier >= 0, running);
      },
      /*unroll=*/false);
}

struct ExpandTilesPass : impl::ExpandTilesPassBase<ExpandTilesPass> {
  void runOnOperation() override {
    getOperation().walk([](Operation *any) {
      TypeSwitch<Operation *>(any).Case<ReshapeOp, SliceOp, ConcatOp, ScanOp>([](auto op) {
        Emitter emit(op);
        op.getResult().replaceAllUsesWith(expand(emit, op));
        op.erase();
      });
    });
  }
};

} // namespace
} // namespace iron
