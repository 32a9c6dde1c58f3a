// How lanes reduce many results at once. In each step a lane keeps half of its results, and trades
// the rest for its partner's share of that half. So 16 results among 32 lanes take 16 shuffles, and
// not 80, but end up in different lanes.

#ifndef IRON_ANALYSIS_HALVINGS_H
#define IRON_ANALYSIS_HALVINGS_H

#include "iron/Dialect/Dialect.h"

namespace iron {

struct Halving {
  /// Lanes with `laneBit` keep the odd repeats along `axis`.
  unsigned axis;
  int64_t laneBit;
  /// Of the partial results afterwards.
  BlockedLayoutAttr layout;
};

/// The steps by which to reduce `source` along `axis`. None if they would gain little.
llvm::SmallVector<Halving> halvingsOf(mlir::RankedTensorType source, unsigned axis,
                                      TargetAttr target);

/// Those steps, if `result` is laid out as they leave it.
llvm::SmallVector<Halving> halvingsTo(mlir::Value result, mlir::Value source, unsigned axis,
                                      TargetAttr target);

} // namespace iron

#endif
