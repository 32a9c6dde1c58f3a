// Loads, stores, gathers, scatters and updates.

#include "ElementLoops.h"
#include "TensorWindow.h"

using namespace mlir;

namespace iron {
namespace {

/// At the tile level every thread has the same scalar, and one speaks for all.
Num ownsScalars(Distributor &state) {
  return state.kernel.getThreads() ? state.emit.truth(true)
                                   : state.emit.make<ThreadIdOp>().equals(0);
}

/// Visits each element of a scatter or an update. `body` gets its value, and an address
/// that counts as inside only for the thread that owns it.
template <typename Op>
void forEachTarget(Distributor &state, Op op, function_ref<void(Value, Address)> body) {
  auto visit = [&](ArrayRef<Value> row, Num owned) {
    TensorWindow window(state, op.getTensor(), row.drop_front());
    Address at = window.firstElement();
    body(row.front(), {at.buffer, at.index, at.inside & owned});
  };
  SmallVector<Value> operands{op.getValue()};
  llvm::append_range(operands, op.getIndices());
  if (!isTile(op.getValue().getType()))
    return visit(state.lookUp(operands), ownsScalars(state));
  Share share = state.shareOf(op.getValue());
  share.forEachRun(fastAxisOf(tileType(op.getValue())), [&](const Run &run) {
    Num owned = share.owns(run);
    for (const Elements &row : state.zip(operands)(run))
      visit(row, owned);
  });
}

bool movesSingly(const Run &run, Path path) { return path.width == 1 && run.width > 1; }

} // namespace

void distribute(Distributor &state, LoadOp op) {
  Emitter &emit = state.emit;
  TensorWindow window(state, op.getTensor(), state.lookUp(op.getOffsets()));
  Type element = getElementTypeOrSelf(op.getType());
  Value pad = op.getPad() ? state.lookUp(op.getPad()) : emit.constant(element, 0);
  auto readOne = [&](Address at) {
    auto access = [&] { return emit.make<ReadOp>(element, at.buffer, at.index); };
    return emit.guarded(at.inside, access, pad);
  };
  if (!isTile(op.getType()))
    return state.map(op, readOne(window.firstElement()));

  Share share = state.shareOf(op);
  Value array = share.allocate();
  window.branch(tileType(op), [&](Path path) {
    share.forEachRun(op.getOffsets().size() - 1, [&](const Run &run) {
      if (movesSingly(run, path)) {
        auto read = [&](Num i) { return readOne(window.address(share, run, Index(i), path)); };
        return share.write(array, run, fillInLoop(emit, element, run.width, read));
      }
      for (int64_t done = 0; done < run.width; done += path.width) {
        Address at = window.address(share, run, done, path);
        auto keep = [&](ArrayRef<Value> elements) {
          share.write(array, run.part(done, path.width), elements);
        };
        Type piece = vectorOf(element, path.width);
        emit.branch(
            at.inside, [&] { keep(emit.unpack(emit.create<ReadOp>(piece, at.buffer, at.index))); },
            [&] { keep(Elements(path.width, pad)); });
      }
    });
  });
  state.define(op, array);
}

void distribute(Distributor &state, StoreOp op) {
  Emitter &emit = state.emit;
  TensorWindow window(state, op.getTensor(), state.lookUp(op.getOffsets()));
  auto write = [&](Address at, Value owned, ArrayRef<Value> elements) {
    emit.branch(at.inside & owned,
                [&] { emit.create<WriteOp>(emit.pack(elements), at.buffer, at.index); });
  };
  if (!isTile(op.getValue().getType()))
    return write(window.firstElement(), ownsScalars(state), state.lookUpAll(op.getValue()));

  Share share = state.shareOf(op.getValue());
  Value array = state.arrayOf(op.getValue());
  window.branch(tileType(op.getValue()), [&](Path path) {
    share.forEachRun(op.getOffsets().size() - 1, [&](const Run &run) {
      Elements elements = share.read(array, run);
      Value owned = share.owns(run);
      if (movesSingly(run, path)) {
        Value singles = arrayHolding(emit, elements);
        return emit.repeat(run.width, [&](Num i) {
          Value element = emit.create<ReadOp>(elements.front().getType(), singles, i);
          write(window.address(share, run, Index(i), path), owned, element);
        });
      }
      for (int64_t done = 0; done < run.width; done += path.width)
        write(window.address(share, run, done, path), owned,
              ArrayRef(elements).slice(done, path.width));
    });
  });
}

void distribute(Distributor &state, GatherOp op) {
  Emitter &emit = state.emit;
  Type element = op.getType().getElementType();
  Value pad = op.getPad() ? state.lookUp(op.getPad()) : emit.constant(element, 0);
  state.compute(op, op.getIndices(), [&](ArrayRef<Value> indices) {
    TensorWindow window(state, op.getTensor(), indices);
    Address at = window.firstElement();
    auto access = [&] { return emit.make<ReadOp>(element, at.buffer, at.index); };
    return emit.guarded(at.inside, access, pad);
  });
}

void distribute(Distributor &state, ScatterOp op) {
  forEachTarget(state, op, [&emit = state.emit](Value value, Address at) {
    emit.branch(at.inside, [&] { emit.create<WriteOp>(value, at.buffer, at.index); });
  });
}

void distribute(Distributor &state, UpdateOp op) {
  Emitter &emit = state.emit;
  Value expected = op.getExpected() ? Value(state.lookUp(op.getExpected())) : nullptr;
  forEachTarget(state, op, [&](Value value, Address at) {
    auto access = [&] {
      return emit.make<AtomicOp>(op.getKind(), value, at.buffer, at.index, expected);
    };
    Value old = emit.guarded(at.inside, access, emit.constant(value.getType(), 0));
    if (op.getOld())
      state.map(op.getOld(), old);
  });
}

} // namespace iron
