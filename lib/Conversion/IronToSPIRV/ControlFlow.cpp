// Loops and branches keep their state in function variables. Drivers turn those into registers,
// and MLIR's serialiser mishandles block arguments that come from a nested region.

#include "Converter.h"

using namespace mlir;

namespace iron {

namespace {

/// Whether the step after the last iteration could carry the counter past the largest i32.
bool mayOverflow(scf::ForOp loop) {
  int64_t end = getConstantIntValue(loop.getUpperBound()).value_or(INT32_MAX);
  return end - 1 + getConstantIntValue(loop.getStep()).value_or(INT32_MAX) > INT32_MAX;
}

} // namespace

SmallVector<Value> Converter::variablesFor(TypeRange types) {
  return llvm::map_to_vector(types, [&](Type type) { return variable(convert(type)); });
}

void Converter::assign(ValueRange variables, ValueRange old) {
  for (auto [variable, value] : llvm::zip(variables, old))
    builder.create<spirv::StoreOp>(variable, values.lookup(value));
}

void Converter::fetch(ValueRange old, ValueRange variables) {
  for (auto [value, variable] : llvm::zip(old, variables))
    values.map(value, builder.create<spirv::LoadOp>(variable).getResult());
}

LogicalResult Converter::emitSelection(Value condition, function_ref<LogicalResult()> then,
                                       function_ref<LogicalResult()> otherwise) {
  auto selection = builder.create<spirv::SelectionOp>(TypeRange(), spirv::SelectionControl::None);
  Block *header = builder.createBlock(&selection.getBody());
  Block *merge = builder.createBlock(&selection.getBody(), selection.getBody().end());
  builder.create<spirv::MergeOp>();

  SmallVector<Block *> arms;
  for (function_ref<LogicalResult()> arm : {then, otherwise}) {
    arms.push_back(arm ? builder.createBlock(merge) : merge);
    if (!arm)
      continue;
    if (failed(arm()))
      return failure();
    builder.create<spirv::BranchOp>(merge);
  }
  builder.setInsertionPointToEnd(header);
  builder.create<spirv::BranchConditionalOp>(condition, arms[0], ValueRange(), arms[1],
                                             ValueRange());
  builder.setInsertionPointAfter(selection);
  return success();
}

LogicalResult Converter::convertIf(scf::IfOp op) {
  SmallVector<Value> results = variablesFor(op.getResultTypes());
  auto convertArm = [&](Block *arm) {
    if (failed(convertBlock(*arm)))
      return failure();
    assign(results, arm->getTerminator()->getOperands());
    return success();
  };
  auto then = [&] { return convertArm(op.thenBlock()); };
  auto otherwise = [&] { return convertArm(op.elseBlock()); };
  Value condition = values.lookup(op.getCondition());
  if (failed(op.elseBlock() ? emitSelection(condition, then, otherwise)
                            : emitSelection(condition, then)))
    return failure();
  fetch(op.getResults(), results);
  return success();
}

LogicalResult Converter::emitLoop(spirv::LoopControl control, function_ref<Value()> test,
                                  function_ref<LogicalResult()> body,
                                  function_ref<void()> advance) {
  auto loop = builder.create<spirv::LoopOp>(TypeRange(), control);
  loop.addEntryAndMergeBlock(builder);
  Block *merge = loop.getMergeBlock();
  Block *header = builder.createBlock(merge);
  Block *bodyBlock = builder.createBlock(merge), *latch = builder.createBlock(merge);
  builder.setInsertionPointToEnd(loop.getEntryBlock());
  builder.create<spirv::BranchOp>(header);

  builder.setInsertionPointToEnd(header);
  Value again = test();
  if (!again)
    return failure();
  // A header is one block, so a test with branches or loops of its own follows it.
  if (llvm::any_of(*header, [](Operation &op) { return op.getNumRegions() != 0; })) {
    Block *testBlock = header->splitBlock(header->begin());
    builder.create<spirv::BranchOp>(testBlock);
    builder.setInsertionPointToEnd(testBlock);
  }
  builder.create<spirv::BranchConditionalOp>(again, bodyBlock, ValueRange(), merge, ValueRange());

  builder.setInsertionPointToEnd(bodyBlock);
  if (failed(body()))
    return failure();
  builder.create<spirv::BranchOp>(latch);

  builder.setInsertionPointToEnd(latch);
  advance();
  builder.create<spirv::BranchOp>(header);
  builder.setInsertionPointAfter(loop);
  return success();
}

LogicalResult Converter::convertFor(scf::ForOp op) {
  Value index = op.getInductionVar();
  Value counter = freeCounters.empty() ? variable(index.getType()) : freeCounters.pop_back_val();
  SmallVector<Value> state = variablesFor(op.getResultTypes());
  assign(counter, op.getLowerBound());
  assign(state, op.getInitArgs());
  auto test = [&]() -> Value {
    fetch(index, counter);
    return builder.create<spirv::SLessThanOp>(values.lookup(index),
                                              values.lookup(op.getUpperBound()));
  };
  auto body = [&] {
    fetch(op.getRegionIterArgs(), state);
    if (failed(convertBlock(*op.getBody())))
      return failure();
    assign(state, op.getYieldedValues());
    return success();
  };
  auto advance = [&] {
    Value next = builder.create<spirv::IAddOp>(values.lookup(index), values.lookup(op.getStep()));
    if (mayOverflow(op)) {
      Value wrapped = builder.create<spirv::SLessThanOp>(next, values.lookup(index));
      next = builder.create<spirv::SelectOp>(wrapped, values.lookup(op.getUpperBound()), next);
    }
    builder.create<spirv::StoreOp>(counter, next);
  };
  spirv::LoopControl control = spirv::LoopControl::None;
  if (Attribute hint = op->getAttr(kUnrollAttr))
    control = isa<UnitAttr>(hint) ? spirv::LoopControl::Unroll : spirv::LoopControl::DontUnroll;
  auto loop = [&] { return emitLoop(control, test, body, advance); };
  // lavapipe runs the body of a loop with no iterations once, with no lane active, and can crash
  // there.
  bool isFixed = getConstantIntValue(op.getLowerBound()) && getConstantIntValue(op.getUpperBound());
  if (failed(isFixed ? loop() : emitSelection(test(), loop)))
    return failure();
  freeCounters.push_back(counter);
  fetch(op.getResults(), state);
  return success();
}

LogicalResult Converter::convertWhile(scf::WhileOp op) {
  SmallVector<Value> before = variablesFor(op.getInits().getTypes());
  SmallVector<Value> after = variablesFor(op.getResultTypes());
  assign(before, op.getInits());
  auto test = [&]() -> Value {
    fetch(op.getBeforeArguments(), before);
    if (failed(convertBlock(*op.getBeforeBody())))
      return nullptr;
    assign(after, op.getConditionOp().getArgs());
    return values.lookup(op.getConditionOp().getCondition());
  };
  auto body = [&] {
    fetch(op.getAfterArguments(), after);
    if (failed(convertBlock(*op.getAfterBody())))
      return failure();
    assign(before, op.getYieldOp().getOperands());
    return success();
  };
  if (failed(emitLoop(spirv::LoopControl::None, test, body, [] {})))
    return failure();
  fetch(op.getResults(), after);
  return success();
}

} // namespace iron
