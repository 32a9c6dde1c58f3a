// What a layout means for a tile of a given shape, and which layouts suit which work.

#ifndef IRON_ANALYSIS_LAYOUTS_H
#define IRON_ANALYSIS_LAYOUTS_H

#include "iron/Dialect/Dialect.h"

namespace iron {

inline mlir::RankedTensorType tileType(mlir::Value tile) {
  return llvm::cast<mlir::RankedTensorType>(tile.getType());
}

/// Null until layouts are assigned.
inline LayoutAttr layoutOf(mlir::RankedTensorType tile) {
  return llvm::dyn_cast_or_null<LayoutAttr>(tile.getEncoding());
}

inline LayoutAttr layoutOf(mlir::Value tile) { return layoutOf(tileType(tile)); }

/// Whether `op` is `arith` or `math` work on tiles.
bool isElementwise(mlir::Operation *op);

/// Whether a tile is a function of its coordinates and of scalars alone. Such a tile is cheaper to
/// compute again, in any layout, than to keep or to move.
class CoordinateTiles {
public:
  explicit CoordinateTiles(KernelOp kernel);
  bool contains(mlir::Value tile) const { return depths.contains(tile); }

private:
  /// The longest chain of ops behind each.
  llvm::DenseMap<mlir::Value, int> depths;
};

/// The tile's layout if it is in fragments, or else null.
inline FragmentLayoutAttr fragmentsOf(mlir::Value tile) {
  return llvm::dyn_cast_or_null<FragmentLayoutAttr>(tileType(tile).getEncoding());
}

/// Whether fragments can be reduced, change their use and tell their coordinates, in registers.
bool hasFlexibleFragments(TargetAttr target);

/// Whether the device's own f16 serves, which it does where it promises how it rounds and
/// underflows.
bool hasExactHalves(TargetAttr target);

/// Whether a conversion needs no shared memory.
bool staysInRegisters(ConvertLayoutOp convert);

llvm::SmallVector<AxisShare, 3> sharesOf(mlir::RankedTensorType tile);

/// The 32-bit registers that each thread needs for a tile.
int64_t registersFor(mlir::RankedTensorType tile, TargetAttr target);

/// How many accesses each thread makes to load or store a tile.
int64_t accessesFor(mlir::RankedTensorType tile);

/// The axis along which a thread, or failing that its neighbour, holds adjacent elements.
inline unsigned fastAxisOf(mlir::RankedTensorType tile) {
  return layoutOf(tile).getFastAxis(tile.getShape());
}

/// The widest group of threads that can exchange values by shuffles: 1 if there are none.
int64_t shuffleWidth(TargetAttr target);

/// The threads along one axis, split by how they can combine what they hold.
struct AxisSplit {
  /// The bits of a thread's number that shuffles can cross.
  int64_t shuffledBits;
  /// The threads that are left apart after that, with one element each.
  AxisLayoutAttr rest;
};

AxisSplit splitAxis(mlir::RankedTensorType tile, unsigned axis, TargetAttr target);

/// Whether the reduced axis has one element, which every thread along it then holds.
inline bool hasNothingToCombine(ReduceOp reduce) {
  return reduce.getSource().getType().getDimSize(reduce.getAxis()) == 1;
}

/// The layout of a thread-level kernel's tiles: each thread has all of its own.
BlockedLayoutAttr shortVectorLayout(mlir::RankedTensorType tile);

/// The layout for moving a tile to or from memory whose last axis is contiguous. A thread holds
/// `atLeast` elements side by side, if the axis allows.
BlockedLayoutAttr memoryLayout(mlir::RankedTensorType tile, int64_t threads, int64_t atLeast = 1);

/// The layout for work along the rows of a matrix: as few threads as can be share each.
BlockedLayoutAttr rowLayout(mlir::RankedTensorType tile, int64_t threads, int64_t subgroupSize);

/// `layout`, with short rows dealt so that neighbouring threads write them to different banks.
LayoutAttr spreadOverBanks(mlir::RankedTensorType tile, BlockedLayoutAttr layout);

/// Whether a tile in `layout` is stored well enough that converting it first would not pay.
bool suitsMemory(mlir::RankedTensorType tile, LayoutAttr layout, int64_t threads);

/// The fragments that a dot takes: null unless the target lists a shape that divides its tiles.
FragmentShapeAttr fragmentShapeOf(DotOp dot, KernelOp kernel);

/// Whether a dot without fragments converts its operands to the accumulator's type on their way
/// into shared memory. Each is then a word of its own, so it can be transposed on the way too.
bool widensOperands(DotOp dot, KernelOp kernel);

/// The layout of a dot's accumulator, which is in fragments if it has any. A dot in a chain gives
/// each subgroup whole rows, if it can.
LayoutAttr dotLayout(DotOp dot, KernelOp kernel, bool isChained);

} // namespace iron

#endif
