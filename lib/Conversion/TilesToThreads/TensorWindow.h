// Where the elements of a load or a store are in memory, and whether they exist.

#ifndef IRON_LIB_CONVERSION_TILESTOTHREADS_TENSORWINDOW_H
#define IRON_LIB_CONVERSION_TILESTOTHREADS_TENSORWINDOW_H

#include "Distributor.h"

namespace iron {

/// A tile access has two paths, and one uniform test between them:
///
///   alignment proven:      wide and unchecked in the interior, wide and checked at the edge
///   alignment not proven:  wide and checked if it turns out aligned, else element by element
struct Path {
  /// Elements in one access.
  int64_t width;
  bool checked;
};

struct Address {
  mlir::Value buffer;
  /// Counts accesses of the path's width.
  Num index;
  Num inside;
};

/// The part of a tensor from `starts` onward.
class TensorWindow {
public:
  TensorWindow(Distributor &state, mlir::Value tensor, llvm::ArrayRef<mlir::Value> starts);

  Address firstElement();
  /// Of the access that starts `skip` elements into a run.
  Address address(const Share &share, const Run &run, const Index &skip, Path path);

  /// Emits `body` for each path that a tile may take.
  void branch(mlir::RankedTensorType tile, llvm::function_ref<void(Path)> body);

private:
  Address address(llvm::ArrayRef<Index> coordinates, Path path);
  /// An i32 in the type that offsets are worked out in.
  Num asOffset(mlir::Value value);
  mlir::Value withoutWrapping(mlir::Value value, int depthLeft);
  Num isInterior(mlir::RankedTensorType tile, unsigned axis);
  Num isAligned(mlir::RankedTensorType tile, int64_t width);

  Emitter &emit;
  ViewOp view;
  llvm::SmallVector<mlir::Value> starts;
  /// An optional tensor that is absent has no elements, whatever its sizes say.
  mlir::Value isPresent;
  bool usesAddresses;
  /// A tile of more accesses than this gets an unchecked path for the tensor's interior.
  int64_t predicateLimit;
  /// The view's offset and then its strides, in the type of offsets.
  llvm::SmallVector<Num> geometry;
  llvm::DenseMap<mlir::Value, mlir::Value> widened;
};

} // namespace iron

#endif
