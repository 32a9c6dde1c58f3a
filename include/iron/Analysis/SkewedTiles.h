// Tiles whose rows may be unaligned, and are read as aligned vectors all the same.

#ifndef IRON_ANALYSIS_SKEWEDTILES_H
#define IRON_ANALYSIS_SKEWEDTILES_H

#include "iron/Dialect/Dialect.h"

namespace iron {

/// Loads of small elements in loops, unless their rows are sure to be aligned, and the variables
/// that carry nothing else. They are kept as they were read, in half as many registers again. A
/// load outside a loop mostly turns out aligned, and would only lose by that.
class SkewedTiles {
public:
  explicit SkewedTiles(KernelOp kernel);
  bool contains(mlir::Value tile) const { return tiles.contains(tile); }

private:
  llvm::DenseSet<mlir::Value> tiles;
};

} // namespace iron

#endif
