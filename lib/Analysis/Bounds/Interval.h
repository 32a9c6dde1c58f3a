// What an integer of a kernel would be if nothing wrapped: between two terms, for each call.

#ifndef IRON_ANALYSIS_BOUNDS_INTERVAL_H
#define IRON_ANALYSIS_BOUNDS_INTERVAL_H

#include "iron/Analysis/Bounds/Term.h"

namespace iron::bounds {

/// What a value is made of, which decides where it is checked.
struct Origin {
  /// Whether it is arithmetic on a dimension.
  bool isSize = false;
  /// Whether it is arithmetic on a counter, or a workgroup's place, that a dimension bounds.
  bool isPlace = false;
  /// Whether it differs within a launch.
  bool varies = false;
};

struct Interval : Origin {
  Interval(Term low, Term high, Origin origin = {})
      : Origin(origin), low(std::move(low)), high(std::move(high)) {}

  bool isExact() const { return low == high; }
  bool isNatural() const { return low.least() >= 0; }
  std::optional<Int> constant() const {
    return isExact() && low.isConstant() ? std::optional(low.constant) : std::nullopt;
  }

  Term low, high;
};

/// Empty if nothing is known.
using Bounds = std::optional<Interval>;

struct KnownIntervals : llvm::DenseMap<mlir::Value, Interval> {
  Bounds of(mlir::Value value) const {
    auto found = find(value);
    return found == end() ? Bounds() : found->second;
  }
};

inline Interval exactly(const Term &term, Origin origin = {}) { return {term, term, origin}; }
inline Interval upTo(const Term &last) { return {0, last, {.varies = true}}; }

Interval add(const Interval &a, const Interval &b);
Interval subtract(const Interval &a, const Interval &b);
Interval multiply(const Interval &a, const Interval &b);
/// A divisor of 0 counts as 1, which gives a result of no smaller magnitude.
Interval divide(const Interval &a, const Interval &b, Rounding rounding = Rounding::Down);
/// As in Python.
Interval remainder(const Interval &a, const Interval &b);
Interval minimum(const Interval &a, const Interval &b);
Interval maximum(const Interval &a, const Interval &b);
Interval absolute(const Interval &a);
Interval atMost(const Interval &a, const Term &limit);
Interval atLeast(const Interval &a, const Term &limit);
Interval choose(const Bounds &condition, const Interval &a, const Interval &b);
/// A larger exponent than the width counts as that, which overflows too.
Bounds power(const Interval &base, const Interval &exponent);
Bounds shiftLeft(const Interval &a, const Interval &count);
Interval shiftRight(const Interval &a, const Interval &count);
Bounds bitwiseAnd(const Interval &a, const Interval &b);
Bounds bitwiseOr(const Interval &a, const Interval &b);
Bounds bitwiseXor(const Interval &a, const Interval &b);
/// Of a range.
Interval counter(const Interval &start, const Interval &stop, const Bounds &step);

} // namespace iron::bounds

#endif
