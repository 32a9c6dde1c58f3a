// Ops that need nothing from other threads. Each becomes a recipe over its operands' recipes.

#include "Distributor.h"
#include "Pairs.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace iron {

namespace {

/// Defines a tile by a recipe for single elements, from which whole fragments are put together.
void defineByElements(Distributor &state, Value tile, const Reader &elements) {
  Share share = state.shareOf(tile);
  if (!share.fragments())
    return state.define(tile, elements);
  state.define(tile, [share, elements](const Run &run) {
    return run.element ? elements(run) : Elements{share.assemble(run, elements)};
  });
}

/// Integer work on a thread's own coordinates mostly comes to constants.
Value applyTo(Emitter &emit, Operation *op, ValueRange operands) {
  if (isa<arith::MulFOp>(op) && matchPattern(operands[1], m_OneFloat()))
    return operands[0];
  Value result = cloneWith(emit, op, operands, getElementTypeOrSelf(op->getResult(0)));
  SmallVector<Value> folded;
  bool onIntegers = llvm::all_of(operands.getTypes(), llvm::IsaPred<IntegerType>) &&
                    isa<IntegerType>(result.getType());
  return onIntegers && succeeded(emit.tryFold(result.getDefiningOp(), folded)) && !folded.empty()
             ? folded.front()
             : result;
}

} // namespace

void distributeElementwise(Distributor &state, Operation *op) {
  Reader elements = [&emit = state.emit, op, operands = state.zip(op->getOperands()),
                     target = state.kernel.getTargetAttr()](const Run &run) {
    Distributor::Rows rows = operands(run);
    Elements results;
    while (results.size() < rows.size()) {
      size_t next = results.size();
      Elements pair = next % 2 == 0 && next + 1 < rows.size()
                          ? applyToPair(emit, op, rows[next], rows[next + 1], target)
                          : Elements();
      results.append(pair.empty() ? Elements{applyTo(emit, op, rows[next])} : pair);
    }
    return results;
  };
  defineByElements(state, op->getResult(0), elements);
}

void distribute(Distributor &state, SplatOp op) {
  Num value = state.lookUp(op.getValue());
  auto fragment = dyn_cast<FragmentType>(state.shareOf(op).elementType());
  if (!fragment)
    return state.define(op, everywhere(value));
  // Only a blank for windows to fill is ever splat as a left operand.
  if (fragment.getUse() == FragmentUse::Lhs)
    return state.define(op, state.shareOf(op).allocate());
  Value whole =
      state.emit.create<FragmentSplatOp>(fragment, value.resized(fragment.getElementType()));
  state.define(
      op, [value, whole](const Run &run) { return Elements{run.element ? Value(value) : whole}; });
}

void distribute(Distributor &state, IotaOp op) {
  defineByElements(state, op, [&emit = state.emit, share = state.shareOf(op)](const Run &run) {
    Num first = share.coordinate(0, run.start[0]).emit(emit);
    if (run.element && share.axis(0).size > 1)
      first = first + share.placeInFragment(share.fragments().getSide(0), run.element);
    return llvm::map_to_vector(llvm::seq(run.width), [&](int64_t i) { return Value(first + i); });
  });
}

void distribute(Distributor &state, ConvertLayoutOp op) {
  if (!fragmentsOf(op))
    return state.define(op, state.readerOf(op.getSource()));
  // From an accumulator to a left operand. The fragment's conversion rounds, if it does so exactly.
  Emitter &emit = state.emit;
  Share from = state.shareOf(op.getSource()), to = state.shareOf(op);
  Reader wide = [&emit, narrow = state.readerOf(op.getSource())](const Run &run) {
    return Elements{emit.make<arith::ExtFOp>(emit.getF32Type(), narrow(run).front())};
  };
  auto rounding = op.getSource().getDefiningOp<arith::TruncFOp>();
  if (rounding && op.getType().getElementType().isF16() &&
      hasExactHalves(state.kernel.getTargetAttr()))
    wide = state.readerOf(rounding.getIn());
  Value array = to.allocate();
  to.fill(array, [&](const Run &run) {
    return Elements{emit.create<FragmentConvertOp>(to.elementType(), from.assemble(run, wide))};
  });
  state.define(op, array);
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
