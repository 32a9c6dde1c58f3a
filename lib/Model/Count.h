// Arithmetic on counts that depend on the call, which keeps their expressions short.

#ifndef IRON_LIB_MODEL_COUNT_H
#define IRON_LIB_MODEL_COUNT_H

#include "llvm/ADT/StringRef.h"

#include <map>
#include <optional>

namespace iron {

/// A constant, plus multiples of manifest expressions. It only has to be near, so it takes each of
/// those to be positive, which settles most of the clamps in a kernel's slices.
class Count {
public:
  Count(int64_t constant = 0) : constant(static_cast<int32_t>(constant)) {}
  /// `term` must be fit to be an operand.
  explicit Count(std::string term) : terms{{std::move(term), 1}} {}

  /// `sign` is a binary operator or function of the manifest's language.
  Count apply(llvm::StringRef sign, const Count &other) const;

  bool isConstant() const { return terms.empty(); }
  int64_t getConstant() const { return constant; }
  /// Fit to be an operand.
  std::string text() const;
  bool operator==(const Count &) const = default;

private:
  Count plus(const Count &other, int64_t times) const;
  bool isAtLeast(const Count &other) const;
  std::optional<Count> simplified(llvm::StringRef sign, const Count &other) const;

  std::map<std::string, int64_t> terms;
  int64_t constant = 0;
};

} // namespace iron

#endif
