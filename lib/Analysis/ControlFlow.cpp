#include "iron/Analysis/ControlFlow.h"

using namespace mlir;

namespace iron {

SmallVector<Variable> variablesOf(Operation *op) {
  SmallVector<Variable> variables;
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    Operation *yield = loop.getBody()->getTerminator();
    for (auto [i, init] : llvm::enumerate(loop.getInitArgsMutable()))
      variables.push_back(
          {{&init, &yield->getOpOperand(i)}, {loop.getRegionIterArg(i), loop.getResult(i)}});
  } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    for (auto [i, init] : llvm::enumerate(loop.getInitsMutable()))
      variables.push_back(
          {{&init, &loop.getYieldOp()->getOpOperand(i)}, {loop.getBeforeArguments()[i]}});
    for (auto [i, passed] : llvm::enumerate(loop.getConditionOp().getArgsMutable()))
      variables.push_back({{&passed}, {loop.getAfterArguments()[i], loop.getResult(i)}});
  } else if (auto choice = dyn_cast<scf::IfOp>(op)) {
    for (auto [i, result] : llvm::enumerate(choice.getResults()))
      variables.push_back(
          {{&choice.thenYield()->getOpOperand(i), &choice.elseYield()->getOpOperand(i)}, {result}});
  }
  return variables;
}

std::optional<Variable> variableAssignedBy(OpOperand &operand) {
  Operation *owner = operand.getOwner();
  if (owner->hasTrait<OpTrait::IsTerminator>())
    owner = owner->getParentOp();
  for (Variable &variable : variablesOf(owner))
    if (llvm::is_contained(variable.sources, &operand))
      return variable;
  return std::nullopt;
}

std::optional<Variable> variableReadBy(Value value) {
  Operation *owner = value.getDefiningOp();
  for (Variable &variable : variablesOf(owner ? owner : value.getParentBlock()->getParentOp()))
    if (llvm::is_contained(variable.values, value))
      return variable;
  return std::nullopt;
}

scf::ForOp loopCountedBy(Value value) {
  scf::ForOp loop = scf::getForInductionVarOwner(value);
  return loop && loop.getInductionVar() == value ? loop : nullptr;
}

Operation *enclosingLoop(Operation *op) { return op->getParentOfType<LoopLikeOpInterface>(); }

} // namespace iron
