#include "TensorWindow.h"

#include "iron/Analysis/Scalars.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace iron {

TensorWindow::TensorWindow(Distributor &state, Value tensor, ArrayRef<Value> starts)
    : emit(state.emit), view(state.lookUpAll(tensor).front().getDefiningOp<ViewOp>()),
      starts(starts), usesAddresses(state.kernel.getByAddress()),
      predicateLimit(state.kernel.getSchedule().getPredicateLimit()) {
  StringAttr name = view.getBuffer().getDefiningOp<BufferOp>().getNameAttr();
  DictionaryAttr settings = state.kernel.getSpecializationsAttr();
  isPresent = settings && settings.contains(name) ? emit.make<PresentOp>(name) : emit.truth(true);
  constexpr int maxDepth = 1024;
  SmallVector<Value> parts{view.getOffset()};
  llvm::append_range(parts, view.getStrides());
  for (Value part : parts) {
    Value wide = usesAddresses ? withoutWrapping(part, maxDepth) : nullptr;
    geometry.push_back(wide ? emit(wide) : asOffset(part));
  }
}

Num TensorWindow::asOffset(Value value) {
  return usesAddresses ? emit.make<arith::ExtSIOp>(emit.getI64Type(), value) : emit(value);
}

/// A view's offset and strides are sums and products of its source's, which 32 bits may not hold.
/// This works them out again in 64. Null for a value that owes nothing to a stride, such as an
/// index, which must wrap just as it did when its bounds were checked.
Value TensorWindow::withoutWrapping(Value value, int depthLeft) {
  if (auto argument = value.getDefiningOp<ArgumentOp>())
    return argument.getExpression().starts_with("stride(") ? Value(asOffset(value)) : nullptr;
  Operation *op = value.getDefiningOp();
  if (depthLeft == 0 ||
      !isa_and_nonnull<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::SelectOp>(op))
    return nullptr;
  if (auto known = widened.find(value); known != widened.end())
    return known->second;

  SmallVector<Value> operands(op->getOperands());
  MutableArrayRef<Value> sides = MutableArrayRef(operands).take_back(2);
  std::array wide{withoutWrapping(sides[0], depthLeft - 1),
                  withoutWrapping(sides[1], depthLeft - 1)};
  if (!wide[0] && !wide[1])
    return widened[value] = nullptr;
  for (auto [side, replacement] : llvm::zip(sides, wide))
    side = replacement ? replacement : asOffset(side);
  return widened[value] = cloneWith(emit, op, operands, emit.getI64Type());
}

Address TensorWindow::address(ArrayRef<Index> coordinates, Path path) {
  int64_t shift = llvm::Log2_64(path.width);
  Num origin = geometry.front().shiftRightSigned(shift), within = origin.like(0);
  Num inside = path.checked ? emit(isPresent) : emit.truth(true);
  for (auto [axis, coordinate] : llvm::enumerate(coordinates)) {
    if (path.checked)
      inside = inside & (emit(starts[axis]) + coordinate.emit(emit)).below(view.getSizes()[axis]);
    Num start = asOffset(starts[axis]);
    if (path.width > 1 && axis + 1 == coordinates.size()) {
      origin = origin + start.shiftRightSigned(shift);
      within = within + asOffset((coordinate / path.width).emit(emit));
      continue;
    }
    Num stride = geometry[axis + 1].shiftRightSigned(shift);
    origin = origin + start * stride;
    within = within + asOffset(coordinate.emit(emit)) * stride;
  }
  Num index = origin + within;
  if (!usesAddresses)
    return {view.getBuffer(), index, inside};

  // Later passes may see the array as words or vectors, so it must start where those do.
  int64_t bytes = path.width * bytesOf(view.getType().getElementType());
  int64_t perUnit = kMaxAccessBytes / bytes;
  Value buffer = view.getBuffer();
  Value at = (index & -perUnit) * bytes;
  return {cloneWith(emit, buffer.getDefiningOp(), at, buffer.getType()),
          index.resized(emit.getI32Type()) & (perUnit - 1), inside};
}

Address TensorWindow::address(const Share &share, const Run &run, const Index &skip, Path path) {
  SmallVector<Index> coordinates;
  for (auto [axis, place] : llvm::enumerate(run.start))
    coordinates.push_back(share.coordinate(axis, place));
  coordinates[run.axis] = coordinates[run.axis] + skip;
  return address(coordinates, path);
}

Address TensorWindow::addressInRow(const Index &skip, Path path) {
  SmallVector<Index> coordinates(starts.size());
  coordinates.back() = skip;
  return address(coordinates, path);
}

Address TensorWindow::firstElement() {
  return address(SmallVector<Index>(starts.size()), {1, true});
}

int64_t TensorWindow::accessWidth(int64_t runWidth) {
  return std::min(runWidth, kMaxAccessBytes / bytesOf(view.getType().getElementType()));
}

void TensorWindow::branchOnRow(int64_t length, function_ref<void(Path)> body) {
  int64_t width = accessWidth(length);
  emit.branch(isAligned(length, width), [&] { body({width, true}); }, [&] { body({1, true}); });
}

void TensorWindow::branchOnSkewed(RankedTensorType tile, bool isOften,
                                  function_ref<void(Path)> body) {
  int64_t length = tile.getShape().back(), width = sharesOf(tile).back().vector;
  unsigned last = starts.size() - 1;
  Num isDense = geometry.back().equals(1);
  Num hasMargin = isDense & isInterior(last, length + width / 2);
  auto checked = [&] {
    emit.branch(
        hasMargin | isAligned(length, width), [&] { body({width, true}); },
        [&] { body({1, true}); });
  };
  if (!isOften || accessesFor(tile) <= predicateLimit)
    return checked();
  Num interior = hasMargin & isPresent;
  for (unsigned axis = 0; axis < last; ++axis)
    interior = interior & isInterior(axis, tile.getDimSize(axis));
  emit.branch(interior, [&] { body({width, false}); }, checked);
}

void TensorWindow::branch(RankedTensorType tile, function_ref<void(Path)> body) {
  int64_t width = accessWidth(sharesOf(tile).back().vector);
  Num aligned = width == 1 ? emit.truth(true) : isAligned(tile.getShape().back(), width);
  auto along = [&](Path path) { return [&body, path] { body(path); }; };
  if (!matchPattern(aligned, m_One()))
    return emit.branch(aligned, along({width, true}), along({1, true}));

  // A few checks cost less than a branch, which a driver cannot schedule across.
  if (accessesFor(tile) <= predicateLimit)
    return body({width, true});
  Num interior = emit(isPresent);
  for (unsigned axis = 0; axis < starts.size(); ++axis)
    interior = interior & isInterior(axis, tile.getDimSize(axis));
  emit.branch(interior, along({width, false}), along({width, true}));
}

Num TensorWindow::isInterior(unsigned axis, int64_t length) {
  Num start = emit(starts[axis]), reached = start >= 0;
  return reached & (start <= emit(view.getSizes()[axis]) - length);
}

/// Whether each run of `width` is aligned, and wholly inside the tensor or wholly outside.
Num TensorWindow::isAligned(int64_t rowLength, int64_t width) {
  auto divides = [&](Value value) {
    return knownMultiple(value) % width == 0 ? emit.truth(true)
                                             : (emit(value) & (width - 1)).equals(0);
  };
  Num aligned = geometry.back().equals(1);
  aligned = aligned & divides(view.getOffset());
  aligned = aligned & divides(starts.back());
  for (Value stride : view.getStrides().drop_back())
    aligned = aligned & divides(stride);
  Num wholeRuns = divides(view.getSizes().back());
  if (!matchPattern(wholeRuns, m_One()))
    wholeRuns = wholeRuns | isInterior(starts.size() - 1, rowLength);
  return aligned & wholeRuns;
}

} // namespace iron
