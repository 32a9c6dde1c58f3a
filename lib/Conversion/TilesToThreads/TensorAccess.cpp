// Loads, stores, gathers, scatters and updates.

#include "ElementLoops.h"
#include "TensorWindow.h"
#include "iron/Analysis/RowIndices.h"

using namespace mlir;

namespace iron {
namespace {

/// At the tile level every thread has the same scalar, and one speaks for all.
Num ownsScalars(Distributor &state) {
  return state.kernel.getThreads() ? state.emit.truth(true)
                                   : state.emit.make<ThreadIdOp>().equals(0);
}

/// Visits each element of a scatter or an update. `body` gets that element of each of `values`, and
/// an address that counts as inside only for the thread that owns it. It gives the element of the
/// op's result, if there is one.
template <typename Op>
void forEachTarget(Distributor &state, Op op, ArrayRef<Value> values,
                   function_ref<Value(ArrayRef<Value>, Address)> body) {
  auto visit = [&](ArrayRef<Value> row, Num owned) {
    TensorWindow window(state, op.getTensor(), row.drop_front(values.size()));
    Address at = window.firstElement();
    return body(row.take_front(values.size()), {at.buffer, at.index, at.inside & owned});
  };
  SmallVector<Value> operands(values);
  llvm::append_range(operands, op.getIndices());
  Value result = op->getNumResults() == 0 ? Value() : op->getResult(0);
  if (!isTile(op.getValue().getType())) {
    Value given = visit(state.lookUp(operands), ownsScalars(state));
    if (result)
      state.map(result, given);
    return;
  }
  Share share = state.shareOf(op.getValue());
  Value array = result ? share.allocate() : nullptr;
  share.forEachRun(fastAxisOf(tileType(op.getValue())), [&](const Run &run) {
    Num owned = share.owns(run);
    Elements given;
    for (const Elements &row : state.zip(operands)(run))
      given.push_back(visit(row, owned));
    if (result)
      share.write(array, run, given);
  });
  if (result)
    state.define(result, array);
}

bool movesSingly(const Run &run, Path path) { return path.width == 1 && run.width > 1; }

/// The address of the access that starts this many elements into a run.
using Locate = function_ref<Address(const Index &)>;

template <typename Op>
Value padOf(Distributor &state, Op op) {
  return op.getPad() ? state.lookUp(op.getPad())
                     : state.emit.constant(getElementTypeOrSelf(op.getType()), 0);
}

Value readOne(Emitter &emit, Address at, Value pad) {
  auto access = [&] { return emit.make<ReadOp>(pad.getType(), at.buffer, at.index); };
  return emit.guarded(at.inside, access, pad);
}

Elements readWide(Emitter &emit, Type element, int64_t width, Value buffer, Value index) {
  return emit.unpack(emit.create<ReadOp>(vectorOf(element, width), buffer, index));
}

Elements readSingly(Emitter &emit, int64_t count, Locate locate, Value pad) {
  return fillInLoop(emit, pad.getType(), count,
                    [&](Num i) { return readOne(emit, locate(Index(i)), pad); });
}

/// Reads a run into `array`, which holds `share`.
void readRun(Emitter &emit, const Share &share, Value array, const Run &run, Path path,
             Locate locate, Value pad) {
  if (movesSingly(run, path))
    return share.write(array, run, readSingly(emit, run.width, locate, pad));
  for (int64_t done = 0; done < run.width; done += path.width) {
    Address at = locate(done);
    auto keep = [&](ArrayRef<Value> elements) {
      share.write(array, run.part(done, path.width), elements);
    };
    emit.branch(
        at.inside, [&] { keep(readWide(emit, pad.getType(), path.width, at.buffer, at.index)); },
        [&] { keep(Elements(path.width, pad)); });
  }
}

void writeIfOwned(Emitter &emit, Address at, Value owned, ArrayRef<Value> elements) {
  emit.branch(at.inside & owned,
              [&] { emit.create<WriteOp>(emit.pack(elements), at.buffer, at.index); });
}

void writeRun(Emitter &emit, const Share &share, ArrayRef<Value> elements, const Run &run,
              Path path, Locate locate) {
  Value owned = share.owns(run);
  if (movesSingly(run, path)) {
    Value singles = arrayHolding(emit, elements);
    return emit.repeat(run.width, [&](Num i) {
      Value element = emit.create<ReadOp>(elements.front().getType(), singles, i);
      writeIfOwned(emit, locate(Index(i)), owned, element);
    });
  }
  for (int64_t done = 0; done < run.width; done += path.width)
    writeIfOwned(emit, locate(done), owned, elements.slice(done, path.width));
}

void loadSkewed(Distributor &state, LoadOp op, TensorWindow &window, Value pad) {
  Emitter &emit = state.emit;
  Share share = state.shareOf(op);
  SkewedShare skewed = state.skewedShareOf(op);
  Value array = skewed.storage().allocate();
  unsigned last = op.getOffsets().size() - 1;
  int64_t width = share.axis(last).vector;
  Elements halfOfPads(width / 2, pad);

  auto readSkewedRun = [&](const Run &run, Path path) {
    auto locate = [&](const Index &skip) {
      return window.address(share, run, skip, {1, path.checked});
    };
    if (movesSingly(run, path)) {
      Elements elements = readSingly(emit, width, locate, pad);
      return skewed.write(array, run, elements, halfOfPads, emit.i32(0));
    }
    Address at = locate(0);
    Num skew = window.address(share, skewed.leaderOf(run), 0, {1, false}).index & (width - 1);
    auto access = [&] {
      auto [wholeAt, halfAt] = skewed.locate(at.index, skew);
      Elements whole = readWide(emit, pad.getType(), width, at.buffer, wholeAt);
      Elements half = readWide(emit, pad.getType(), width / 2, at.buffer, halfAt);
      skewed.write(array, run, whole, half, skew);
    };
    emit.branch(at.inside, access,
                [&] { skewed.write(array, run, Elements(width, pad), halfOfPads, skew); });
  };
  window.branchOnSkewed(tileType(op), enclosingLoop(op) != nullptr, [&](Path path) {
    share.forEachRun(last, [&](const Run &run) { readSkewedRun(run, path); });
  });
  state.defineSkewed(op, array);
}

/// Whether each of a thread's runs of `tile`, which `op` gathers or scatters, is part of a row.
bool movesRuns(Operation *op, Value tile) {
  return indexesRows(op) && sharesOf(tileType(tile)).back().vector > 1;
}

/// Visits each such run on each path that it may take. Only its first element's indices count.
template <typename Op>
void forEachRowRun(Distributor &state, Op op, Value tile,
                   function_ref<void(const Run &, Path, Locate)> body) {
  state.shareOf(tile).forEachRun(tileType(tile).getRank() - 1, [&](const Run &run) {
    TensorWindow window(state, op.getTensor(), state.zip(op.getIndices())(run.part(0, 1)).front());
    window.branchOnRow(run.width, [&](Path path) {
      body(run, path, [&](const Index &skip) { return window.addressInRow(skip, path); });
    });
  });
}

} // namespace

void distribute(Distributor &state, LoadOp op) {
  TensorWindow window(state, op.getTensor(), state.lookUp(op.getOffsets()));
  Value pad = padOf(state, op);
  if (!isTile(op.getType()))
    return state.map(op, readOne(state.emit, window.firstElement(), pad));
  if (state.isSkewed(op))
    return loadSkewed(state, op, window, pad);

  Share share = state.shareOf(op);
  Value array = share.allocate();
  window.branch(tileType(op), [&](Path path) {
    share.forEachRun(op.getOffsets().size() - 1, [&](const Run &run) {
      auto locate = [&](const Index &skip) { return window.address(share, run, skip, path); };
      readRun(state.emit, share, array, run, path, locate, pad);
    });
  });
  state.define(op, array);
}

void distribute(Distributor &state, StoreOp op) {
  Emitter &emit = state.emit;
  TensorWindow window(state, op.getTensor(), state.lookUp(op.getOffsets()));
  if (!isTile(op.getValue().getType()))
    return writeIfOwned(emit, window.firstElement(), ownsScalars(state),
                        state.lookUpAll(op.getValue()));

  Share share = state.shareOf(op.getValue());
  Value array = state.arrayOf(op.getValue());
  window.branch(tileType(op.getValue()), [&](Path path) {
    share.forEachRun(op.getOffsets().size() - 1, [&](const Run &run) {
      auto locate = [&](const Index &skip) { return window.address(share, run, skip, path); };
      writeRun(emit, share, share.read(array, run), run, path, locate);
    });
  });
}

void distribute(Distributor &state, GatherOp op) {
  Value pad = padOf(state, op);
  if (!movesRuns(op, op))
    return state.compute(op, op.getIndices(), [&](ArrayRef<Value> indices) {
      return readOne(state.emit, TensorWindow(state, op.getTensor(), indices).firstElement(), pad);
    });

  Share share = state.shareOf(op);
  Value array = share.allocate();
  forEachRowRun(state, op, op, [&](const Run &run, Path path, Locate locate) {
    readRun(state.emit, share, array, run, path, locate, pad);
  });
  state.define(op, array);
}

void distribute(Distributor &state, ScatterOp op) {
  Emitter &emit = state.emit;
  if (!movesRuns(op, op.getValue()))
    return forEachTarget(state, op, {op.getValue()}, [&](ArrayRef<Value> given, Address at) {
      emit.branch(at.inside, [&] { emit.create<WriteOp>(given[0], at.buffer, at.index); });
      return Value();
    });

  Share share = state.shareOf(op.getValue());
  Value array = state.arrayOf(op.getValue());
  forEachRowRun(state, op, op.getValue(), [&](const Run &run, Path path, Locate locate) {
    writeRun(emit, share, share.read(array, run), run, path, locate);
  });
}

void distribute(Distributor &state, UpdateOp op) {
  Emitter &emit = state.emit;
  SmallVector<Value> values{op.getValue()};
  if (op.getExpected())
    values.push_back(op.getExpected());
  forEachTarget(state, op, values, [&](ArrayRef<Value> given, Address at) -> Value {
    Value value = given[0], expected = op.getExpected() ? given[1] : nullptr;
    auto access = [&] {
      return emit.make<AtomicOp>(op.getKind(), value, at.buffer, at.index, expected);
    };
    return emit.guarded(at.inside, access, emit.constant(value.getType(), 0));
  });
}

} // namespace iron
