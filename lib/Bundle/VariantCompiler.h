// Compiles one variant: finds the first candidate that fits a target, and lowers it.

#ifndef IRON_LIB_BUNDLE_VARIANTCOMPILER_H
#define IRON_LIB_BUNDLE_VARIANTCOMPILER_H

#include "iron/Bundle/BundleBuilder.h"
#include "iron/Transforms/Narrowing.h"

namespace iron {

struct CompiledVariant {
  /// Complete but for its target's name and its module's.
  rt::Variant variant;
  std::vector<uint32_t> binary;
};

/// Which calls a variant serves.
enum class Addressing : uint8_t {
  /// Bound tensors whose rows are dense and aligned.
  Aligned,
  /// Bound tensors of any strides.
  Strided,
  /// Tensors of any span, by their device addresses.
  Unbound,
};

/// No candidate fits the target.
struct Misfit {
  std::string reason;
};

using Outcome = std::variant<CompiledVariant, Misfit>;

/// Failure is for a fault in the kernel, which has been reported. A kernel that has no use for
/// `narrowing` is a misfit.
mlir::FailureOr<Outcome> compileVariant(Candidates candidates, TargetAttr target,
                                        Addressing addressing, Narrowing narrowing);

} // namespace iron

#endif
