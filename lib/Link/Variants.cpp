#include "Variants.h"

#include "iron/Analysis/DotChains.h"
#include "iron/Target/Targets.h"
#include "iron/Transforms/Narrowing.h"

using namespace mlir;

namespace iron {
namespace {

constexpr rt::Tier kTiers[] = {rt::Tier::Coopmat2, rt::Tier::Coopmat, rt::Tier::Subgroup,
                               rt::Tier::Plain};

/// The highest tier that could differ from those below it.
rt::Tier usefulTier(KernelOp kernel) {
  bool multiplies = false, reduces = false, hasCoordinates = false;
  kernel.walk([&](Operation *op) {
    multiplies |= isa<DotOp>(op) && !kernel.getThreads();
    hasCoordinates |= isa<IotaOp>(op);
    reduces |= isa<PackedDotOp, WorkgroupReduceOp, SimdReduceOp, SimdScanOp, SimdShuffleOp,
                   SimdSizeOp, SimdLaneOp, SimdIdOp>(op) ||
               (isa<ReduceOp>(op) && !kernel.getThreads());
  });
  if (multiplies) {
    bool isChain = !DotChains(kernel, CoordinateTiles(kernel)).empty();
    return reduces || hasCoordinates || isChain ? rt::Tier::Coopmat2 : rt::Tier::Coopmat;
  }
  return reduces ? rt::Tier::Subgroup : rt::Tier::Plain;
}

bool hasAddresses(const rt::DeviceDescription &device) {
  return device.has("bufferDeviceAddress") && device.has("shaderInt64");
}

std::optional<Misfit> exceededLimit(const rt::Variant &variant,
                                    const rt::DeviceDescription &device) {
  for (const auto &[name, needed] : variant.requirements.limits)
    if (needed > device.limit(name))
      return Misfit{"the kernel needs " + name + " to be " + std::to_string(needed) +
                    ", and the target has " + std::to_string(device.limit(name))};
  return std::nullopt;
}

/// Whether a variant without fragments runs on `device`, at the width that it prefers.
bool runsOn(const rt::Variant &variant, const rt::DeviceDescription &device) {
  const rt::Requirements &needs = variant.requirements;
  return (needs.subgroupSize == 0 || needs.subgroupSize == device.preferredSubgroupSize) &&
         llvm::all_of(needs.features, [&](auto &feature) { return device.has(feature); }) &&
         !exceededLimit(variant, device);
}

/// How the tiers of one target fared.
struct Coverage {
  /// A gap counts, so that lower tiers wait to see how it is filled.
  bool hasBound = false;
  bool servesAnyCall = false, servesAnySpan = false;
  SmallVector<std::string> misfits;
};

struct Lister {
  KernelOp kernel;
  Narrowing mostNarrowing;
  FindOutcome find;
  VariantList list;
  rt::Tier useful = usefulTier(kernel);
  /// If it is set, only this target gets variants for any strides, and the rest fall back on it.
  const rt::DeviceDescription *floor = nullptr;

  /// Formats multiply an entry's instances, and their rows are always aligned. So those instances
  /// leave rare calls to the floor, if it is a target and they fit it.
  void leanOnFloor(ArrayRef<rt::DeviceDescription> targets) {
    const auto *found = llvm::find_if(targets, [](auto &each) { return each.name == "floor"; });
    if (!kernel.getFormatsAttr() || found == targets.end())
      return;
    Coverage uncounted;
    if (add(*found, rt::Tier::Plain, Addressing::Strided, uncounted)) {
      floor = found;
      list.items.clear();
    }
  }

  /// Shuffles are all that `subgroup` adds, so its best tiles suit `plain` too.
  TargetAttr basisFor(const rt::DeviceDescription &device, rt::Tier tier) {
    rt::Tier highest = std::min({device.tier(), useful, rt::Tier::Subgroup});
    return targetFor(kernel.getContext(), device, std::max(tier, highest));
  }

  /// Returns the first variant, if any was listed that is no gap.
  const rt::Variant *add(const rt::DeviceDescription &device, rt::Tier tier, Addressing addressing,
                         Coverage &coverage, bool orLower = false,
                         Narrowing narrowing = Narrowing::None) {
    VariantKey key{targetFor(kernel.getContext(), device, tier), addressing, narrowing};
    const Outcome *outcome = find(device, key, basisFor(device, tier));
    if (!outcome) {
      list.items.push_back({&device, tier, key, nullptr});
      return nullptr;
    }
    const auto *rivals = std::get_if<Rivals>(outcome);
    if (std::optional<Misfit> misfit =
            rivals ? exceededLimit(rivals->front().variant, device) : std::get<Misfit>(*outcome)) {
      if (addressing != Addressing::Unbound)
        coverage.misfits.push_back(std::string("on ") + rt::tierName(tier) + ", " + misfit->reason);
      return nullptr;
    }
    // A lower tier's turn is still to come, and keeps the variants in order.
    rt::Tier reached = rt::Tier::Plain;
    for (const CompiledVariant &rival : *rivals)
      reached = std::max(reached, rt::parseTier(rival.variant.tier).value_or(tier));
    if (!orLower && reached != tier)
      return nullptr;
    for (const CompiledVariant &rival : *rivals) {
      coverage.servesAnyCall |= rival.variant.rules.empty();
      list.items.push_back({&device, reached, key, &rival, &rival != rivals->data()});
    }
    return &rivals->front().variant;
  }

  /// The variants that only calls with `precision="fast"` get. The exact ones must follow, for the
  /// calls that these turn down.
  void addFast(const rt::DeviceDescription &device, rt::Tier tier, ArrayRef<Addressing> addressings,
               bool orLower = false) {
    for (Narrowing level : {Narrowing::Accumulator, Narrowing::Operands}) {
      if (level > mostNarrowing ||
          !mayNarrow(kernel, targetFor(kernel.getContext(), device, tier), level))
        continue;
      Coverage uncounted;
      for (Addressing addressing : addressings)
        add(device, tier, addressing, uncounted, orLower, level);
    }
  }

  /// A variant for aligned calls, if the kernel gains by one, and then one for any strides.
  void addBound(const rt::DeviceDescription &device, rt::Tier tier, Coverage &coverage) {
    bool leans = floor && floor != &device;
    constexpr Addressing both[] = {Addressing::Aligned, Addressing::Strided};
    size_t firstFast = list.items.size();
    addFast(device, tier, ArrayRef(both).drop_back(leans));
    size_t before = list.items.size();
    const rt::Variant *aligned = add(device, tier, Addressing::Aligned, coverage);
    coverage.hasBound |= list.items.size() > before;
    // A fast call has few tiles to choose from, and an exact one may suit its shape better.
    if (machineFor(device) && firstFast < before && before < list.items.size())
      for (size_t index = firstFast + 1; index <= before; ++index)
        list.items[index].isRival = true;
    coverage.servesAnyCall |= leans;
    if (!leans && aligned && !aligned->rules.empty())
      add(device, tier, Addressing::Strided, coverage);
  }

  /// A target falls below its best tier only if its driver fails or `IRON_TIER` says so. Without
  /// fragments, it then shares the variants of a target whose best tier that is, if it can.
  void addBoundTier(ArrayRef<rt::DeviceDescription> targets, MutableArrayRef<Coverage> coverages,
                    rt::Tier tier) {
    size_t first = list.items.size();
    SmallVector<size_t> fallingBack;
    for (auto [index, device] : llvm::enumerate(targets)) {
      if (tier > device.tier())
        continue;
      if (coverages[index].hasBound && tier < rt::Tier::Coopmat)
        fallingBack.push_back(index);
      else
        addBound(device, tier, coverages[index]);
    }
    std::vector<VariantList::Item> shared = ArrayRef(list.items).drop_front(first);
    for (size_t index : fallingBack) {
      auto mayServe = [&](const VariantList::Item &item) {
        return !item.compiled || ((floor || item.compiled->variant.rules.empty()) &&
                                  runsOn(item.compiled->variant, targets[index]));
      };
      if (llvm::any_of(shared, mayServe))
        coverages[index].servesAnyCall = true;
      else
        addBound(targets[index], tier, coverages[index]);
    }
  }

  /// Tensors past the binding range are rare, so a target's best tier is enough for them, unless
  /// it is the one that all others fall back on.
  void addUnbound(const rt::DeviceDescription &device, rt::Tier tier, Coverage &coverage,
                  bool isFallback) {
    if (!hasAddresses(device) ||
        ((coverage.servesAnySpan || floor) && !(isFallback && tier == rt::Tier::Plain)))
      return;
    size_t before = list.items.size();
    add(device, tier, Addressing::Unbound, coverage);
    // A gap counts, so that lower tiers wait to see how it is filled.
    coverage.servesAnySpan |= list.items.size() > before;
  }
};

} // namespace

VariantList listVariants(KernelOp kernel, ArrayRef<rt::DeviceDescription> targets,
                         FindOutcome find) {
  Lister lister{kernel, kernel.getNarrowing(), find};
  lister.leanOnFloor(targets);
  if (lister.list.hasGaps())
    return lister.list;

  SmallVector<Coverage> coverages(targets.size());
  auto fallback = std::find_if(targets.rbegin(), targets.rend(), hasAddresses);
  for (rt::Tier tier : kTiers)
    if (tier <= lister.useful)
      lister.addBoundTier(targets, coverages, tier);
  for (rt::Tier tier : kTiers)
    for (auto [device, coverage] : llvm::zip(targets, coverages))
      if (tier <= std::min(device.tier(), lister.useful))
        lister.addUnbound(device, tier, coverage,
                          fallback != targets.rend() && &device == &*fallback);
  for (auto [device, coverage] : llvm::zip(targets, coverages))
    if (!coverage.servesAnyCall)
      lister.list.shortfalls.push_back({&device, std::move(coverage.misfits)});
  return lister.list;
}

VariantList listChosenVariants(KernelOp kernel, const rt::DeviceDescription &target,
                               VariantChoice choice, Narrowing most, FindOutcome find) {
  Lister lister{kernel, most, find};
  std::vector<VariantList::Item> &items = lister.list.items;
  Coverage coverage;
  rt::Tier highest = std::min({choice.upTo, target.tier(), lister.useful});
  bool fits = false;
  if (choice.anyAlignment) {
    for (rt::Tier tier : kTiers)
      if (tier <= highest && items.empty())
        lister.addBound(target, tier, coverage);
    fits = !items.empty();
  } else {
    lister.addFast(target, highest, Addressing::Aligned, /*orLower=*/true);
    fits = lister.add(target, highest, Addressing::Aligned, coverage, /*orLower=*/true);
  }
  if (lister.list.hasGaps())
    return lister.list;
  if (!fits)
    return {.shortfalls = {{&target, std::move(coverage.misfits)}}};
  std::erase_if(items, [best = items[0].tier](auto &item) { return item.tier != best; });
  return lister.list;
}

} // namespace iron
