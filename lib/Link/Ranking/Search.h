// Finds, by the cost model, the few configs of a kernel that between them suit most shapes.

#ifndef IRON_LIB_LINK_RANKING_SEARCH_H
#define IRON_LIB_LINK_RANKING_SEARCH_H

#include "../Planning.h"
#include "iron/Model/Machine.h"

namespace iron {

/// The kernels stay their owner's, and are left unchanged. One may be asked for many times.
class Candidates {
public:
  virtual ~Candidates() = default;

  /// The tuning values of each, the author's best guess first.
  virtual llvm::ArrayRef<rt::ValueMap> tunings() const = 0;
  /// Null after a fault, which is reported.
  virtual KernelOp require(size_t index) = 0;
  /// Null if it cannot be made, which is no fault: not all values suit all constants.
  virtual KernelOp find(size_t index) = 0;
};

struct Ranking {
  /// With none, variants have no estimates.
  const Machine *machine = nullptr;
  /// How many configs to keep. With 0 there is no search, and the first that fits is taken.
  size_t most = 0;
  /// What an earlier search kept of this kernel. If any of them fits, that saves another.
  std::vector<Config> shortlist;
};

struct Picks {
  /// First the one that suits most shapes. There are none if the model can say nothing.
  std::vector<Config> configs;
  /// Whether nothing was found that should not spill or starve.
  bool isStrained = false;
};

Picks searchFrom(const Config &start, KernelOp planned, Candidates &candidates,
                 const VariantKey &key, const Ranking &ranking);
Picks pickFromShortlist(Candidates &candidates, const VariantKey &key, const Ranking &ranking);

} // namespace iron

#endif
