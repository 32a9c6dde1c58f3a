// Bounds for differences of integers that move together, such as `i - i // N * N`. The operands'
// own bounds would put that anywhere within the whole range of `i`.

#ifndef IRON_ANALYSIS_BOUNDS_RELATIONS_H
#define IRON_ANALYSIS_BOUNDS_RELATIONS_H

#include "Interval.h"
#include "iron/Analysis/Bounds/Notes.h"

#include <map>

namespace iron::bounds {

class Relations {
public:
  /// `known` is read as it grows. The ops that make a value with a note say nothing of it.
  Relations(KernelOp kernel, const KnownIntervals &known, const Notes &notes);

  /// Nothing unless something of `a` cancels something of `b`.
  Bounds difference(mlir::Value a, mlir::Value b) const;
  /// What is added to `before`, if that is made of known values.
  Bounds increase(mlir::Value before, mlir::Value after) const;
  /// What `before` is multiplied by, if that is made of known values.
  Bounds growth(mlir::Value before, mlir::Value after) const;

  /// Values by their numbers, in rising order.
  using Product = std::vector<unsigned>;
  /// The factor of each product, which is not 0.
  using Polynomial = std::map<Product, Int>;

private:
  struct Quotient {
    mlir::Value dividend;
    Polynomial divisor;
  };

  void read(mlir::Block &block, const Notes &notes);
  void number(mlir::ValueRange defined);
  std::optional<Polynomial> spellOut(mlir::Operation *op);
  Polynomial of(mlir::Value value) const;
  /// Of `a + b`.
  Bounds afterCancelling(const Polynomial &a, const Polynomial &b, int depth) const;
  Bounds rewritten(const Polynomial &total, int depth) const;
  Bounds withRemainder(const Polynomial &total, unsigned quotient, int depth) const;
  /// Puts in place of a minimum, a maximum or a counter each of the two that bound it.
  Bounds betweenEnds(const Polynomial &total, unsigned value, int depth) const;
  Bounds boundsOf(const Polynomial &polynomial) const;

  const KnownIntervals &known;
  /// In the order of their definitions.
  std::vector<mlir::Value> values;
  llvm::DenseMap<mlir::Value, unsigned> numbers;
  llvm::DenseMap<mlir::Value, Polynomial> polynomials;
  llvm::DenseMap<mlir::Value, Quotient> quotients;
  /// The minimum, maximum or loop whose first two operands bound each.
  llvm::DenseMap<mlir::Value, mlir::Operation *> ends;
};

} // namespace iron::bounds

#endif
