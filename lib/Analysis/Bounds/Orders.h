// What a condition says of the integers that it compares, in the branches that it decides.

#ifndef IRON_ANALYSIS_BOUNDS_ORDERS_H
#define IRON_ANALYSIS_BOUNDS_ORDERS_H

#include "Interval.h"
#include "iron/Dialect/Dialect.h"

namespace iron::bounds {

class Orders {
public:
  /// `known` is read as it grows.
  explicit Orders(const KnownIntervals &known) : known(known) {}

  /// For a signed comparison, or `and`, `or` or `xor` of conditions, whose operands are known.
  void add(mlir::Operation *op);
  /// Python's `and`, `or` and chains of comparisons are branches.
  void addChoices(mlir::scf::IfOp branch);
  KnownIntervals narrowedBy(mlir::Value condition, bool holds) const;

private:
  /// `second` is more than `first` by at least `gap`.
  struct Order {
    mlir::Value first, second;
    int64_t gap;
  };
  using List = std::vector<Order>;
  struct Outcomes {
    List ifFalse, ifTrue;
  };

  Outcomes ofComparison(mlir::arith::CmpIOp compare) const;
  /// What follows if each of the conditions holds, or if none does.
  List following(llvm::ArrayRef<mlir::Value> conditions, bool holds) const;

  const KnownIntervals &known;
  llvm::DenseMap<mlir::Value, Outcomes> outcomes;
};

} // namespace iron::bounds

#endif
