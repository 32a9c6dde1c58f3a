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

  BlockedLayoutAttr split(BlockedLayoutAttr merged) const;
  /// Null if no layout of the merged axis deals elements as `parted` does.
  BlockedLayoutAttr merge(BlockedLayoutAttr parted) const;
};

/// Whether two layouts put each element of an axis in the same place of the same threads.
bool dealAlike(AxisLayoutAttr a, AxisLayoutAttr b, int64_t size);

} // namespace iron

#endif
