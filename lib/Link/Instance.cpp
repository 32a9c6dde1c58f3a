#include "Instance.h"

#include "Signature.h"
#include "iron/Manifest/Precision.h"

using namespace mlir;

namespace iron {
namespace {

/// All that decides which calls take a variant and what they then run. A module implies the rest.
auto behaviourOf(const rt::Variant &v) {
  return std::tie(v.module, v.requirements.subgroupSize, v.requirements.vendorId, v.constants,
                  v.specializations, v.shapes, v.rules, v.grid, v.bindings, v.arguments, v.checks,
                  v.recipe, v.family);
}

} // namespace

const Source *LinkState::source(size_t instance, size_t index) {
  std::unique_lock lock(mutex);
  auto known = sources.find({instance, index});
  if (known == sources.end()) {
    lock.unlock();
    std::optional<Source> made(program.candidate(instance, index));
    lock.lock();
    known = sources.try_emplace({instance, index}, std::move(made)).first;
  }
  return known->second ? &*known->second : nullptr;
}

void LinkState::forget(size_t instance) {
  std::lock_guard lock(mutex);
  sources.erase(sources.lower_bound({instance, 0}), sources.lower_bound({instance + 1, 0}));
}

EntryOp LinkState::parse(size_t instance, size_t index, std::vector<Report> &reports) {
  const Source *text = source(instance, index);
  if (!text) {
    reports.push_back({.kind = Report::Kind::NoCandidate, .candidate = index});
    return nullptr;
  }
  EntryOp parsed = workspace.parse(text->text);
  for (Report &report : workspace.takeReports()) {
    report.candidate = index;
    reports.push_back(std::move(report));
  }
  return parsed;
}

rt::Variant Instance::pendingVariant() const {
  rt::Variant variant{.tier = rt::tierName(rt::Tier::Plain), .isPending = true};
  describeSettings(variant, description.first);
  variant.tuning = {};
  if (isOp())
    variant.recipe.emplace();
  return variant;
}

void Instance::restrict(rt::Variant &variant, const TunedCandidate &tuned) const {
  variant.shapes = tuned.shapes;
  variant.constants.insert(tuned.constants.begin(), tuned.constants.end());
  variant.requirements.vendorId = state.options.targets.devices[tuned.member->device].vendorId;
  if (tuned.table->isFast())
    limitToFastCalls(variant);
}

void Instance::list(ListedVariant listed) {
  auto repeats = [&](const ListedVariant &earlier) {
    return !earlier.variant.isPending &&
           behaviourOf(earlier.variant) == behaviourOf(listed.variant);
  };
  if (listed.variant.isPending || llvm::none_of(variants, repeats))
    variants.push_back(std::move(listed));
}

bool isFast(const rt::Variant &variant) { return variant.constants.contains(rt::precisionName); }

void limitToFastCalls(rt::Variant &variant) {
  variant.constants[rt::precisionName] = std::string(rt::fastPrecision);
}

} // namespace iron
