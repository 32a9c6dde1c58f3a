// Ops that need nothing from other threads. Each becomes a recipe over its operands' recipes.

#include "Distributor.h"

using namespace mlir;

namespace iron {
namespace {

Reader everywhere(Value element) {
  return [element](const Run &run) { return Elements(run.width, element); };
}

} // namespace

void distributeElementwise(Distributor &state, Operation *op) {
  SmallVector<Reader> operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return isTile(operand.getType()) ? state.readerOf(operand) : everywhere(state.lookUp(operand));
  });
  Value result = op->getResult(0);
  Type element = state.shareOf(result).elementType();
  state.define(result, [&emit = state.emit, op, operands, element](const Run &run) {
    SmallVector<Elements> inputs =
        llvm::map_to_vector(operands, [&](const Reader &operand) { return operand(run); });
    Elements outputs;
    for (int64_t i = 0; i < run.width; ++i) {
      Elements arguments = llvm::map_to_vector(inputs, [&](const Elements &in) { return in[i]; });
      std::optional<FragmentMath> kind = fragmentMathOf(op);
      outputs.push_back(kind && isa<FragmentType>(element)
                            ? emit.create<FragmentMathOp>(*kind, arguments[0], arguments[1])
                            : cloneWith(emit, op, arguments, element));
    }
    return outputs;
  });
}

void distribute(Distributor &state, SplatOp op) {
  Value value = state.lookUp(op.getValue());
  if (auto fragment = dyn_cast<FragmentType>(state.shareOf(op).elementType()))
    value = state.emit.create<FragmentSplatOp>(fragment, value);
  state.define(op, everywhere(value));
}

void distribute(Distributor &state, IotaOp op) {
  state.define(op, [&emit = state.emit, share = state.shareOf(op)](const Run &run) {
    Num first = share.coordinate(0, run.start[0]).emit(emit);
    return llvm::map_to_vector(llvm::seq(run.width), [&](int64_t i) { return Value(first + i); });
  });
}

void distribute(Distributor &state, BroadcastOp op) {
  ArrayRef<int64_t> shape = op.getSource().getType().getShape();
  state.define(op, [source = state.readerOf(op.getSource()), shape](Run run) {
    for (auto [place, size] : llvm::zip(run.start, shape))
      if (size == 1)
        place = {};
    return shape[run.axis] == 1 ? Elements(run.width, source(run.part(0, 1)).front()) : source(run);
  });
}

void distribute(Distributor &state, ExpandDimsOp op) {
  state.define(op, [source = state.readerOf(op.getSource()), added = op.getAxis()](Run run) {
    run.start.erase(run.start.begin() + added);
    // A run along the new axis is one element, and so is a run along any axis.
    if (run.axis >= added && run.axis > 0)
      --run.axis;
    return source(run);
  });
}

void distribute(Distributor &state, TransposeOp op) {
  state.define(op, [source = state.readerOf(op.getSource()),
                    permutation = op.getPermutation()](const Run &run) {
    Run original = run;
    for (auto [place, from] : llvm::zip(run.start, permutation))
      original.start[from] = place;
    original.axis = permutation[run.axis];
    return source(original);
  });
}

} // namespace iron
