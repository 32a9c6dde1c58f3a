#include "device/launch/Preparation.h"
#include "device/Device.h"
#include "device/launch/VariantSearch.h"
#include "plan/Halving.h"
#include "plan/Plan.h"

#include <algorithm>

namespace iron::rt {
namespace {

/// One try at preparing a call, with the variants that `search` has left.
struct Preparation {
  void prepare(const Request &request, ScratchPool &pool, Streaming streaming) {
    const Entry &entry = request.entry;
    if (!entry.isOp() && request.folding.slices <= maxSlicesAtOnce && !mayNeedHalving(request)) {
      size_t chosen = selectVariant(request, search.veto, search.standingsOf(entry));
      return add(request, request.specialize(entry.variants[chosen]), {0, request.folding.slices});
    }

    Plan plan = makePlan(bundle->manifest, request, /*explain=*/false, search.veto,
                         [&](const Entry &callee) { return search.standingsOf(callee); });
    if (!plan.isLong()) {
      reserveScratch(pool, plan);
      for (const PlannedStep &step : plan.steps)
        addInParts(step, Streaming::Never);
      return;
    }

    // Another thread's op may come between two parts, so they share no scratch with it.
    ScratchPool own(device);
    reserveScratch(own, plan);
    // Whatever can refuse the call does so before any part of it runs.
    for (const PlannedStep &sample : plan.steps) {
      device.pipelines.get(bundle, sample.kernel);
      planLaunch(requestOf(sample), *sample.kernel.variant, device.stream.budget, Slices{0, 1});
    }
    forEachStep(bundle->manifest, request, search.veto, plan,
                scratch ? scratch->tensor() : Tensor(),
                [&](const PlannedStep &step) { addInParts(step, streaming); });
    list->isRepeatable = false;
  }

  Request requestOf(const PlannedStep &step) const {
    return {*step.kernel.entry, step.arguments, device.context.description(), device.limits};
  }

  void reserveScratch(ScratchPool &pool, Plan &plan) {
    if (!plan.scratchBytes)
      return;
    scratch = pool.reserve(plan.scratchBytes);
    plan.placeScratch(scratch->tensor());
    list->scratchIdentity = scratch->identity;
  }

  void addInParts(const PlannedStep &step, Streaming streaming) {
    Request request = requestOf(step);
    toZero.insert(toZero.end(), step.zeroed.begin(), step.zeroed.end());
    for (int64_t first = 0; first < request.folding.slices; first += maxSlicesAtOnce) {
      if (streaming == Streaming::IfLong && slicesHeld >= maxSlicesAtOnce) {
        checkValidation();
        device.stream.add(*std::exchange(list, std::make_shared<LaunchList>()));
        slicesHeld = 0;
      }
      add(request, step.kernel, {first, std::min(first + maxSlicesAtOnce, request.folding.slices)});
    }
  }

  void add(const Request &request, const SpecializedVariant &kernel, Slices slices) {
    slicesHeld += slices.end - slices.begin;
    auto launch = std::make_shared<Launch>(device, bundle, request, kernel, slices);
    if (launch->plan.dispatches.empty())
      return;
    if (!toZero.empty())
      launch->zeroFirst(*scratch, std::exchange(toZero, {}));
    list->launches.push_back(std::move(launch));
  }

  Device &device;
  const std::shared_ptr<const Bundle> &bundle;
  const VariantSearch &search;
  std::shared_ptr<Buffer> &scratch;
  std::shared_ptr<LaunchList> list = std::make_shared<LaunchList>();
  /// For the next launch whose grid is not empty.
  std::vector<ByteRange> toZero;
  int64_t slicesHeld = 0;
};

} // namespace

std::shared_ptr<const LaunchList> prepareLaunches(Device &device, ScratchPool &pool,
                                                  const std::shared_ptr<const Bundle> &bundle,
                                                  const Request &request, Streaming streaming,
                                                  std::shared_ptr<Buffer> &scratch) {
  VariantSearch search(device, bundle);
  return search.run([&] {
    scratch.reset(); // An earlier try's may be too small, and must not stay beside a larger one.
    Preparation attempt{device, bundle, search, scratch};
    attempt.prepare(request, pool, streaming);
    checkValidation();
    attempt.list->isRepeatable &= !search.isProvisional();
    return std::move(attempt.list);
  });
}

} // namespace iron::rt
