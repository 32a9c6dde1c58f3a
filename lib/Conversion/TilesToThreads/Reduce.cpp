// A thread combines what it holds along the axis, and then trades with the other lanes of its
// subgroup that share that axis.

#include "Distributor.h"
#include "iron/Analysis/Halvings.h"

using namespace mlir;

namespace iron {
namespace {

/// Pairwise, which rounds less than a chain does and leaves less to wait for.
Num combineAll(Emitter &emit, Combine kind, ArrayRef<Value> elements) {
  if (elements.size() == 1)
    return emit(elements.front());
  Num front = combineAll(emit, kind, elements.take_front(elements.size() / 2));
  return front.combine(kind, combineAll(emit, kind, elements.drop_front(elements.size() / 2)));
}

bool isProduct(Value tile) {
  while (auto reshape = tile.getDefiningOp<ReshapeOp>())
    tile = reshape.getSource();
  return isa_and_nonnull<arith::MulFOp, PackedDotOp>(tile.getDefiningOp());
}

/// A sum in order, each step of which a driver can fuse with a product.
Num chain(Emitter &emit, ArrayRef<Value> terms) {
  Num sum = emit(terms.front());
  for (Value term : terms.drop_front())
    sum = sum + term;
  return sum;
}

/// Gives an array for a tile of type `kept`, of which each thread holds one place along `axis`.
Value reduceInThreads(Distributor &state, Combine kind, Value source, unsigned axis,
                      RankedTensorType kept) {
  Emitter &emit = state.emit;
  Share from = state.shareOf(source), to = state.shareOf(kept);
  Value results = to.allocate();
  if (tileType(source).getDimSize(axis) == 1) {
    to.fill(results, state.readerOf(source));
    return results;
  }
  Num identity = emit.identity(kind, kept.getElementType());
  bool addsProducts = kind == Combine::Add && isProduct(source);
  // A driver may not drop an addition to 0, which would be much of a short chain's work.
  bool isOneChain =
      addsProducts && fastAxisOf(tileType(source)) == axis && from.axis(axis).repeats == 1;
  if (!isOneChain)
    to.fill(results, everywhere(identity));

  from.forEachRun(fastAxisOf(tileType(source)), [&](const Run &run) {
    Elements elements = state.readerOf(source)(run);
    Run target = run;
    target.start[axis] = {};
    if (run.axis == axis) {
      elements = {addsProducts ? chain(emit, elements) : combineAll(emit, kind, elements)};
      target.width = 1;
    }
    Num counts = from.isWithin(axis, run.start[axis]);
    if (isOneChain)
      return to.write(results, target, Value(emit(elements.front()).where(counts, identity)));
    Elements partial = to.read(results, target);
    for (auto [result, element] : llvm::zip(partial, elements))
      result = emit(result).combine(kind, emit(element).where(counts, identity));
    to.write(results, target, partial);
  });
  return results;
}

/// Gives an array for `to`, from one that is twice as long.
Value halve(Emitter &emit, Combine kind, const Reader &from, const Share &to, const Halving &step) {
  Num keepsEven = (emit.make<ThreadIdOp>() & step.laneBit).equals(0);
  Value results = to.allocate();
  to.fill(results, [&](const Run &run) {
    auto half = [&](int64_t parity) {
      Run wider = run;
      wider.start[step.axis].repeat = run.start[step.axis].repeat * 2 + parity;
      return from(wider);
    };
    Elements evens = half(0), odds = half(1), kept;
    for (auto [even, odd] : llvm::zip(evens, odds)) {
      Num given = emit(odd).where(keepsEven, even);
      Num taken = emit.make<ShuffleOp>(given, emit.i32(step.laneBit), true);
      kept.push_back(emit(even).where(keepsEven, odd).combine(kind, taken));
    }
    return kept;
  });
  return results;
}

/// As `reduceInThreads`, and then across lanes. `steps` lead to the layout of `kept`.
Value reduceInto(Distributor &state, Combine kind, Value source, unsigned axis,
                 RankedTensorType kept, ArrayRef<Halving> steps = {}) {
  Emitter &emit = state.emit;
  auto [bits, rest] = splitAxis(tileType(source), axis, state.kernel.getTargetAttr());
  if (!steps.empty())
    kept = kept.cloneWithEncoding(layoutOf(source).withAxis(axis, rest));
  Value results = reduceInThreads(state, kind, source, axis, kept);
  for (const Halving &step : steps) {
    Reader from = state.shareOf(kept).readerOf(results);
    kept = kept.cloneWithEncoding(step.layout);
    results = halve(emit, kind, from, state.shareOf(kept), step);
    bits -= step.laneBit;
  }
  if (bits == 0 || tileType(source).getDimSize(axis) == 1)
    return results;
  Share to = state.shareOf(kept);
  to.fill(results, [&](const Run &run) {
    Elements partial = to.read(results, run);
    for (int64_t mask = 1; mask <= bits; mask *= 2)
      for (Value &result : partial)
        if ((bits & mask) != 0)
          result =
              emit(result).combineAlike(kind, emit.make<ShuffleOp>(result, emit.i32(mask), true));
    return partial;
  });
  return results;
}

/// Combines a subgroup's fragments along the axis element by element, and then within the one left.
void reduceFragments(Distributor &state, ReduceOp op) {
  Emitter &emit = state.emit;
  unsigned axis = op.getAxis();
  Share from = state.shareOf(op.getSource()), to = state.shareOf(op);
  Reader source = state.readerOf(op.getSource());
  Reader combined = [&](Run run) {
    Elements elements;
    for (int64_t repeat = 0; repeat < from.axis(axis).repeats; ++repeat) {
      run.start[axis].repeat = repeat;
      elements.append(source(run));
    }
    return Elements{combineAll(emit, op.getKind(), elements)};
  };
  Value results = to.allocate();
  to.fill(results, [&](const Run &run) {
    Value partial = from.assemble(run.withAxisAt(axis), combined);
    return Elements{emit.create<FragmentReduceOp>(op.getKind(), partial, axis)};
  });
  state.define(op, results);
}

} // namespace

void distribute(Distributor &state, PartialReduceOp op) {
  SmallVector<Halving> steps =
      halvingsTo(op, op.getSource(), op.getAxis(), state.kernel.getTargetAttr());
  state.define(op,
               reduceInto(state, op.getKind(), op.getSource(), op.getAxis(), tileType(op), steps));
}

void distribute(Distributor &state, ReduceOp op) {
  if (fragmentsOf(op.getSource()))
    return reduceFragments(state, op);
  RankedTensorType source = op.getSource().getType();
  unsigned axis = op.getAxis();
  SmallVector<int64_t> shape(source.getShape());
  shape[axis] = 1;
  RankedTensorType kept = source.clone(shape);
  Reader results =
      state.shareOf(kept).readerOf(reduceInto(state, op.getKind(), op.getSource(), axis, kept));
  if (!isTile(op.getType()))
    return state.map(op, results({{Place()}}));
  state.define(op, [results, axis](const Run &run) { return results(run.withAxisAt(axis)); });
}

} // namespace iron
