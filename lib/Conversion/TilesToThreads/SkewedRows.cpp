#include "SkewedRows.h"

using namespace mlir;

namespace iron {
namespace {

using Words = SmallVector<Value>;

RankedTensorType twoOf(RankedTensorType tile) {
  SmallVector<int64_t> shape{2};
  llvm::append_range(shape, tile.getShape());
  SmallVector<AxisLayoutAttr> axes{AxisLayoutAttr::get(tile.getContext(), 1, 1, 1, 1, 1)};
  llvm::append_range(axes, cast<BlockedLayoutAttr>(layoutOf(tile)).getAxes());
  return RankedTensorType::get(shape, tile.getElementType(),
                               BlockedLayoutAttr::get(tile.getContext(), axes));
}

Run keptRun(const Run &run, int64_t which) {
  Run kept = run.withAxisAt(0);
  kept.start.front().repeat = which;
  return kept;
}

/// The same bits, as values of another type.
SmallVector<Value> viewedAs(Emitter &emit, ArrayRef<Value> values, Type type) {
  Type given = values.front().getType();
  int64_t count = std::ssize(values);
  Value packed = emit.create<vector::FromElementsOp>(VectorType::get({count}, given), values);
  return emit.unpack(emit.create<vector::BitCastOp>(
      VectorType::get({count * bytesOf(given) / bytesOf(type)}, type), packed));
}

/// `words` without their first `bytes`, where `condition` holds.
Words dropFront(ArrayRef<Value> words, int64_t bytes, Num condition) {
  Emitter &emit = condition.builder();
  int64_t skipped = bytes / kWordBytes, bits = bytes % kWordBytes * 8;
  Words rest;
  for (int64_t i = skipped; i < std::ssize(words); ++i) {
    Num moved = emit(words[i]) >> bits;
    if (bits != 0 && i + 1 < std::ssize(words))
      moved = moved | (emit(words[i + 1]) << (32 - bits));
    rest.push_back(moved.where(condition, words[i - skipped]));
  }
  return rest;
}

} // namespace

SkewedShare::SkewedShare(Emitter &emit, RankedTensorType tile, KernelOp kernel)
    : emit(emit), share(emit, tile, kernel), kept(emit, twoOf(tile), kernel),
      lastAxis(tile.getRank() - 1), width(share.axis(lastAxis).vector) {}

/// Rows that are a multiple of the width apart have one skew, whatever the stride.
Run SkewedShare::leaderOf(Run run) const {
  for (auto [axis, place] : llvm::enumerate(run.start))
    if (!share.axis(axis).wraps() && share.axis(axis).coverage % width == 0)
      place.repeat = 0;
  return run;
}

std::pair<Num, Num> SkewedShare::locate(Num element, Num skew) const {
  int64_t half = width / 2, bits = llvm::Log2_64(half);
  // A run with no skew needs no half, and may be the tensor's last. It reads its own again.
  Num halvesOn = emit.i32(2).where((skew - 1).below(half - 1), 0);
  return {(element + half) >> (bits + 1), (element >> bits) + halvesOn};
}

void SkewedShare::write(Value array, const Run &run, ArrayRef<Value> whole, ArrayRef<Value> half,
                        Value skew) const {
  Words rest = viewedAs(emit, half, emit.getI32Type());
  rest.append(rest.size(), skew);
  kept.write(array, keptRun(run, 0), whole);
  kept.write(array, keptRun(run, 1), viewedAs(emit, rest, share.elementType()));
}

Elements SkewedShare::readVector(Value array, const Run &run) const {
  auto wordsOf = [&](const Run &source, int64_t which) {
    return viewedAs(emit, kept.read(array, keptRun(source, which)), emit.getI32Type());
  };
  Words whole = wordsOf(run, 0), half = wordsOf(run, 1), words;
  half.truncate(whole.size() / 2);
  // With one skew for many runs, a driver keeps one register and tests it once.
  Num skew = emit(wordsOf(leaderOf(run), 1).back());
  auto skips = [&](int64_t elements) { return (skew & elements).differs(0); };

  Num startsInHalf = skips(width / 2);
  for (auto [halfFirst, wholeFirst] :
       llvm::zip(llvm::concat<Value>(half, whole), llvm::concat<Value>(whole, half)))
    words.push_back(emit(halfFirst).where(startsInHalf, wholeFirst));
  for (int64_t elements = width / 4; elements > 0; elements /= 2)
    words = dropFront(words, elements * bytesOf(share.elementType()), skips(elements));
  return viewedAs(emit, ArrayRef(words).take_front(whole.size()), share.elementType());
}

Elements SkewedShare::read(Value array, const Run &run) const {
  int64_t step = run.axis == lastAxis ? run.width : 1;
  Elements elements;
  for (int64_t done = 0; done < run.width; done += step) {
    Run vector{run.part(done, step).start, lastAxis, width};
    int64_t first = std::exchange(vector.start.back().offset, 0);
    llvm::append_range(elements, ArrayRef<Value>(readVector(array, vector)).slice(first, step));
  }
  return elements;
}

} // namespace iron
