#include "PlacedCall.h"

#include <algorithm>
#include <cmath>

namespace iron::rt {

static BoundCall bindAll(const Entry &entry, std::span<const Argument> arguments) {
  BoundCall call(entry, arguments);
  call.requireAll();
  return call;
}

PlacedCall::PlacedCall(const Entry &entry, std::span<const Argument> arguments,
                       const DeviceDescription &device)
    : device(device), bound(bindAll(entry, arguments)), placements(placeTensors(bound, device)),
      folding(bound, placements) {
  if (folding.slices > 1)
    bound.setBatchDimensions(folding.extent);
  // Without one, selection fails and says why.
  const Variant *instance = bound.instance();
  if (!instance)
    return;
  refuseOverlaps(bound, placements, *instance);
  for (const Check &check : instance->checks)
    for (int64_t slice = 0, count = slicesFor(check.condition); slice < count; ++slice)
      enforce(entry, check, SliceScope(*this, slice));
}

int64_t PlacedCall::slicesFor(const Expression &expression) const {
  bool readsOffset =
      std::ranges::count(expression.references(), Reference::Kind::Offset, &Reference::kind) > 0;
  return readsOffset ? folding.slices : 1;
}

double PlacedCall::total(const Expression &expression) const {
  try {
    double sum = 0;
    for (int64_t slice = 0; slice < folding.slices; ++slice)
      sum += static_cast<double>(expression.evaluate(SliceScope(*this, slice)));
    return sum;
  } catch (const Error &) {
    return NAN;
  }
}

int64_t SliceScope::lookUp(const Reference &reference) const {
  if (reference.kind == Reference::Kind::Name)
    return call.bound.lookUp(reference);
  size_t index = call.bound.indexOf(reference.name);
  if (reference.kind == Reference::Kind::Stride)
    return call.folding.stride(index, reference.axis);
  return call.placements[index].elementOffset + call.folding.sliceOffset(index, slice);
}

} // namespace iron::rt
