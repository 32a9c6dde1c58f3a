// Where the elements of a load or a store are in memory, and whether they exist.

#ifndef IRON_LIB_CONVERSION_TILESTOTHREADS_TENSORWINDOW_H
#define IRON_LIB_CONVERSION_TILESTOTHREADS_TENSORWINDOW_H

#include "Distributor.h"

namespace iron {

/// A tile access has two paths, and one uniform test between them:
///
///   alignment proven:      wide and unchecked in the interior, wide and checked at the edge
///   alignment not proven:  wide and checked if it turns out aligned, else element by element
///
/// A skewed tile has three: wide and unchecked in the interior, wide and checked where only whole
/// runs can be outside, and else element by element.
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

  /// Of the access that starts `skip` elements along the first row.
  Address addressInRow(const Index &skip, Path path);

  /// Emits `body` for each path that a tile may take.
  void branch(mlir::RankedTensorType tile, llvm::function_ref<void(Path)> body);
  /// The same for `length` elements of the first row.
  void branchOnRow(int64_t length, llvm::function_ref<void(Path)> body);
  /// The same for a skewed tile, whose wide paths read nothing past the end of a row. Only one that
  /// is read often is worth an unchecked path.
  void branchOnSkewed(mlir::RankedTensorType tile, bool isOften,
                      llvm::function_ref<void(Path)> body);

private:
  Address address(llvm::ArrayRef<Index> coordinates, Path path);
  /// An i32 in the type that offsets are worked out in.
  Num asOffset(mlir::Value value);
  mlir::Value withoutWrapping(mlir::Value value, int depthLeft);
  int64_t accessWidth(int64_t runWidth);
  Num isInterior(unsigned axis, int64_t length);
  Num isAligned(int64_t rowLength, int64_t width);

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
