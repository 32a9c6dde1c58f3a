// Compiles one variant: finds the first candidate that fits a target, and lowers it.

#ifndef IRON_LIB_LINK_VARIANTCOMPILER_H
#define IRON_LIB_LINK_VARIANTCOMPILER_H

#include "iron/Dialect/Dialect.h"
#include "iron/Manifest/Manifest.h"

namespace iron {

/// Gives the kernel for the `index`th best choice of tuning values, or null past the last. The
/// kernels stay their owner's, and are left unchanged. An index may be asked for many times.
using Candidates = llvm::function_ref<KernelOp(size_t index)>;

struct CompiledVariant {
  /// Complete but for its target's name.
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
