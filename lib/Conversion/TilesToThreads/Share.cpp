#include "Share.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace iron {

Type Share::elementType() const {
  FragmentLayoutAttr layout = fragments();
  if (!layout)
    return type.getElementType();
  FragmentShapeAttr shape = layout.getShape();
  return emit.getType<FragmentType>(
      layout.getExtent(0), layout.getExtent(1),
      layout.getUse() == FragmentUse::Acc ? shape.getSum() : shape.getOperand(), layout.getUse());
}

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

Num Share::digit(Num number, int64_t count, int64_t stride, int64_t numbers) const {
  if (count == 1)
    return emit.i32(0);
  Num shifted = number >> llvm::Log2_64(stride);
  return count * stride >= numbers ? shifted : shifted & (count - 1);
}

Num Share::subgroupDigit(unsigned side) const {
  KernelOp owner = kernel;
  FragmentLayoutAttr layout = fragments();
  int64_t subgroups =
      owner.getWorkgroupSizeAttr().getInt() / owner.getTargetAttr().getSubgroupSize();
  return digit(emit.make<SubgroupIdOp>(), layout.getSubgroups(side),
               side == 0 ? layout.getSubgroupColumns() : 1, subgroups);
}

Num Share::threadDigit(unsigned axisIndex) const {
  if (FragmentLayoutAttr layout = fragments())
    return subgroupDigit(layout.getSide(axisIndex));
  KernelOp owner = kernel;
  int64_t threads = owner.getWorkgroupSizeAttr().getInt();
  AxisLayoutAttr layout = cast<BlockedLayoutAttr>(type.getEncoding()).getAxes()[axisIndex];
  Num thread = emit.make<ThreadIdOp>();
  Num group = digit(thread, layout.getGroups(), layout.getGroupStride(), threads);
  Num first = group * layout.getLanes();
  return first + digit(thread, layout.getLanes(), layout.getLaneStride(), threads);
}

Index Share::coordinate(unsigned axisIndex, const Place &place) const {
  const AxisShare &share = axes[axisIndex];
  int64_t step = share.vector;
  if (share.size == 1)
    return 0;
  if (FragmentLayoutAttr layout = fragments())
    step = layout.getExtent(layout.getSide(axisIndex));
  Index steps = Index(threadDigit(axisIndex)) + place.repeat * (share.coverage / step);
  if (share.wraps())
    steps = Index(steps.emit(emit) % (share.size / step));
  return steps * step + place.offset;
}

Num Share::isWithin(unsigned axisIndex, const Place &place) const {
  const AxisShare &share = axes[axisIndex];
  if (!share.wraps())
    return emit.truth(true);
  Index steps = Index(threadDigit(axisIndex)) + place.repeat * (share.coverage / share.vector);
  return steps.emit(emit).below(share.size / share.vector);
}

Num Share::owns(const Run &run) const {
  KernelOp owner = kernel;
  if (owner.getThreads())
    return emit.truth(true);
  int64_t threads = owner.getWorkgroupSizeAttr().getInt();
  if (FragmentLayoutAttr layout = fragments()) {
    int64_t used = layout.getSubgroupRows() * layout.getSubgroupColumns();
    bool all = used * owner.getTargetAttr().getSubgroupSize() == threads;
    return all ? emit.truth(true) : emit.make<SubgroupIdOp>().below(used);
  }

  int64_t unusedBits = threads - 1;
  Num owned = emit.truth(true);
  for (auto [index, layout] :
       llvm::enumerate(cast<BlockedLayoutAttr>(type.getEncoding()).getAxes())) {
    unusedBits &= ~((layout.getLanes() - 1) * layout.getLaneStride());
    unusedBits &= ~((layout.getGroups() - 1) * layout.getGroupStride());
    owned = owned & isWithin(index, run.start[index]);
  }
  return owned & (emit.make<ThreadIdOp>() & unusedBits).equals(0);
}

Value Share::allocate() const {
  int64_t length = 1;
  for (const AxisShare &share : axes)
    length *= share.repeats * share.vector;
  return allocate(length);
}

Value Share::allocate(int64_t length) const {
  return emit.create<AllocOp>(emit.getType<ArrayType>(length, elementType(), Space::Private),
                              nullptr);
}

/// Repeats are outermost, and the fast axis's vector innermost, so that its runs can stay packed.
Index Share::arrayIndex(const Run &run) const {
  unsigned fastAxis = fastAxisOf(type);
  Index index;
  for (auto [share, place] : llvm::zip(axes, run.start))
    index = index * share.repeats + place.repeat;
  for (auto [axisIndex, share] : llvm::enumerate(axes))
    if (axisIndex != fastAxis)
      index = index * share.vector + run.start[axisIndex].offset;
  return index * axes[fastAxis].vector + run.start[fastAxis].offset;
}

int64_t Share::accessWidth(const Run &run) const {
  if (fragments() || run.axis != fastAxisOf(type) || bytesOf(type.getElementType()) >= kWordBytes)
    return 1;
  return std::min(run.width, kMaxAccessBytes / bytesOf(type.getElementType()));
}

Elements Share::read(Value array, const Run &run) const {
  if (run.element) {
    Type carrier = fragments().getShape().getSum();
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
    Num carried = emit(source(one).front()).resized(fragments().getShape().getSum());
    emit.create<FragmentSetOp>(carried, scratch, first, one.element);
  });
  return emit.create<ReadOp>(elementType(), scratch, first);
}

Num Share::placeInFragment(unsigned side, Value element) const {
  Value scratch = allocate(1), first = emit.i32(0);
  emit.create<WriteOp>(emit.create<FragmentPlacesOp>(elementType(), side), scratch, first);
  return emit.make<FragmentGetOp>(fragments().getShape().getSum(), scratch, first, element)
      .as(emit.getI32Type());
}

void Share::fill(Value array, const Reader &source) const {
  forEachRun(fastAxisOf(type), [&](const Run &run) { write(array, run, source(run)); });
}

} // namespace iron
