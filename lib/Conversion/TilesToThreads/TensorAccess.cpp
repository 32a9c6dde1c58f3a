// Loads and stores. A tile access has two paths, and one uniform test between them:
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
  TensorWindow(Distributor &state, Value tensor, ValueRange offsets)
      : emit(state.emit), view(state.lookUpAll(tensor).front().getDefiningOp<ViewOp>()),
        starts(state.lookUp(offsets)) {}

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
    return aligned & (wholeRuns | isInterior(tile, starts.size() - 1));
  }

  Emitter &emit;
  ViewOp view;
  SmallVector<Value> starts;
};

} // namespace

void distribute(Distributor &state, LoadOp op) {
  Emitter &emit = state.emit;
  TensorWindow window(state, op.getTensor(), op.getOffsets());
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
  TensorWindow window(state, op.getTensor(), op.getOffsets());
  auto write = [&](TensorWindow::Address at, Value owned, ArrayRef<Value> elements) {
    emit.branch(at.inside & owned,
                [&] { emit.create<WriteOp>(emit.pack(elements), window.buffer(), at.index); });
  };
  if (!isTile(op.getValue().getType())) {
    // At the tile level every thread has the same scalar, and one speaks for all.
    Value owned = state.kernel.getThreads() ? emit.truth(true) : emit.make<ThreadIdOp>().equals(0);
    return write(window.firstElement(), owned, state.lookUpAll(op.getValue()));
  }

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

} // namespace iron
