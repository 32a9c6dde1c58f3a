// Moves tiles between registers and shared memory.

#include "Distributor.h"

#include <numeric>

using namespace mlir;

namespace iron {
namespace {

Index elementIndex(StageType stage, ArrayRef<Index> coordinates) {
  Index index;
  for (auto [coordinate, stride] : llvm::zip(coordinates, stage.getStrides()))
    index = index + coordinate * stride;
  return index;
}

/// How many elements of a run along `axis` one access can move.
int64_t accessWidth(StageType stage, unsigned axis, int64_t runWidth) {
  if (axis != stage.getContiguousAxis() || stage.getElementType().isInteger(1))
    return 1;
  int64_t width = std::gcd(runWidth, kMaxAccessBytes / bytesOf(stage.getElementType()));
  for (auto [other, stride] : llvm::enumerate(stage.getStrides()))
    if (other != axis && stage.getShape()[other] > 1)
      width = std::gcd(width, stride);
  return width;
}

struct FragmentAddress {
  Value index;
  int64_t stride, unit;
  bool columnMajor;
};

/// For the rows and the columns of a fragment, the stage's stride. It is 0 where one line is
/// repeated.
std::array<int64_t, 2> sideStrides(StageType stage, int64_t without) {
  std::array<int64_t, 2> strides{};
  for (auto [axis, size] : llvm::enumerate(stage.getShape()))
    strides[without == 0 ? 1 : axis] = size > 1 ? stage.getStrides()[axis] : 0;
  return strides;
}

FragmentAddress fragmentAddress(Emitter &emit, StageType stage, ArrayRef<Index> coordinates,
                                FragmentType fragment, int64_t without) {
  std::array strides = sideStrides(stage, without);
  bool columnMajor = strides[0] == 1;
  int64_t bytes = bytesOf(stage.getElementType());
  int64_t unit =
      std::min((columnMajor ? fragment.getRows() : fragment.getColumns()) * bytes, kMaxAccessBytes);
  return {(elementIndex(stage, coordinates) * bytes / unit).emit(emit),
          strides[columnMajor ? 1 : 0] * bytes / unit, unit, columnMajor};
}

/// Visits the runs of a tile that lie in one window. `body` gets each as the window sees it, with
/// its coordinates there, and as the tile does.
void forEachWindowRun(
    Distributor &state, RankedTensorType tile, StageType stage, Value window, unsigned runAxis,
    function_ref<void(const Share &, const Run &, ArrayRef<Index>, const Run &)> body) {
  Share share = state.shareOf(
      RankedTensorType::get(stage.getShape(), tile.getElementType(), tile.getEncoding()));
  SmallVector<Index> skippedRepeats(tile.getRank());
  int64_t windowsInside = 1;
  for (unsigned axis = tile.getRank(); window && axis-- > 0;) {
    int64_t count = stage.getWindowCounts(tile)[axis];
    skippedRepeats[axis] =
        Index(state.lookUp(window) / windowsInside % count) * share.axis(axis).repeats;
    windowsInside *= count;
  }
  share.forEachRun(runAxis, [&](const Run &run) {
    Run inTile = run;
    Num exists = state.emit.truth(true);
    SmallVector<Index> coordinates;
    for (auto [axis, place] : llvm::enumerate(inTile.start)) {
      coordinates.push_back(share.coordinate(axis, place));
      place.repeat = place.repeat + skippedRepeats[axis];
      if (tile.getDimSize(axis) % stage.getShape()[axis] != 0)
        exists = exists & place.repeat.emit(state.emit).below(sharesOf(tile)[axis].repeats);
    }
    state.emit.branch(exists, [&] { body(share, run, coordinates, inTile); });
  });
}

void writeStage(Distributor &state, TypedValue<StageType> stage, ArrayRef<Index> coordinates,
                unsigned axis, ArrayRef<Value> elements) {
  Emitter &emit = state.emit;
  StageType type = stage.getType();
  if (auto fragment = dyn_cast<FragmentType>(elements.front().getType())) {
    FragmentAddress at = fragmentAddress(emit, type, coordinates, fragment, -1);
    emit.create<FragmentStoreOp>(elements.front(), state.lookUp(stage), at.index, at.stride,
                                 at.unit, at.columnMajor);
    return;
  }
  int64_t width = accessWidth(type, axis, std::ssize(elements));
  for (int64_t done = 0; done < std::ssize(elements); done += width) {
    Num index =
        ((elementIndex(type, coordinates) + done * type.getStrides()[axis]) / width).emit(emit);
    emit.create<WriteOp>(emit.pack(elements.slice(done, width)), state.lookUp(stage), index);
  }
}

/// Writes a row or a column that is repeated across fragments, which no fragment store can.
void writeLine(Distributor &state, const Share &share, const Run &run, TypedValue<StageType> stage,
               ArrayRef<Index> coordinates, const Reader &source) {
  Emitter &emit = state.emit;
  FragmentLayoutAttr layout = share.fragments();
  std::array strides = sideStrides(stage.getType(), layout.getWithout());
  share.forEachElement(run, [&](const Run &one) {
    Num index = elementIndex(stage.getType(), coordinates).emit(emit), isFirst = emit.truth(true);
    for (unsigned side : {0, 1}) {
      Num place = share.placeInFragment(side, one.element);
      index = index + place * strides[side];
      if (strides[side] == 0)
        isFirst = isFirst & place.equals(0) & share.subgroupDigit(side).equals(0);
    }
    Value value = source(one).front();
    emit.branch(isFirst, [&] { emit.create<WriteOp>(value, state.lookUp(stage), index); });
  });
}

} // namespace

Elements readStage(Distributor &state, TypedValue<StageType> stage, ArrayRef<Index> coordinates,
                   unsigned axis, int64_t width) {
  Emitter &emit = state.emit;
  StageType type = stage.getType();
  int64_t step = accessWidth(type, axis, width);
  Elements elements;
  for (int64_t done = 0; done < width; done += step) {
    Index index = (elementIndex(type, coordinates) + done * type.getStrides()[axis]) / step;
    elements.append(emit.unpack(emit.create<ReadOp>(vectorOf(type.getElementType(), step),
                                                    state.lookUp(stage), index.emit(emit))));
  }
  return elements;
}

Value loadFragment(Distributor &state, TypedValue<StageType> stage, ArrayRef<Index> coordinates,
                   FragmentType type, int64_t without) {
  if (stage.getType().getSpan() == 1)
    return state.emit.create<FragmentSplatOp>(type,
                                              readStage(state, stage, coordinates, 0, 1).front());
  FragmentAddress at = fragmentAddress(state.emit, stage.getType(), coordinates, type, without);
  return state.emit.create<FragmentLoadOp>(type, state.lookUp(stage), at.index, at.stride, at.unit,
                                           at.columnMajor);
}

void distribute(Distributor &state, StageOp op) {
  Space space = state.kernel.getThreads() ? Space::Private : Space::Shared;
  auto array =
      state.emit.getType<ArrayType>(op.getType().getSpan(), op.getType().getElementType(), space);
  state.map(op, state.emit.create<AllocOp>(array, op.getOffsetAttr()).getResult());
}

void distribute(Distributor &state, StageWriteOp op) {
  Reader source = state.readerOf(op.getTile());
  ArrayRef<int64_t> shape = op.getTile().getType().getShape();
  bool isLine = fragmentsOf(op.getTile()) && (shape.size() == 1 || llvm::is_contained(shape, 1));
  // A stage that transposes takes single elements, but they are still unpacked a run at a time.
  unsigned axis = op.getStage().getType().getContiguousAxis();
  if (!fragmentsOf(op.getTile()) && sharesOf(op.getTile().getType())[axis].vector == 1)
    axis = fastAxisOf(op.getTile().getType());
  forEachWindowRun(
      state, op.getTile().getType(), op.getStage().getType(), op.getWindow(), axis,
      [&](const Share &window, const Run &run, ArrayRef<Index> coordinates, const Run &inTile) {
        state.emit.branch(window.owns(run), [&] {
          if (isLine)
            writeLine(state, window, inTile, op.getStage(), coordinates, source);
          else
            writeStage(state, op.getStage(), coordinates, axis, source(inTile));
        });
      });
}

void distribute(Distributor &state, StageReadOp op) {
  Share share = state.shareOf(op);
  Value array = op.getRest() ? state.takeArray(op.getRestMutable()[0]) : share.allocate();
  auto fragment = dyn_cast<FragmentType>(share.elementType());
  forEachWindowRun(
      state, op.getType(), op.getStage().getType(), op.getWindow(),
      op.getStage().getType().getContiguousAxis(),
      [&](const Share &, const Run &run, ArrayRef<Index> coordinates, const Run &inTile) {
        share.write(array, inTile,
                    fragment ? Elements{loadFragment(state, op.getStage(), coordinates, fragment,
                                                     share.fragments().getWithout())}
                             : readStage(state, op.getStage(), coordinates, run.axis, run.width));
      });
  state.define(op, array);
}

void distribute(Distributor &state, TakeOp op) {
  Emitter &emit = state.emit;
  auto stage = cast<TypedValue<StageType>>(op.getSource());
  state.compute(op, op.getIndices(), [&](ArrayRef<Value> indices) -> Value {
    Num inside = emit.truth(true);
    SmallVector<Index> coordinates;
    for (auto [index, size] : llvm::zip(indices, stage.getType().getShape())) {
      inside = inside & emit(index).below(size);
      coordinates.emplace_back(index);
    }
    // Reading element 0 in its stead is cheaper than a branch.
    Num index = elementIndex(stage.getType(), coordinates).emit(emit).where(inside, 0);
    return emit.make<ReadOp>(stage.getType().getElementType(), state.lookUp(stage), index)
        .where(inside, 0);
  });
}

} // namespace iron
