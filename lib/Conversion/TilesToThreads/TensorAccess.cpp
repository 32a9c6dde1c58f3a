// Accesses to tensors. A load or store of a tile has two paths, and one uniform test between them:
//
//   alignment proven:      wide and unchecked in the interior, wide and checked at the edge
//   alignment not proven:  wide and checked if it turns out aligned, else element by element

#include "Distributor.h"
#include "iron/Analysis/Scalars.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace iron {
namespace {

struct Path {
  /// Elements in one access.
  int64_t width;
  bool checked;
};

class TensorWindow {
public:
  TensorWindow(Distributor &state, Value tensor, ArrayRef<Value> starts)
      : emit(state.emit), view(state.lookUpAll(tensor).front().getDefiningOp<ViewOp>()),
        starts(starts) {}

  Value buffer() { return view.getBuffer(); }

  struct Address {
    Num index, inside;
  };

  /// The access of `path.width` elements at `coordinates` from the window's start.
  Address address(ArrayRef<Index> coordinates, Path path) {
    int64_t shift = llvm::Log2_64(path.width);
    Num origin = emit(view.getOffset()).shiftRightSigned(shift), within = emit.i32(0);
    Num inside = emit.truth(true);
    for (auto [axis, coordinate] : llvm::enumerate(coordinates)) {
      Num start = emit(starts[axis]);
      if (path.checked)
        inside = inside & (start + coordinate.emit(emit)).below(view.getSizes()[axis]);
      if (path.width > 1 && axis + 1 == coordinates.size()) {
        origin = origin + start.shiftRightSigned(shift);
        within = within + (coordinate / path.width).emit(emit);
        continue;
      }
      Num stride = emit(view.getStrides()[axis]).shiftRightSigned(shift);
      origin = origin + start * stride;
      within = within + coordinate.emit(emit) * stride;
    }
    return {origin + within, inside};
  }

  Address address(const Share &share, const Run &run, Path path) {
    SmallVector<Index> coordinates;
    for (auto [axis, place] : llvm::enumerate(run.start))
      coordinates.push_back(share.coordinate(axis, place));
    return address(coordinates, path);
  }

  Address firstElement() { return address(SmallVector<Index>(starts.size()), {1, true}); }

  /// Emits `body` for each path that a tile may take.
  void branch(RankedTensorType tile, function_ref<void(Path)> body) {
    int64_t width =
        std::min(sharesOf(tile).back().vector, kMaxAccessBytes / bytesOf(tile.getElementType()));
    Num aligned = width == 1 ? emit.truth(true) : isAligned(tile, width);
    auto along = [&](Path path) { return [&body, path] { body(path); }; };
    if (!matchPattern(aligned, m_One()))
      return emit.branch(aligned, along({width, true}), along({1, true}));

    Num interior = emit.truth(true);
    for (unsigned axis = 0; axis < starts.size(); ++axis)
      interior = interior & isInterior(tile, axis);
    emit.branch(interior, along({width, false}), along({width, true}));
  }

private:
  Num isInterior(RankedTensorType tile, unsigned axis) {
    Num start = emit(starts[axis]), reached = start >= 0;
    return reached & (start <= emit(view.getSizes()[axis]) - tile.getDimSize(axis));
  }

  /// Whether each run of `width` is aligned, and wholly inside the tensor or wholly outside.
  Num isAligned(RankedTensorType tile, int64_t width) {
    auto divides = [&](Value value) {
      return knownMultiple(value) % width == 0 ? emit.truth(true)
                                               : (emit(value) & (width - 1)).equals(0);
    };
    Num aligned = emit(view.getStrides().back()).equals(1);
    aligned = aligned & divides(view.getOffset());
    aligned = aligned & divides(starts.back());
    for (Value stride : view.getStrides().drop_back())
      aligned = aligned & divides(stride);
    Num wholeRuns = divides(view.getSizes().back());
    if (!matchPattern(wholeRuns, m_One()))
      wholeRuns = wholeRuns | isInterior(tile, starts.size() - 1);
    return aligned & wholeRuns;
  }

  Emitter &emit;

  ViewOp view;
  SmallVector<Value> starts;
};

/// At the tile level every thread has the same scalar, and one speaks for all.
Num ownsScalars(Distributor &state) {
  return state.kernel.getThreads() ? state.emit.truth(true)
                                   : state.emit.make<ThreadIdOp>().equals(0);
}

/// Visits each element of a scatter or an update. `body` gets its value, its buffer, and an address
/// that counts as inside only for the thread that owns it.
template <typename Op>
void forEachTarget(Distributor &state, Op op,
                   function_ref<void(Value, Value, TensorWindow::Address)> body) {
  auto visit = [&](ArrayRef<Value> row, Num owned) {
    TensorWindow window(state, op.getTensor(), row.drop_front());
    TensorWindow::Address at = window.firstElement();
    body(row.front(), window.buffer(), {at.index, at.inside & owned});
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

} // namespace

void distribute(Distributor &state, LoadOp op) {
  Emitter &emit = state.emit;
  TensorWindow window(state, op.getTensor(), state.lookUp(op.getOffsets()));
  Type element = getElementTypeOrSelf(op.getType());
  Value pad = op.getPad() ? state.lookUp(op.getPad()) : emit.constant(element, 0);
  auto read = [&](TensorWindow::Address at, int64_t width) {
    auto access = [&] {
      return emit.make<ReadOp>(vectorOf(element, width), window.buffer(), at.index);
    };
    return emit.guarded(at.inside, access, emit.pack(Elements(width, pad)));
  };
  if (!isTile(op.getType()))
    return state.map(op, read(window.firstElement(), 1));

  Share share = state.shareOf(op);
  Value array = share.allocate();
  window.branch(tileType(op), [&](Path path) {
    share.forEachRun(op.getOffsets().size() - 1, [&](const Run &run) {
      Elements elements;
      for (int64_t done = 0; done < run.width; done += path.width)
        elements.append(
            emit.unpack(read(window.address(share, run.part(done, path.width), path), path.width)));
      share.write(array, run, elements);
    });
  });
  state.define(op, array);
}

void distribute(Distributor &state, StoreOp op) {
  Emitter &emit = state.emit;
  TensorWindow window(state, op.getTensor(), state.lookUp(op.getOffsets()));
  auto write = [&](TensorWindow::Address at, Value owned, ArrayRef<Value> elements) {
    emit.branch(at.inside & owned,
                [&] { emit.create<WriteOp>(emit.pack(elements), window.buffer(), at.index); });
  };
  if (!isTile(op.getValue().getType()))
    return write(window.firstElement(), ownsScalars(state), state.lookUpAll(op.getValue()));

  Share share = state.shareOf(op.getValue());
  Value array = state.arrayOf(op.getValue());
  window.branch(tileType(op.getValue()), [&](Path path) {
    share.forEachRun(op.getOffsets().size() - 1, [&](const Run &run) {
      Elements elements = share.read(array, run);
      Value owned = share.owns(run);
      for (int64_t done = 0; done < run.width; done += path.width)
        write(window.address(share, run.part(done, path.width), path), owned,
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
    TensorWindow::Address at = window.firstElement();
    auto access = [&] { return emit.make<ReadOp>(element, window.buffer(), at.index); };
    return emit.guarded(at.inside, access, pad);
  });
}

void distribute(Distributor &state, ScatterOp op) {
  forEachTarget(state, op,
                [&emit = state.emit](Value value, Value buffer, TensorWindow::Address at) {
                  emit.branch(at.inside, [&] { emit.create<WriteOp>(value, buffer, at.index); });
                });
}

void distribute(Distributor &state, UpdateOp op) {
  Emitter &emit = state.emit;
  Value expected = op.getExpected() ? Value(state.lookUp(op.getExpected())) : nullptr;
  forEachTarget(state, op, [&](Value value, Value buffer, TensorWindow::Address at) {
    auto access = [&] {
      return emit.make<AtomicOp>(op.getKind(), value, buffer, at.index, expected);
    };
    Value old = emit.guarded(at.inside, access, emit.constant(value.getType(), 0));
    if (op.getOld())
      state.map(op.getOld(), old);
  });
}

} // namespace iron
