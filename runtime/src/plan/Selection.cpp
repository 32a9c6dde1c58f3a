#include "plan/Selection.h"
#include "iron/Manifest/Estimate.h"
#include "iron/Manifest/Text.h"

#include <algorithm>
#include <cmath>

namespace iron::rt {
namespace {

/// Judges one variant. Words are put together only for a caller that wants the reason.
class Judge {
public:
  Judge(const Request &call, const Variant &variant, std::string *reason = nullptr)
      : call(call), device(call.device), variant(variant), needs(variant.requirements),
        reason(reason) {}

  bool holds() const {
    return tierHolds() && shapesHold() && widthHolds() && fragmentsHold() && featuresHold() &&
           tensorsAreInReach() && limitsHold() && rulesHold();
  }

  /// The same, but it skips what `known` has settled, and adds to it.
  bool holds(std::atomic<Standing> &known) const {
    Standing standing = known;
    if (standing == Standing::Unknown) {
      bool fits = tierHolds() && widthHolds() && fragmentsHold() && featuresHold() && limitsHold();
      known = standing = fits ? Standing::Fits : Standing::Unfit;
    }
    return standing != Standing::Unfit && shapesHold() && tensorsAreInReach() && rulesHold();
  }

private:
  template <typename... Parts>
  [[gnu::cold, gnu::noinline]] bool lose(const Parts &...parts) const {
    if (reason)
      *reason = concat(parts...);
    return false;
  }

  bool tierHolds() const {
    std::optional<Tier> tier = parseTier(variant.tier);
    if (!tier)
      return lose("is a tier that this runtime does not know");
    if (!needs.unknown.empty())
      return lose("needs ", needs.unknown[0], ", which this runtime does not know");
    if (*tier > device.tier())
      return reason && lose(device.whyNot(*tier));
    if (needs.vendorId != 0 && needs.vendorId != device.vendorId)
      return lose("is tuned for another vendor's devices");
    if (needs.vulkan > device.vulkan)
      return lose("needs Vulkan ", needs.vulkan.text(), "; the device has ", device.vulkan.text());
    return true;
  }

  bool shapesHold() const { return call.shapesMatch(variant) || lose("is tuned for other shapes"); }

  bool widthHolds() const {
    uint32_t width = needs.subgroupSize, low = device.minSubgroupSize,
             high = device.maxSubgroupSize;
    if (width == 0 || (width >= low && width <= high))
      return true;
    return reason && lose("needs subgroup width ", width, "; the device has ",
                          low == high ? concat(low) : concat(low, " to ", high));
  }

  bool fragmentsHold() const {
    auto size = [](const FragmentShape &shape) {
      return concat(shape.m, "x", shape.n, "x", shape.k);
    };
    for (const FragmentShape &shape : needs.fragments) {
      if (std::ranges::count(device.fragments, shape))
        continue;
      if (!reason)
        return false;
      if (auto withheld = device.withheldFragments.find(shape.a);
          withheld != device.withheldFragments.end())
        return lose(withheld->second);
      std::vector<std::string> listed;
      for (const FragmentShape &other : device.fragments)
        if (other.a == shape.a && other.b == shape.b && other.c == shape.c)
          listed.push_back(size(other));
      bool usualSums = shape.c == "f32" || shape.c == "i32";
      return lose("needs ", size(shape), " ", shape.a, shape.a == shape.b ? "" : " by " + shape.b,
                  " fragments", usualSums ? "" : " with " + shape.c + " sums",
                  "; the device lists ", listed.empty() ? "none" : join(listed, ", "));
    }
    return true;
  }

  bool featuresHold() const {
    for (const std::string &feature : needs.features)
      if (!device.has(feature))
        return lose("needs ", feature,
                    knownFeatures().contains(feature) ? "" : ", which this runtime does not know");
    return true;
  }

  bool limitHolds(std::string_view name, uint64_t needed) const {
    auto limit = device.limits.find(name);
    if (limit == device.limits.end())
      return lose("needs the limit ", name, ", which this runtime does not know");
    if (name.starts_with("min") ? limit->second <= needed : limit->second >= needed)
      return true;
    return lose("needs ", name, " ", needed, "; the device has ", limit->second);
  }

  bool limitsHold() const {
    for (const auto &[name, needed] : needs.limits)
      if (!limitHolds(name, needed))
        return false;
    if (variant.recipe)
      return true;
    // What the variant's own fields imply, whether or not its requirements repeat it.
    auto [x, y, z] = variant.workgroupSize;
    size_t words = variant.arguments.size();
    return limitHolds("maxComputeWorkGroupSizeX", x) && limitHolds("maxComputeWorkGroupSizeY", y) &&
           limitHolds("maxComputeWorkGroupSizeZ", z) &&
           limitHolds("maxComputeWorkGroupInvocations", uint64_t{x} * y * z) &&
           limitHolds("maxPerStageDescriptorStorageBuffers", variant.bindings.size()) &&
           (words <= maxPushConstantWords ||
            limitHolds("maxUniformBufferRange", (words - maxPushConstantWords + 3) / 4 * 16)) &&
           (!needs.subgroupSize ||
            limitHolds("maxComputeWorkgroupSubgroups", uint64_t{x} * y * z / needs.subgroupSize));
  }

  bool tensorsAreInReach() const {
    if (variant.usesAddresses())
      return device.has("bufferDeviceAddress") || lose("needs bufferDeviceAddress");
    for (size_t i = 0; i < call.placements.size(); ++i) {
      const Placement &placement = call.placements[i];
      const std::string &name = call.entry.parameters[i].name;
      if (!placement.isOutOfReach() || !std::ranges::count(variant.bindings, name))
        continue;
      if (!placement.fitsIndices)
        return lose("binds ", name, ", which spans more than ", INT32_MAX,
                    " elements, the limit of 32-bit indexing");
      return lose("binds ", name, ", which spans ", placement.binding.size(),
                  " bytes, past the device's maxStorageBufferRange of ",
                  device.limit("maxStorageBufferRange"));
    }
    return true;
  }

  bool rulesHold() const {
    for (const Expression &rule : variant.rules) {
      for (int64_t slice = 0, count = call.slicesFor(rule); slice < count; ++slice) {
        SliceScope scope(call, slice, variant.usesAddresses());
        if (!rule.evaluate(scope))
          return reason && lose(whyBroken(rule, scope));
      }
    }
    return true;
  }

  const Request &call;
  const DeviceDescription &device;
  const Variant &variant;
  const Requirements &needs;
  std::string *reason;
};

std::string showConstants(const ValueMap &constants) {
  return join(constants, ", ",
              [](const auto &pair) { return concat(pair.first, "=", toText(pair.second)); });
}

/// For a call that no variant was built for.
std::string explainConstants(const BoundArguments &call) {
  ValueMap passed;
  std::set<std::string> built;
  for (const Variant &variant : call.entry.variants) {
    ValueMap served = variant.constants;
    for (const auto &[name, values] : variant.specializations)
      served.emplace(name, join(values, "|", toText));
    built.insert(showConstants(served));
    for (const auto &constant : served)
      if (const Value *value = call.constant(constant.first))
        passed[constant.first] = *value;
  }
  if (built.empty())
    return "\n  the entry has no variants";
  return concat("\n  the call has ", showConstants(passed), ", but the bundle has only ",
                join(built, "; "));
}

/// Chooses among the variants that hold and that have not been struck off.
class Chooser {
public:
  Chooser(const Request &call, Standings standings)
      : call(call), variants(call.entry.variants), standings(standings) {}

  std::optional<size_t> choose() const {
    std::optional<size_t> first = find(0, [](const Variant &) { return true; });
    return first ? std::optional(quickestRival(preferredFrom(*first))) : std::nullopt;
  }

  /// Asking may run a kernel, so only a variant that would be chosen is asked about.
  bool escapes(const Veto &veto, size_t index) {
    if (!veto || (!standings.empty() && standings[index] == Standing::Cleared))
      return true;
    if (!veto(variants[index]).empty()) {
      struckOff.insert(index);
      return false;
    }
    if (!standings.empty())
      standings[index] = Standing::Cleared;
    return true;
  }

private:
  bool serves(size_t index) const {
    const Variant &variant = variants[index];
    if ((!standings.empty() && standings[index] == Standing::Unfit) || struckOff.contains(index) ||
        call.nextMatch(index) != index)
      return false;
    Judge judge(call, variant);
    return standings.empty() ? judge.holds() : judge.holds(standings[index]);
  }

  template <typename Test>
  std::optional<size_t> find(size_t from, Test isWanted) const {
    for (size_t index = call.nextMatch(from); index < variants.size();
         index = call.nextMatch(index + 1))
      if (isWanted(variants[index]) && serves(index))
        return index;
    return std::nullopt;
  }

  /// A variant that was made for other GPUs gives way to one of the device's family, or else to
  /// one of its width.
  size_t preferredFrom(size_t first) const {
    const Variant &chosen = variants[first];
    if (!chosen.family.empty()) {
      auto isOwn = [&, family = familyOf(call.device)](const Variant &variant) {
        return variant.family == family && variant.usesAddresses() == chosen.usesAddresses();
      };
      if (std::optional<size_t> own = find(first, isOwn))
        return *own;
    }
    uint32_t width = chosen.requirements.subgroupSize,
             preferred = call.device.preferredSubgroupSize;
    auto hasOwnWidth = [&](const Variant &variant) {
      return variant.tier == chosen.tier && variant.requirements.subgroupSize == preferred;
    };
    return width == 0 || width == preferred ? first : find(first, hasOwnWidth).value_or(first);
  }

  size_t quickestRival(size_t first) const {
    size_t best = first;
    std::optional<double> least;
    for (size_t index = first + 1; index < variants.size() && variants[index].isRival; ++index) {
      if (!serves(index))
        continue;
      call.requireCompiled(variants[index]);
      if (!least)
        least = estimateFor(call, variants[first]);
      if (double seconds = estimateFor(call, variants[index]); seconds < *least)
        std::tie(best, least) = std::pair(index, seconds);
    }
    return best;
  }

  const Request &call;
  const std::vector<Variant> &variants;
  Standings standings;
  std::set<size_t> struckOff;
};

/// Why a variant that holds lost to `chosen`.
std::string whyPassedOver(const Request &call, const Variant &variant, const Variant &chosen) {
  if (variant.family != chosen.family && chosen.family == familyOf(call.device))
    return concat("was made for ", variant.family, "; the device is of ", chosen.family);
  if (variant.estimate && variant.family == chosen.family)
    return concat(variant.tuning.empty() ? "" : "with " + showConstants(variant.tuning) + " ",
                  whySlower(estimateFor(call, variant), estimateFor(call, chosen)));
  return concat("has subgroup width ", variant.requirements.subgroupSize, "; the device prefers ",
                call.device.preferredSubgroupSize);
}

} // namespace

bool holds(const Request &call, const Variant &variant, std::string *reason) {
  return Judge(call, variant, reason).holds();
}

double estimateFor(const Request &call, const Variant &variant) {
  if (!variant.estimate)
    return NAN;
  return estimateSeconds(variant, SliceScope(call, 0), call.device.cores) *
         static_cast<double>(call.folding.slices);
}

std::string whySlower(double seconds, double chosen) {
  if (std::isnan(seconds))
    return "has no estimate";
  return concat("is estimated to take ", std::llround(100 * (seconds / chosen - 1)), "% longer");
}

size_t selectVariant(const Request &call, const Veto &veto, Standings standings) {
  Chooser chooser(call, standings);
  while (std::optional<size_t> chosen = chooser.choose()) {
    if (chooser.escapes(veto, *chosen)) {
      call.commitTo(call.entry.variants[*chosen]);
      return *chosen;
    }
  }
  throw Error(IRON_ERROR_NO_VARIANT, explainSelection(call, std::nullopt, veto));
}

std::string explainSelection(const Request &call, std::optional<size_t> chosen, const Veto &veto) {
  const std::vector<Variant> &variants = call.entry.variants;
  std::string text = concat(call.title(), " on ", call.device.name, ": ",
                            chosen ? "chose " + variants[*chosen].tier : "no variant fits");
  size_t end = chosen ? *chosen + 1 : variants.size();
  while (end < variants.size() && variants[end].isRival)
    ++end;
  std::set<std::string> seen;
  for (size_t index = 0; index < end; ++index) {
    const Variant &variant = variants[index];
    std::string reason;
    if (index == chosen || !call.constantsMatch(variant))
      continue;
    if (holds(call, variant, &reason) && veto)
      reason = veto(variant);
    if (reason.empty() && chosen)
      reason = whyPassedOver(call, variant, variants[*chosen]);
    std::string line = "\n  " + variant.tier;
    line.resize(std::max<size_t>(line.size() + 1, 14), ' ');
    if (seen.insert(line + reason).second)
      text += line + reason;
  }
  return chosen || !seen.empty() ? text : text + explainConstants(call);
}

} // namespace iron::rt
