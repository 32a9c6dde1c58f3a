#include "device/launch/VariantSearch.h"
#include "device/Device.h"

#include <algorithm>

namespace iron::rt {

VariantSearch::VariantSearch(Device &device, const std::shared_ptr<const Bundle> &bundle)
    : veto([this](const Variant &variant) { return objectionTo(variant); }), device(device),
      bundle(bundle) {}

Standings VariantSearch::standingsOf(const Entry &entry) const {
  return refusals.empty() ? device.standings.at(bundle, &entry, entry.variants.size())
                          : Standings();
}

bool VariantSearch::isProvisional() const {
  return std::ranges::any_of(refusals, &PipelineRefusal::mayPass);
}

std::string VariantSearch::objectionTo(const Variant &variant) {
  // Checking an op of very many slices takes long, and comes here for each of them.
  if (++questions % maxSlicesAtOnce == 0)
    device.context.interrupts.poll();
  auto refusal = std::ranges::find(refusals, &variant, &PipelineRefusal::variant);
  return refusal == refusals.end() ? device.fragments.objectionTo(bundle, variant)
                                   : refusal->what();
}

void VariantSearch::exclude(const PipelineRefusal &refusal) {
  if (std::ranges::count(refusals, refusal.variant, &PipelineRefusal::variant))
    fail(IRON_ERROR_INTERNAL, refusal.what());
  refusals.push_back(refusal);
}

void VariantSearch::giveUp(const Error &error) const {
  if (refusals.empty())
    throw error;
  if (error.status() != IRON_ERROR_NO_VARIANT)
    fail(error.status(), error.what(), "\n  an earlier variant lost: ", refusals[0].what());
  if (!isProvisional())
    throw error;
  // With nothing to fall back on, the caller's next try must not be put off.
  device.pipelines.retryAtOnce();
  fail(IRON_ERROR_OUT_OF_MEMORY, error.what());
}

} // namespace iron::rt
