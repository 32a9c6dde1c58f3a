#include "LaunchPlan.h"
#include "iron/Manifest/Text.h"

#include <algorithm>

namespace iron::rt {

namespace {

/// What a dispatch's arguments see.
class DispatchScope : public SliceScope {
public:
  using SliceScope::SliceScope;

  int64_t lookUp(const Reference &reference) const override {
    if (reference.kind == Reference::Kind::GridBase)
      return gridBase[reference.axis];
    // Arguments keep only low bits, which are right for a u64 of any size.
    return reference.kind == Reference::Kind::Name ? call.bound.lookUpBits(reference)
                                                   : SliceScope::lookUp(reference);
  }

  std::array<int64_t, 3> gridBase{};
};

} // namespace

static bool passesGridBase(const Variant &variant, unsigned axis) {
  Reference base = {Reference::Kind::GridBase, "", axis};
  return std::ranges::any_of(variant.arguments, [&](const Expression &argument) {
    return std::ranges::count(argument.references(), base) > 0;
  });
}

/// Whether every slice may write the same bytes.
static bool slicesShareAnOutput(const BoundCall &call) {
  for (size_t i = 0; i < call.entry.parameters.size(); ++i)
    if (const Parameter &parameter = call.entry.parameters[i];
        call.tensor(i) && parameter.role != Role::In && !isBatched(parameter))
      return true;
  return false;
}

/// Adds a slice's dispatches.
static void cutGrid(const PlacedCall &call, const Variant &variant, int64_t slice,
                    std::vector<Dispatch> &dispatches) {
  bool byAddress = variant.usesAddresses();
  std::array<int64_t, 3> grid = {1, 1, 1}, step{};
  for (size_t axis = 0; axis < variant.grid.size(); ++axis)
    grid[axis] = variant.grid[axis].evaluate(SliceScope(call, slice, byAddress));
  if (std::ranges::min(grid) <= 0)
    return;

  constexpr std::array limits = {"maxComputeWorkGroupCountX", "maxComputeWorkGroupCountY",
                                 "maxComputeWorkGroupCountZ"};
  int64_t count = 1;
  for (unsigned axis = 0; axis < 3; ++axis) {
    auto refuse = [&](const auto &...parts) {
      fail(IRON_ERROR_UNSUPPORTED, call.bound.entry.name, ": a grid of ", join(grid, " x "),
           parts...);
    };
    if (grid[axis] > INT32_MAX)
      refuse(" is past the limit of ", INT32_MAX, " an axis");
    step[axis] =
        static_cast<int64_t>(std::min<uint64_t>(call.device.limit(limits[axis]), INT32_MAX));
    if (grid[axis] > step[axis] && !passesGridBase(variant, axis))
      refuse(" is past the device's ", limits[axis], " of ", step[axis],
             ", and the kernel takes no grid_base(", axis, ")");
    count *= (grid[axis] + step[axis] - 1) / step[axis];
    if (count + std::ssize(dispatches) > maxDispatches)
      refuse(" needs more than the limit of ", maxDispatches, " dispatches");
  }

  DispatchScope scope(call, slice, byAddress);
  std::array<int64_t, 3> &base = scope.gridBase;
  for (int64_t i = 0; i < count; ++i) {
    Dispatch &dispatch = dispatches.emplace_back();
    dispatch.followsBarrier = slice > 0 && i == 0 && slicesShareAnOutput(call.bound);
    for (unsigned axis = 0; axis < 3; ++axis)
      dispatch.groups[axis] = static_cast<uint32_t>(std::min(step[axis], grid[axis] - base[axis]));
    dispatch.words.reserve(variant.arguments.size());
    for (const Expression &argument : variant.arguments)
      dispatch.words.push_back(static_cast<uint32_t>(argument.evaluate(scope)));
    for (unsigned axis = 0; axis < 3 && (base[axis] += step[axis]) >= grid[axis]; ++axis)
      base[axis] = 0;
  }
}

LaunchPlan planLaunch(const PlacedCall &call, const Variant &variant) {
  LaunchPlan plan;
  plan.bindings.reserve(variant.bindings.size());
  auto add = [&](size_t index, bool byAddress) {
    const Placement &placement = call.placements[index];
    plan.bindings.push_back({placement.bytes.size() ? call.bound.tensor(index)->buffer : nullptr,
                             placement.binding,
                             {placement.bytes.begin / 4 * 4, placement.binding.end},
                             call.bound.entry.parameters[index].role != Role::In,
                             byAddress});
  };
  for (const std::string &name : variant.bindings)
    add(call.bound.indexOf(name), false);
  if (variant.usesAddresses())
    for (size_t index = 0; index < call.placements.size(); ++index)
      if (call.placements[index].bytes.size())
        add(index, true);
  for (int64_t slice = 0; slice < call.folding.slices; ++slice)
    cutGrid(call, variant, slice, plan.dispatches);
  return plan;
}

bool HazardTracker::needsBarrierBefore(const LaunchPlan &launch) {
  auto meets = [](const auto &accesses, const Binding &binding) {
    auto [first, last] = accesses.equal_range(binding.buffer);
    return std::any_of(first, last,
                       [&](const auto &at) { return at.second.meets(binding.touched); });
  };
  // A needless barrier now and then keeps the search short in a long batch.
  constexpr size_t maxTracked = 1024;
  bool needed = reads.size() + writes.size() > maxTracked ||
                std::ranges::any_of(launch.bindings, [&](const Binding &binding) {
                  return meets(writes, binding) || (binding.writes && meets(reads, binding));
                });
  if (needed) {
    reads.clear();
    writes.clear();
  }
  for (const Binding &binding : launch.bindings)
    if (binding.buffer)
      (binding.writes ? writes : reads).emplace(binding.buffer, binding.touched);
  return needed;
}

} // namespace iron::rt
