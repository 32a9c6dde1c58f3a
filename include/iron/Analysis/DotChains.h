// How data flows between dots. In attention,
//
//   scores = dot(q, k);  weights = exp(scores - max(scores));  out = dot(weights, v, out)
//
// the first dot feeds the second, and `scores` and `weights` are tiles around the first.

#ifndef IRON_ANALYSIS_DOTCHAINS_H
#define IRON_ANALYSIS_DOTCHAINS_H

#include "iron/Analysis/Layouts.h"

namespace iron {

class DotChains {
public:
  DotChains(KernelOp kernel, const CoordinateTiles &coordinateTiles);

  bool empty() const { return feeding.empty(); }
  /// Whether its result leads to the left operand of a dot, through elementwise work and variables.
  bool feedsDot(DotOp dot) const { return feeding.contains(dot); }
  /// Whether it feeds a dot, or is fed by one.
  bool isChained(DotOp dot) const { return feeding.contains(dot) || fed.contains(dot); }
  /// The dots whose results `tile` is made from, or meets element for element.
  llvm::SmallVector<DotOp, 2> dotsAround(mlir::Value tile) const { return around.lookup(tile); }

private:
  llvm::DenseSet<mlir::Operation *> feeding, fed;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<DotOp, 2>> around;
};

} // namespace iron

#endif
