// Addresses, kept as sums so that they can be rescaled before any arithmetic is emitted.

#ifndef IRON_LIB_CONVERSION_TILESTOTHREADS_INDEX_H
#define IRON_LIB_CONVERSION_TILESTOTHREADS_INDEX_H

#include "iron/Dialect/Emitter.h"

namespace iron {

/// A sum of values times constants. Once a driver unrolls the loops, an address in this form is one
/// register and an immediate offset; a shifted sum would cost arithmetic at every access.
class Index {
public:
  Index(int64_t constant = 0) : constant(constant) {}
  explicit Index(mlir::Value value) : terms{{value, 1}} {}

  Index operator+(const Index &other) const {
    Index sum = *this;
    sum.terms.append(other.terms);
    sum.constant += other.constant;
    return sum;
  }

  Index operator*(int64_t factor) const { return scaled(factor, 1); }
  /// `divisor` must divide every coefficient.
  Index operator/(int64_t divisor) const { return scaled(1, divisor); }

  Num emit(Emitter &emit) const {
    Num sum = emit.i32(0);
    for (auto [value, coefficient] : terms)
      sum = sum + emit(value) * coefficient;
    return sum + constant;
  }

private:
  Index scaled(int64_t factor, int64_t divisor) const {
    Index result = *this;
    for (auto &term : result.terms)
      term.second = term.second * factor / divisor;
    result.constant = constant * factor / divisor;
    return result;
  }

  llvm::SmallVector<std::pair<mlir::Value, int64_t>> terms;
  int64_t constant = 0;
};

} // namespace iron

#endif
