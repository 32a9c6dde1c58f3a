#include "device/launch/Preparation.h"
#include "device/Device.h"
#include "device/launch/VariantSearch.h"
#include "plan/Op.h"

#include <algorithm>

namespace iron::rt {
namespace {

/// One try at preparing a call, with the variants that `search` has left.
class Preparation {
public:
  Preparation(Device &device, const std::shared_ptr<const Bundle> &bundle,
              const VariantSearch &search, const Entry &entry, std::span<const Argument> arguments)
      : device(device), bundle(bundle), search(search), entry(entry), arguments(arguments) {}

  HeldCall prepare(ScratchPool &pool, Streaming streaming) {
    if (!entry.isOp())
      if (PlacedCall call = place(entry, arguments); call.folding.slices <= maxSlicesAtOnce) {
        size_t chosen = selectVariant(call, search.veto, search.standingsOf(entry));
        prepared->add(device, bundle, call, entry.variants[chosen], {0, call.folding.slices});
        return finish();
      }

    Expansion whole = expandOp(bundle->manifest, entry, arguments, device.context.description(),
                               /*explain=*/false, search.veto);
    if (whole.isLong())
      return prepareLong(whole, streaming);
    reserveScratch(pool, whole);
    for (const KernelCall &step : whole.calls) {
      PlacedCall call = place(*step.entry, step.arguments);
      prepared->add(device, bundle, call, *step.variant, {0, call.folding.slices});
    }
    return finish();
  }

private:
  PlacedCall place(const Entry &kernel, std::span<const Argument> given) const {
    return {kernel, given, device.context.description(), device.limits};
  }

  void reserveScratch(ScratchPool &pool, Expansion &whole) {
    if (!whole.scratchBytes)
      return;
    scratch = pool.reserve(whole.scratchBytes);
    whole.placeScratch(scratch.get());
    prepared->scratchIdentity = scratch->identity;
    prepared->toZero = {scratch.get(), whole.zeroedBytes};
  }

  HeldCall prepareLong(Expansion &whole, Streaming streaming) {
    // Another thread's op may come between two parts, so they share no scratch with it.
    ScratchPool own(device);
    reserveScratch(own, whole);
    // Whatever can refuse the call does so before any part of it runs.
    for (const KernelCall &sample : whole.calls) {
      device.pipelines.get(bundle, *sample.variant);
      planLaunch(place(*sample.entry, sample.arguments), *sample.variant, device.stream.budget,
                 Slices{0, 1});
    }
    forEachKernelCall(bundle->manifest, entry, arguments, device.context.description(), search.veto,
                      whole, scratch.get(),
                      [&](const KernelCall &step) { addInParts(step, streaming); });
    HeldCall held = finish();
    held.isRepeatable = false;
    return held;
  }

  void addInParts(const KernelCall &step, Streaming streaming) {
    PlacedCall call = place(*step.entry, step.arguments);
    for (int64_t first = 0; first < call.folding.slices; first += maxSlicesAtOnce) {
      if (streaming == Streaming::IfLong && slicesHeld >= maxSlicesAtOnce) {
        checkValidation();
        device.stream.add(*std::exchange(prepared, std::make_shared<PreparedCall>()));
        slicesHeld = 0;
      }
      Slices part = {first, std::min(first + maxSlicesAtOnce, call.folding.slices)};
      prepared->add(device, bundle, call, *step.variant, part);
      slicesHeld += part.end - part.begin;
    }
  }

  HeldCall finish() {
    checkValidation();
    return {std::move(prepared), std::move(scratch), !search.isProvisional()};
  }

  Device &device;
  const std::shared_ptr<const Bundle> &bundle;
  const VariantSearch &search;
  const Entry &entry;
  std::span<const Argument> arguments;
  std::shared_ptr<PreparedCall> prepared = std::make_shared<PreparedCall>();
  std::shared_ptr<Buffer> scratch;
  int64_t slicesHeld = 0;
};

} // namespace

HeldCall prepareCall(Device &device, ScratchPool &pool, const std::shared_ptr<const Bundle> &bundle,
                     const Entry &entry, std::span<const Argument> arguments, Streaming streaming) {
  device.context.checkAlive();
  VariantSearch search(device, bundle);
  return search.run([&] {
    return Preparation(device, bundle, search, entry, arguments).prepare(pool, streaming);
  });
}

} // namespace iron::rt
