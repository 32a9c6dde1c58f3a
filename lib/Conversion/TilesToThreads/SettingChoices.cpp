#include "SettingChoices.h"

#include "Distributor.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Iterators.h"

using namespace mlir;

namespace iron {
namespace {

/// Narrow types are packed into words, and fragments are opaque, so neither has one index for each
/// element.
bool isIndexable(Value value) {
  Type element = getElementTypeOrSelf(value);
  return !isTile(value.getType()) ||
         ((element.isF32() || element.isInteger(1)) && !fragmentsOf(value));
}

} // namespace

SettingChoices::SettingChoices(KernelOp kernel) {
  kernel.walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (!isElementwise(op) || op->use_empty() || !isIndexable(op->getResult(0)) ||
        !llvm::all_of(op->getOperands(), isIndexable))
      return;
    Operation *root = roots.lookup(*op->user_begin());
    if (!root || root->getBlock() != op->getBlock() ||
        llvm::any_of(op->getUsers(), [&](Operation *user) { return roots.lookup(user) != root; })) {
      if (!isa<arith::SelectOp>(op) || !op->getOperand(0).getDefiningOp<SettingInOp>())
        return;
      root = op;
    }
    roots[op] = root;
    members[root].push_back(op);
  });
}

void SettingChoices::distribute(Distributor &state, Operation *op) const {
  if (roots.lookup(op) != op)
    return;
  Emitter &emit = state.emit;
  IRMapping elements;
  llvm::MapVector<Value, Value> arrays;
  for (Operation *member : members.at(op)) {
    for (Value operand : member->getOperands()) {
      if (auto splat = operand.getDefiningOp<SplatOp>())
        elements.map(operand, Value(state.lookUp(splat.getValue())));
      else if (!isTile(operand.getType()))
        elements.map(operand, Value(state.lookUp(operand)));
      else if (roots.lookup(operand.getDefiningOp()) != op && !arrays.contains(operand))
        arrays[operand] = state.arrayOf(operand);
    }
  }
  Value choice = op->getResult(0), results = state.shareOf(choice).allocate();
  emit.repeat(cast<ArrayType>(results.getType()).getLength(), [&](Num index) {
    for (auto [tile, array] : arrays)
      elements.map(tile, Value(emit.create<ReadOp>(getElementTypeOrSelf(tile), array, index)));
    for (Operation *member : llvm::reverse(members.at(op)))
      emit.clone(*member, elements)
          ->getResult(0)
          .setType(getElementTypeOrSelf(member->getResult(0)));
    emit.create<WriteOp>(elements.lookup(choice), results, index);
  });
  state.define(choice, results);
}

} // namespace iron
