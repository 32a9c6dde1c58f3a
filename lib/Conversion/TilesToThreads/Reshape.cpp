// A regrouping leaves each element in its thread, and only names its place there anew.

#include "Distributor.h"
#include "iron/Analysis/Regrouping.h"

using namespace mlir;

namespace iron {
namespace {

/// Reads `run` in pieces of at most `width`, each of which `locate` finds in the source.
Elements readInPieces(const Reader &source, const Run &run, int64_t width,
                      function_ref<void(Run &)> locate) {
  Elements elements;
  width = std::min(width, run.width);
  for (int64_t done = 0; done < run.width; done += width) {
    Run piece = run.part(done, width);
    locate(piece);
    elements.append(source(piece));
  }
  return elements;
}

Reader splitReader(const Reader &source, unsigned axis, AxisShare inner) {
  return [=](const Run &run) {
    return readInPieces(source, run, run.axis == axis ? 1 : run.width, [&](Run &piece) {
      Place high = piece.start[axis], low = piece.start[axis + 1];
      piece.start[axis] = {high.repeat * inner.repeats + low.repeat,
                           high.offset * inner.vector + low.offset};
      piece.start.erase(piece.start.begin() + axis + 1);
      piece.axis -= piece.axis > axis ? 1 : 0;
    });
  };
}

Reader mergeReader(Emitter &emit, const Reader &source, unsigned axis, AxisShare inner) {
  return [=, &emit](const Run &run) {
    return readInPieces(source, run, run.axis == axis ? inner.vector : run.width, [&](Run &piece) {
      Place whole = piece.start[axis];
      Place high{whole.repeat, whole.offset / inner.vector}, low{0, whole.offset % inner.vector};
      if (inner.repeats > 1) {
        Num repeat = whole.repeat.emit(emit);
        high.repeat = Index(repeat / inner.repeats);
        low.repeat = Index(repeat % inner.repeats);
      }
      piece.start[axis] = high;
      piece.start.insert(piece.start.begin() + axis + 1, low);
      piece.axis += piece.axis >= axis ? 1 : 0;
    });
  };
}

} // namespace

void distribute(Distributor &state, ReshapeOp op) {
  Regrouping regrouping = Regrouping::of(op).value_or(Regrouping());
  Reader source = state.readerOf(op.getSource());
  unsigned axis = regrouping.axis;
  state.define(op, regrouping.splits ? splitReader(source, axis, state.shareOf(op).axis(axis + 1))
                                     : mergeReader(state.emit, source, axis,
                                                   state.shareOf(op.getSource()).axis(axis + 1)));
}

} // namespace iron
