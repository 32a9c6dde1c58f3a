// How values pass through structured control flow.

#ifndef IRON_ANALYSIS_CONTROLFLOW_H
#define IRON_ANALYSIS_CONTROLFLOW_H

#include "iron/Dialect/Dialect.h"

namespace iron {

/// One variable of a loop or branch: the operands that assign it, and the values that read it.
struct Variable {
  llvm::SmallVector<mlir::OpOperand *, 2> sources;
  llvm::SmallVector<mlir::Value, 2> values;
};

/// The variables of an `scf.for`, `scf.while` or `scf.if`. Other ops have none.
llvm::SmallVector<Variable> variablesOf(mlir::Operation *op);

/// The variable that `operand` assigns, if any.
std::optional<Variable> variableAssignedBy(mlir::OpOperand &operand);

/// The variable that `value` reads, if any.
std::optional<Variable> variableReadBy(mlir::Value value);

/// The loop whose counter `value` is, or null. Unlike scf::getForInductionVarOwner, it is null for
/// a variable that a loop carries.
mlir::scf::ForOp loopCountedBy(mlir::Value value);

/// The innermost loop round `op`, or null.
mlir::Operation *enclosingLoop(mlir::Operation *op);

} // namespace iron

#endif
