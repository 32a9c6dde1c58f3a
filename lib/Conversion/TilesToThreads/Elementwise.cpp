// Ops that need nothing from other threads. Each becomes a recipe over its operands' recipes.

#include "Distributor.h"

using namespace mlir;

namespace iron {

void distributeElementwise(Distributor &state, Operation *op) {
  Value result = op->getResult(0);
  Type element = state.shareOf(result).elementType();
  state.define(result, [&emit = state.emit, op, rows = state.zip(op->getOperands()),
                        element](const Run &run) {
    std::optional<FragmentMath> kind = fragmentMathOf(op);
    return llvm::map_to_vector(rows(run), [&](const Elements &row) {
      return kind && isa<FragmentType>(element) ? emit.create<FragmentMathOp>(*kind, row[0], row[1])
                                                : cloneWith(emit, op, row, element);
    });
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

void distribute(Distributor &state, SqueezeOp op) {
  state.define(op, [source = state.readerOf(op.getSource()), axis = op.getAxis()](const Run &run) {
    return source(run.withAxisAt(axis));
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
