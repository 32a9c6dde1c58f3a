#include "Share.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace iron {

void Share::forEachRun(unsigned runAxis, function_ref<void(const Run &)> body) const {
  Run run{SmallVector<Place, 3>(axes.size()), runAxis, axes[runAxis].vector};
  SmallVector<int64_t> vectors = llvm::map_to_vector(axes, [](auto a) { return a.vector; });
  vectors[runAxis] = 1;
  std::function<void(unsigned)> nest = [&](unsigned depth) {
    if (depth < axes.size())
      return emit.repeat(axes[depth].repeats, [&](Num repeat) {
        run.start[depth].repeat = Index(repeat);
        nest(depth + 1);
      });
    for (int64_t linear = 0; linear < computeProduct(vectors); ++linear) {
      SmallVector<int64_t> offsets = delinearize(linear, computeStrides(vectors));
      for (auto [place, offset] : llvm::zip(run.start, offsets))
        place.offset = offset;
      body(run);
    }
  };
  nest(0);
}

int64_t Share::holders() const {
  KernelOp owner = kernel;
  int64_t threads = owner.getWorkgroupSizeAttr().getInt();
  return layout.isHeldBySubgroups() ? threads / owner.getTargetAttr().getSubgroupSize() : threads;
}

Num Share::holder() const {
  return layout.isHeldBySubgroups() ? emit.make<SubgroupIdOp>() : emit.make<ThreadIdOp>();
}

Num Share::digitOf(Num number, Digit digit) const {
  if (digit.count == 1)
    return emit.i32(0);
  Num shifted = number >> llvm::Log2_64(digit.stride);
  return digit.count * digit.stride >= holders() ? shifted : shifted & (digit.count - 1);
}

Num Share::subgroupDigit(unsigned side) const {
  return digitOf(holder(), fragments().getSubgroups(side));
}

Num Share::placeAmongHolders(const AxisShare &share) const {
  Num number = holder();
  Num first = digitOf(number, share.groups) * share.lanes.count;
  return first + digitOf(number, share.lanes);
}

Index Share::coordinate(unsigned axisIndex, const Place &place) const {
  const AxisShare &share = axes[axisIndex];
  int64_t step = share.step;
  if (share.size == 1)
    return 0;
  Index steps = Index(placeAmongHolders(share)) + place.repeat * (share.coverage / step);
  if (share.wraps())
    steps = Index(steps.emit(emit) % (share.size / step));
  return steps * step + place.offset;
}

Num Share::isWithin(unsigned axisIndex, const Place &place) const {
  const AxisShare &share = axes[axisIndex];
  if (!share.wraps())
    return emit.truth(true);
  Index steps = Index(placeAmongHolders(share)) + place.repeat * (share.coverage / share.step);
  return steps.emit(emit).below(share.size / share.step);
}

Num Share::owns(const Run &run) const {
  KernelOp owner = kernel;
  if (owner.getThreads())
    return emit.truth(true);
  if (FragmentLayoutAttr grid = fragments()) {
    int64_t used = grid.getSubgroupRows() * grid.getSubgroupColumns();
    return used == holders() ? emit.truth(true) : holder().below(used);
  }

  int64_t unusedBits = holders() - 1;
  Num owned = emit.truth(true);
  for (auto [index, share] : llvm::enumerate(axes)) {
    unusedBits &= ~(share.lanes.mask() | share.groups.mask());
    owned = owned & isWithin(index, run.start[index]);
  }
  return owned & (holder() & unusedBits).equals(0);
}

Value Share::allocate() const {
  int64_t length = 1;
  for (const AxisShare &share : axes)
    length *= share.held();
  return allocate(length);
}

Value Share::allocate(int64_t length) const {
  return emit.create<AllocOp>(emit.getType<ArrayType>(length, elementType(), Space::Private),
                              nullptr);
}

/// Repeats are outermost, and the fast axis's vector innermost, so that its runs can stay packed.
Index Share::arrayIndex(const Run &run) const {
  Index index;
  for (auto [share, place] : llvm::zip(axes, run.start))
    index = index * share.repeats + place.repeat;
  for (auto [axisIndex, share] : llvm::enumerate(axes))
    if (axisIndex != fastAxis)
      index = index * share.vector + run.start[axisIndex].offset;
  return index * axes[fastAxis].vector + run.start[fastAxis].offset;
}

int64_t Share::accessWidth(const Run &run) const {
  if (layout.isHeldBySubgroups() || run.axis != fastAxis || type.getElementType().isInteger(1))
    return 1;
  return std::min(run.width, kMaxAccessBytes / bytesOf(type.getElementType()));
}

Elements Share::read(Value array, const Run &run) const {
  if (run.element) {
    Type carrier = fragments().getShape().getAccumulator();
    return {emit.make<FragmentGetOp>(carrier, array, arrayIndex(run).emit(emit), run.element)
                .resized(type.getElementType())};
  }
  Elements elements;
  int64_t width = accessWidth(run);
  for (int64_t done = 0; done < run.width; done += width) {
    Num index = (arrayIndex(run.part(done, width)) / width).emit(emit);
    elements.append(emit.unpack(emit.create<ReadOp>(vectorOf(elementType(), width), array, index)));
  }
  return elements;
}

void Share::write(Value array, const Run &run, ArrayRef<Value> elements) const {
  int64_t width = accessWidth(run);
  for (int64_t done = 0; done < run.width; done += width) {
    Num index = (arrayIndex(run.part(done, width)) / width).emit(emit);
    emit.create<WriteOp>(emit.pack(elements.slice(done, width)), array, index);
  }
}

void Share::forEachElement(const Run &run, function_ref<void(const Run &)> body) const {
  emit.repeat(emit.make<FragmentLengthOp>(cast<FragmentType>(elementType())),
              [&](Num element) { body({run.start, run.axis, 1, element}); });
}

Value Share::assemble(const Run &run, const Reader &source) const {
  Value scratch = allocate(1), first = emit.i32(0);
  forEachElement(run, [&](const Run &one) {
    Num carried = emit(source(one).front()).resized(fragments().getShape().getAccumulator());
    emit.create<FragmentSetOp>(carried, scratch, first, one.element);
  });
  return emit.create<ReadOp>(elementType(), scratch, first);
}

Num Share::placeInFragment(unsigned side, Value element) const {
  Value scratch = allocate(1), first = emit.i32(0);
  emit.create<WriteOp>(emit.create<FragmentPlacesOp>(elementType(), side), scratch, first);
  return emit.make<FragmentGetOp>(fragments().getShape().getAccumulator(), scratch, first, element)
      .as(emit.getI32Type());
}

void Share::fill(Value array, const Reader &source) const {
  forEachRun(fastAxis, [&](const Run &run) { write(array, run, source(run)); });
}

} // namespace iron
