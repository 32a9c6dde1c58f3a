#include "iron/Transforms/Rebuilder.h"

#include "mlir/IR/Iterators.h"

using namespace mlir;

namespace iron {

LogicalResult Rebuilder::run() {
  if (kernel.getBody()->getNumArguments() != 0)
    return kernel.emitOpError("still has parameters; run iron-specialize first");
  Region &body = kernel.getBodyRegion();
  Block &old = body.front(), &fresh = body.emplaceBlock();
  LogicalResult result = rebuildBlock(old, fresh);
  Block &discarded = succeeded(result) ? old : fresh;
  discarded.dropAllReferences();
  discarded.erase();
  body.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (isOpTriviallyDead(op))
      op->erase();
  });
  return result;
}

SmallVector<Value> Rebuilder::lookUp(ValueRange old) const {
  SmallVector<Value> values;
  for (Value value : old)
    llvm::append_range(values, lookUpAll(value));
  return values;
}

LogicalResult Rebuilder::copy(Operation *op) {
  SmallVector<Type> types;
  for (Type type : op->getResultTypes())
    llvm::append_range(types, convert(type));
  Operation *fresh = emit.insert(Operation::create(
      op->getLoc(), op->getName(), types, lookUp(op->getOperands()),
      op->getDiscardableAttrDictionary(), op->getPropertiesStorage(), {}, op->getNumRegions()));

  ValueRange results = fresh->getResults();
  for (Value result : op->getResults()) {
    size_t count = convert(result.getType()).size();
    map(result, SmallVector<Value>(results.take_front(count)));
    results = results.drop_front(count);
  }
  for (auto [from, to] : llvm::zip(op->getRegions(), fresh->getRegions()))
    if (!from.empty() && failed(rebuildBlock(from.front(), to.emplaceBlock())))
      return failure();
  return success();
}

LogicalResult Rebuilder::rebuildBlock(Block &from, Block &to) {
  for (BlockArgument argument : from.getArguments())
    map(argument, llvm::map_to_vector(convert(argument.getType()), [&](Type type) -> Value {
          return to.addArgument(type, argument.getLoc());
        }));
  OpBuilder::InsertionGuard guard(emit);
  emit.setInsertionPointToEnd(&to);
  for (Operation &op : from) {
    emit.setLoc(op.getLoc());
    if (failed(rebuild(&op)))
      return failure();
  }
  return success();
}

} // namespace iron
