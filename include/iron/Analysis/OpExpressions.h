// The integers of an `iron.op`, in the manifest's expression language.

#ifndef IRON_ANALYSIS_OPEXPRESSIONS_H
#define IRON_ANALYSIS_OPEXPRESSIONS_H

#include "iron/Dialect/HostOps.h"

namespace iron {

/// Writes values out with no more brackets than they need, since refusals show them to callers.
/// Equal texts are equal values. It remembers what it has written, so no op may change meanwhile.
class OpExpressions {
public:
  /// `value` must not depend on an `scf.if`. Fails, with a diagnostic, if the text would be longer
  /// than a manifest allows.
  mlir::FailureOr<std::string> textOf(mlir::Value value);

private:
  /// How tightly an operator binds, as in Python.
  enum class Precedence : uint8_t { Or, And, Not, Comparison, Sum, Product, Atom };

  struct Term {
    std::string text;
    Precedence precedence = Precedence::Atom;
    /// How many operators and operands it has.
    unsigned size = 1;

    std::string within(Precedence outer) const;
  };

  static Term infix(const Term &left, llvm::StringRef symbol, const Term &right,
                    Precedence precedence);
  static Term negation(const Term &operand);
  Term termOf(mlir::Value value);
  Term write(mlir::Value value);
  Term writeComparison(mlir::arith::CmpIOp compare, bool isNegated);
  Term writeSelection(mlir::arith::SelectOp select);

  llvm::DenseMap<mlir::Value, Term> terms;
  unsigned depth = 0;
};

} // namespace iron

#endif
