#include "Orders.h"

using namespace mlir;

namespace iron::bounds {

constexpr size_t kMaxOrders = 6;

void Orders::add(Operation *op) {
  Value a = op->getOperand(0), b = op->getOperand(1), result = op->getResult(0);
  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    outcomes[result] = ofComparison(compare);
  else if (isa<arith::AndIOp>(op))
    outcomes[result] = {{}, following({a, b}, true)};
  else if (isa<arith::OrIOp>(op))
    outcomes[result] = {following({a, b}, false), {}};
  else if (known.at(b).constant() == 1)
    outcomes[result] = {following(a, true), following(a, false)};
}

void Orders::addChoices(scf::IfOp branch) {
  Value condition = branch.getCondition();
  for (OpResult result : branch.getResults()) {
    Value ifTrue = branch.thenYield().getOperand(result.getResultNumber()),
          ifFalse = branch.elseYield().getOperand(result.getResultNumber());
    if (ifFalse == condition)
      outcomes[result] = {{}, following({condition, ifTrue}, true)};
    else if (ifTrue == condition)
      outcomes[result] = {following({condition, ifFalse}, false), {}};
  }
}

KnownIntervals Orders::narrowedBy(Value condition, bool holds) const {
  KnownIntervals narrowed;
  for (auto [first, second, gap] : following(condition, holds)) {
    Interval a = narrowed.of(first).value_or(known.at(first)),
             b = narrowed.of(second).value_or(known.at(second));
    narrowed.insert_or_assign(first, atMost(a, b.high - gap));
    narrowed.insert_or_assign(second, atLeast(b, a.low + gap));
  }
  return narrowed;
}

Orders::Outcomes Orders::ofComparison(arith::CmpIOp compare) const {
  Value a = compare.getLhs(), b = compare.getRhs();
  List equal;
  if (known.at(a).varies || known.at(b).varies)
    equal = {{a, b, 0}, {b, a, 0}};
  switch (compare.getPredicate()) {
  case arith::CmpIPredicate::eq:
    return {{}, equal};
  case arith::CmpIPredicate::ne:
    return {equal, {}};
  case arith::CmpIPredicate::slt:
    return {{{b, a, 0}}, {{a, b, 1}}};
  case arith::CmpIPredicate::sle:
    return {{{b, a, 1}}, {{a, b, 0}}};
  case arith::CmpIPredicate::sgt:
    return {{{a, b, 0}}, {{b, a, 1}}};
  default:
    return {{{a, b, 1}}, {{b, a, 0}}};
  }
}

Orders::List Orders::following(ArrayRef<Value> conditions, bool holds) const {
  List all;
  for (Value condition : conditions)
    if (auto found = outcomes.find(condition); found != outcomes.end())
      llvm::append_range(all, holds ? found->second.ifTrue : found->second.ifFalse);
  all.resize(std::min(all.size(), kMaxOrders));
  return all;
}

} // namespace iron::bounds
