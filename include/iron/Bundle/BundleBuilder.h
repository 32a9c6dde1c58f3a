// Compiles kernels for a list of targets, and packs the variants into a bundle.

#ifndef IRON_BUNDLE_BUNDLEBUILDER_H
#define IRON_BUNDLE_BUNDLEBUILDER_H

#include "iron/Dialect/Dialect.h"
#include "iron/Manifest/Bundle.h"
#include "iron/Manifest/DeviceDescription.h"

namespace iron {

/// Gives the kernel for the `index`th best choice of tuning values, or null past the last. The
/// kernels stay their owner's, and are left unchanged. An index may be asked for many times.
using Candidates = llvm::function_ref<KernelOp(size_t index)>;

/// Failures are reported as diagnostics on the kernels' context.
class BundleBuilder {
public:
  explicit BundleBuilder(std::vector<rt::DeviceDescription> targets)
      : targets(std::move(targets)) {}

  /// Adds the variants of one entry at one setting of its constants: for each target and tier,
  /// from the first candidate that fits.
  mlir::LogicalResult add(Candidates candidates);

  /// Adds just the best variant for each target: for aligned calls, and up to `highest`. A target
  /// that the candidates do not fit is an error.
  mlir::LogicalResult addBest(Candidates candidates, rt::Tier highest);

  /// Adds every kernel of a module.
  mlir::LogicalResult add(mlir::ModuleOp module);

  /// The bytes of the `.vkpack`. Throws rt::Error if the entries make no valid manifest.
  std::string finish();

private:
  using Fragments = llvm::ArrayRef<std::pair<FragmentShapeAttr, int64_t>>;
  mlir::LogicalResult addFragmentChecks(Fragments fragments);

  std::vector<rt::DeviceDescription> targets;
  rt::Bundle bundle;
  /// The fragments and subgroup sizes that the bundle has a known-answer check for.
  llvm::DenseSet<std::pair<mlir::Attribute, int64_t>> checked;
};

} // namespace iron

#endif
