// A short term that is never less than a long one: a polynomial in the inputs' magnitudes.

#ifndef IRON_ANALYSIS_BOUNDS_WIDENING_H
#define IRON_ANALYSIS_BOUNDS_WIDENING_H

#include "iron/Analysis/Bounds/Term.h"

namespace iron::bounds {

/// Of a check, which the compiler must be able to write out.
constexpr int64_t kMaxWeight = 750;

/// Widened only if that would still take a huge dimension or scalar to reach a limit.
Term shortened(const Term &term);

/// An upper bound that is at least as large, and fit for a check.
std::optional<Term> writable(Term bound);

} // namespace iron::bounds

#endif
