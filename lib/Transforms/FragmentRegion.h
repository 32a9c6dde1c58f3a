// Which tiles stay in a dot's fragments.
//
// Work on an accumulator is done in place where a move through shared memory would be repeated: on
// the way to another dot, or round a loop. Flexible fragments also keep what leads to a reduction
// or to a left operand, if that needs no other subgroup. An epilogue leaves, and gets wide stores
// and ragged edges as other tiles do.

#ifndef IRON_LIB_TRANSFORMS_FRAGMENTREGION_H
#define IRON_LIB_TRANSFORMS_FRAGMENTREGION_H

#include "iron/Analysis/Layouts.h"

namespace iron {

class FragmentRegion {
public:
  using Reach = llvm::function_ref<void(mlir::Value, LayoutAttr)>;

  explicit FragmentRegion(KernelOp kernel);

  /// Offers a layout to each neighbour of `tile` that should be in fragments with it.
  void spread(mlir::Value tile, FragmentLayoutAttr layout, Reach reach) const;

  /// The layout in which a reduction or a dot can take a tile that has `own`, or null if the tile
  /// must leave the fragments.
  LayoutAttr layoutKeptBy(mlir::OpOperand &use, FragmentLayoutAttr own,
                          const llvm::DenseMap<mlir::Value, LayoutAttr> &layouts) const;

  /// Whether `op`, which gives a function of coordinates, can be done again in `layout`.
  bool canRecompute(mlir::Operation *op, LayoutAttr layout) const;

private:
  static void want(mlir::Value start, llvm::DenseSet<mlir::Value> &tiles);
  bool isWanted(mlir::Value tile, FragmentLayoutAttr layout) const;
  bool canReduce(ReduceOp reduce, FragmentLayoutAttr layout) const;

  bool isFlexible;
  /// The tiles that are worth keeping, should fragments reach them.
  llvm::DenseSet<mlir::Value> wanted;
  /// Those that are, if one subgroup holds the whole of axis 0, or of axis 1.
  std::array<llvm::DenseSet<mlir::Value>, 2> wantedWhole;
};

} // namespace iron

#endif
