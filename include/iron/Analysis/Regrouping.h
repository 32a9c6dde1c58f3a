// Reshapes that need move no element: those that split one axis in two, or merge two into one.
//
// A layout deals the digits of a coordinate, lowest first, to a thread's vector, to lanes, to
// groups and to repeats. If the inner size is a power of two, a split only parts those digits.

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
  BlockedLayoutAttr split(LayoutAttr merged) const;
  BlockedLayoutAttr merge(LayoutAttr parted) const;
};

} // namespace iron

#endif
