// Says why a tuning file that the user named serves nothing, and what comes near. Each text goes on
// from "the tuning file NAME".

#ifndef IRON_LIB_LINK_TUNING_MISSES_H
#define IRON_LIB_LINK_TUNING_MISSES_H

#include "iron/Link/TuningFile.h"

namespace iron {

using Names = std::set<std::string>;

/// A name that no kernel has is a slip if it is near one that has no table, or if all are so.
std::optional<std::string> missOfKernels(llvm::ArrayRef<TuningTable> tables, const Names &known);

std::optional<std::string> missOfFamilies(llvm::ArrayRef<TuningTable> tables, const Names &wanted);

/// For a finished build, which had these kernels and families.
std::string missOfBuild(llvm::ArrayRef<TuningTable> tables, const Names &kernels,
                        const Names &families);

} // namespace iron

#endif
