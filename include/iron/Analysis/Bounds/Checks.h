// What the host must check of each call, so that a kernel's i32 arithmetic on dimensions never
// wraps. docs/language.md#overflow says which arithmetic that is.

#ifndef IRON_ANALYSIS_BOUNDS_CHECKS_H
#define IRON_ANALYSIS_BOUNDS_CHECKS_H

#include "iron/Analysis/Bounds/Term.h"
#include "iron/Dialect/Dialect.h"

namespace iron::bounds {

/// A call is refused if `reach` is past `limit`, unless one of the conditions is 0.
struct Check {
  bool refuses(llvm::function_ref<int64_t(llvm::StringRef)> valueOfInput) const;
  /// The name of a specialisation constant that it depends on, or "".
  llvm::StringRef findSetting() const;

  Term reach;
  int64_t limit;
  /// Of the branches round the op, outermost first.
  std::vector<Term> conditions;
  std::string message;
  /// The setting whose branch the op was taken out of, or "".
  llvm::StringRef speculatedOn = {};
};

/// Takes the notes out of the kernel. If it `isSwizzled`, the device works out the grid too.
/// Reports an error for a power that has no bound.
mlir::FailureOr<std::vector<Check>> findChecks(KernelOp kernel, bool isSwizzled);

} // namespace iron::bounds

#endif
