// Compiles a kernel for one target: the first candidate that fits, or those that the model picks.

#ifndef IRON_LIB_LINK_VARIANTCOMPILER_H
#define IRON_LIB_LINK_VARIANTCOMPILER_H

#include "Ranking/Search.h"

namespace iron {

struct CompiledVariant {
  /// Complete but for its target's name.
  rt::Variant variant;
  std::vector<uint32_t> binary;
};

/// Variants for the same calls, among which the runtime picks by estimated time. Never empty.
using Rivals = std::vector<CompiledVariant>;

/// No candidate fits the target.
struct Misfit {
  std::string reason;
};

using Outcome = std::variant<Rivals, Misfit>;

/// Failure is for a fault in the kernel, which has been reported. A kernel that has no use for the
/// key's narrowing is a misfit.
mlir::FailureOr<Outcome> compileVariants(Candidates &candidates, const VariantKey &key,
                                         const Ranking &ranking);

} // namespace iron

#endif
