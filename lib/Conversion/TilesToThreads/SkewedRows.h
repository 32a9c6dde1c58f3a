// Rows of small elements that are dense, but start at any place in an aligned vector: their skew.
// A run lies within one aligned vector and half of a neighbour, so it takes two reads:
//
//   vectors   |0 1 2 3 4 5 6 7|0 1 2 3 4 5 6 7|
//   skew 3    [      r r r r r][r r r  ]            a whole vector, and then half of one
//   skew 5            [  r r r][r r r r r      ]    half of one, and then a whole one
//
// Shifting the run into place would wait for those reads. So the tile is kept as it was read, round
// a pipelined loop too, and whatever uses it does the shifting.

#ifndef IRON_LIB_CONVERSION_TILESTOTHREADS_SKEWEDROWS_H
#define IRON_LIB_CONVERSION_TILESTOTHREADS_SKEWEDROWS_H

#include "Share.h"

namespace iron {

/// One thread's share of one of the `SkewedTiles`. Each run takes the room of two: the whole
/// vector, and then the half with the skew.
class SkewedShare {
public:
  SkewedShare(Emitter &emit, mlir::RankedTensorType tile, KernelOp kernel);

  /// For making and copying its arrays.
  const Share &storage() const { return kept; }

  /// A run that has the same skew as `run`, and is the same for as many runs as can be.
  Run leaderOf(Run run) const;

  /// Where the whole vector and the half are, each in units of its own size, for the run that
  /// starts at `element` of a buffer.
  std::pair<Num, Num> locate(Num element, Num skew) const;

  void write(mlir::Value array, const Run &run, llvm::ArrayRef<mlir::Value> whole,
             llvm::ArrayRef<mlir::Value> half, mlir::Value skew) const;
  /// Gives the elements in their places.
  Elements read(mlir::Value array, const Run &run) const;

private:
  Elements readVector(mlir::Value array, const Run &run) const;

  Emitter &emit;
  Share share, kept;
  unsigned lastAxis;
  int64_t width;
};

} // namespace iron

#endif
