// Which variants a kernel gets for its targets, and in what order.
//
// The answer depends on how compiles turn out: a kernel that gains nothing by alignment needs no
// second variant for other strides. So these functions list what follows from the outcomes that are
// known, with a gap for each that is not, and are called again as gaps are filled.

#ifndef IRON_LIB_LINK_VARIANTS_H
#define IRON_LIB_LINK_VARIANTS_H

#include "VariantCompiler.h"
#include "iron/Link/TuningFile.h"
#include "iron/Manifest/DeviceDescription.h"

namespace iron {

/// `basis` is the target for whose aligned and exact variants the model searches. All others
/// choose among what that search keeps. Null if it is not compiled yet.
using FindOutcome = llvm::function_ref<const Outcome *(const rt::DeviceDescription &,
                                                       const VariantKey &, TargetAttr basis)>;

struct VariantList {
  struct Item {
    const rt::DeviceDescription *device;
    rt::Tier tier;
    VariantKey key;
    /// Null for a gap.
    const CompiledVariant *compiled;
    bool isRival = false;
  };
  /// A target that some calls find no variant for.
  struct Shortfall {
    const rt::DeviceDescription *device;
    llvm::SmallVector<std::string> reasons;
  };

  bool hasGaps() const {
    return llvm::any_of(items, [](auto &item) { return !item.compiled; });
  }

  std::vector<Item> items;
  /// Final only if there are no gaps.
  std::vector<Shortfall> shortfalls;
};

/// For each target and tier, and for huge tensors.
VariantList listVariants(KernelOp kernel, llvm::ArrayRef<rt::DeviceDescription> targets,
                         FindOutcome find);

/// Those of one tier, with dots narrowed by no more than `most`. There are none if it does not fit.
VariantList listChosenVariants(KernelOp kernel, const rt::DeviceDescription &target,
                               VariantChoice choice, Narrowing most, FindOutcome find);

} // namespace iron

#endif
