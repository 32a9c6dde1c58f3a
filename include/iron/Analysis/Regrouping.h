// Reshapes that need move no element: those that split one axis in two, or merge two into one,
// where the inner size is a power of two.

#ifndef IRON_ANALYSIS_REGROUPING_H
#define IRON_ANALYSIS_REGROUPING_H

#include "iron/Dialect/Dialect.h"

namespace iron {

struct Regrouping {
  /// The merged axis, which is also the outer of the two.
  unsigned axis;
  int64_t outer, inner;
  /// Whether the op's source has the merged axis.
  bool splits;

  /// None for any other op.
  static std::optional<Regrouping> of(mlir::Operation *op);

  /// Each gives the layout of the other shape that deals elements alike, or null if none does.
  LayoutAttr split(LayoutAttr merged) const { return merged.splitAxis(axis, outer, inner); }
  LayoutAttr merge(LayoutAttr parted) const { return parted.mergeAxes(axis, outer, inner); }
};

} // namespace iron

#endif
