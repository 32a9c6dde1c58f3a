#include "plan/Request.h"

#include <algorithm>
#include <cmath>

namespace iron::rt {

Request::Request(const Entry &entry, std::span<const Argument> arguments,
                 const DeviceDescription &device, const LaunchLimits &limits)
    : BoundArguments(entry, arguments), given(arguments), device(device), limits(limits),
      placements(placeTensors(*this, limits)), folding(*this, placements) {
  if (folding.slices > 1)
    chooseFolding();
  // Without one, selection fails and says why.
  if (const Variant *variant = instance()) {
    refuseOverlaps(*this, placements, *variant);
    enforceChecks(*variant);
    enforced = variant->checks;
  }
}

void Request::chooseFolding() {
  // Trailing axes keep a slice's rows together, which is worth a few dispatches.
  constexpr int64_t fewSlices = 64;
  // An op's step binds only its slice, and a slice of leading axes spans the whole tensor.
  bool needsNarrowSlices =
      entry.isOp() && std::ranges::any_of(placements, &Placement::isOutOfReach);
  if (folding.slices > fewSlices && !needsNarrowSlices) {
    folding.foldLongest(*this);
    setBatchDimensions(folding.extent);
    if (passesChecks())
      return;
    folding.foldTrailing(*this);
  }
  setBatchDimensions(folding.extent);
}

bool Request::passesChecks() const {
  const Variant *variant = instance();
  if (!variant)
    return false;
  try {
    enforceChecks(*variant);
  } catch (const Error &) {
    return false;
  }
  return true;
}

void Request::enforceChecks(const Variant &variant) const {
  for (const Check &check : variant.checks)
    for (int64_t slice = 0, count = slicesFor(check.condition); slice < count; ++slice)
      enforce(entry, check, SliceScope(*this, slice));
}

void Request::commitTo(const Variant &chosen) const {
  requireCompiled(chosen);
  if (!std::ranges::equal(chosen.checks, enforced, {}, &Check::condition, &Check::condition))
    enforceChecks(chosen);
}

int64_t Request::slicesFor(const Expression &expression) const {
  return folding.slices > 1 && expression.reads(Reference::Kind::Offset) ? folding.slices : 1;
}

double Request::total(const Expression &expression) const {
  try {
    double sum = 0;
    int64_t count = slicesFor(expression);
    for (int64_t slice = 0; slice < count; ++slice)
      sum += static_cast<double>(expression.evaluate(SliceScope(*this, slice)));
    return count == 1 ? sum * static_cast<double>(folding.slices) : sum;
  } catch (const Error &) {
    return NAN;
  }
}

int64_t SliceScope::lookUp(const Reference &reference) const {
  if (isKnownFromShapes(reference))
    return call.lookUp(reference);
  size_t index = call.indexOf(reference.name);
  if (reference.kind == Reference::Kind::Stride)
    return call.folding.stride(index, reference.axis);
  const Placement &placement = call.placements[index];
  int64_t offset = placement.elementOffset + call.folding.sliceOffset(index, slice);
  if (!byAddress)
    return offset;
  if (placement.bytes.size() == 0)
    return 0;
  const Tensor &tensor = *call.tensor(index);
  uint64_t size = tensor.dtype->bytes, first = placement.binding.begin + offset * size;
  if (reference.kind == Reference::Kind::Offset)
    return static_cast<int64_t>(first % addressAlignment / size);
  uint64_t base = tensor.bufferAddress;
  if (base == 0)
    fail(IRON_ERROR_UNSUPPORTED, call.entry.name, ": the variant reaches ", reference.name,
         " by device address, and its buffer has none");
  return static_cast<int64_t>(base + first / addressAlignment * addressAlignment);
}

} // namespace iron::rt
