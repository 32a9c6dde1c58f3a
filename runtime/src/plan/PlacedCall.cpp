#include "plan/PlacedCall.h"
#include "device/Device.h"

#include <algorithm>
#include <cmath>

namespace iron::rt {

static BoundCall bindAll(const Entry &entry, std::span<const Argument> arguments) {
  BoundCall call(entry, arguments);
  call.requireAll();
  return call;
}

PlacedCall::PlacedCall(const Entry &entry, std::span<const Argument> arguments,
                       const DeviceDescription &device, const LaunchLimits &limits)
    : device(device), limits(limits), bound(bindAll(entry, arguments)),
      placements(placeTensors(bound, limits)), folding(bound, placements) {
  if (folding.slices > 1)
    chooseFolding();
  // Without one, selection fails and says why.
  const Variant *instance = bound.instance();
  if (!instance)
    return;
  refuseOverlaps(bound, placements, *instance);
  enforced = instance->checks;
  for (const Check &check : enforced)
    enforceInEachSlice(check);
}

void PlacedCall::chooseFolding() {
  // Trailing axes keep a slice's rows together, which is worth a few dispatches.
  constexpr int64_t fewSlices = 64;
  // An op's step binds only its slice, and a slice of leading axes spans the whole tensor.
  bool needsNarrowSlices =
      bound.entry.isOp() && std::ranges::any_of(placements, [](const Placement &placement) {
        return !placement.fitsRange || !placement.fitsIndices;
      });
  if (folding.slices > fewSlices && !needsNarrowSlices) {
    folding.foldLongest(bound);
    bound.setBatchDimensions(folding.extent);
    if (passesChecks())
      return;
    folding.foldTrailing(bound);
  }
  bound.setBatchDimensions(folding.extent);
}

bool PlacedCall::passesChecks() const {
  const Variant *instance = bound.instance();
  if (!instance)
    return false;
  try {
    for (const Check &check : instance->checks)
      enforceInEachSlice(check);
  } catch (const Error &) {
    return false;
  }
  return true;
}

void PlacedCall::enforceInEachSlice(const Check &check) const {
  for (int64_t slice = 0, count = slicesFor(check.condition); slice < count; ++slice)
    enforce(bound.entry, check, SliceScope(*this, slice));
}

void PlacedCall::enforceOwnChecks(const Variant &chosen) const {
  // A manifest's equal expressions share the address of their text.
  auto identity = [](const Check &check) { return &check.condition.text(); };
  if (!std::ranges::equal(chosen.checks, enforced, {}, identity, identity))
    for (const Check &check : chosen.checks)
      enforceInEachSlice(check);
}

int64_t PlacedCall::slicesFor(const Expression &expression) const {
  if (folding.slices == 1)
    return 1;
  bool readsOffset =
      std::ranges::count(expression.references(), Reference::Kind::Offset, &Reference::kind) > 0;
  return readsOffset ? folding.slices : 1;
}

double PlacedCall::total(const Expression &expression) const {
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
  if (reference.kind == Reference::Kind::Name)
    return call.bound.lookUp(reference);
  size_t index = call.bound.indexOf(reference.name);
  if (reference.kind == Reference::Kind::Stride)
    return call.folding.stride(index, reference.axis);
  const Placement &placement = call.placements[index];
  int64_t offset = placement.elementOffset + call.folding.sliceOffset(index, slice);
  if (!byAddress)
    return offset;
  if (placement.bytes.size() == 0)
    return 0;
  const Tensor &tensor = *call.bound.tensor(index);
  uint64_t size = tensor.dtype->bytes, first = placement.binding.begin + offset * size;
  if (reference.kind == Reference::Kind::Offset)
    return static_cast<int64_t>(first % addressAlignment / size);
  uint64_t base = tensor.buffer->memory.address;
  if (base == 0)
    fail(IRON_ERROR_UNSUPPORTED, call.bound.entry.name, ": the variant reaches ", reference.name,
         " by device address, and its buffer has none");
  return static_cast<int64_t>(base + first / addressAlignment * addressAlignment);
}

} // namespace iron::rt
