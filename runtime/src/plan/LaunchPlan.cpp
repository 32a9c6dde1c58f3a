#include "plan/LaunchPlan.h"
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
    return reference.kind == Reference::Kind::Name ? call.lookUpBits(reference)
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
static bool slicesShareAnOutput(const BoundArguments &call) {
  for (size_t i = 0; i < call.entry.parameters.size(); ++i)
    if (const Parameter &parameter = call.entry.parameters[i];
        call.tensor(i) && parameter.role != Role::In && !isBatched(parameter))
      return true;
  return false;
}

/// A slice's work. A kernel with no cost formula is taken to touch each byte of its tensors once.
static double estimateWork(const Request &call, const Variant &variant) {
  double work = NAN;
  if (variant.cost)
    work = call.total(variant.cost->flops) + flopsPerByte * call.total(variant.cost->bytes);
  if (std::isnan(work) || work <= 0) {
    work = 0;
    for (size_t i = 0; i < call.placements.size(); ++i) {
      if (const Tensor *tensor = call.tensor(i)) {
        double bytes = tensor->dtype->bytes;
        for (size_t axis = 0; axis < tensor->rank; ++axis)
          bytes *= static_cast<double>(tensor->storedExtent(axis));
        work +=
            flopsPerByte * std::min(bytes, static_cast<double>(call.placements[i].bytes.size()));
      }
    }
  }
  return work / static_cast<double>(std::max<int64_t>(call.folding.slices, 1));
}

static double volume(const auto &extents) {
  return static_cast<double>(extents[0]) * static_cast<double>(extents[1]) *
         static_cast<double>(extents[2]);
}

/// Shrinks a piece of a grid to at most `groups`, as far as the kernel lets it be cut. The slowest
/// axis goes first, which keeps workgroups in their order.
static void shrinkPiece(std::array<int64_t, 3> &piece, double groups, const Variant &variant) {
  for (unsigned axis = 3; axis-- > 0 && volume(piece) > groups;) {
    if (!passesGridBase(variant, axis))
      continue;
    auto extent = static_cast<double>(piece[axis]);
    double fits = std::max(1.0, std::floor(groups / (volume(piece) / extent)));
    piece[axis] = static_cast<int64_t>(std::ceil(extent / std::ceil(extent / fits))); // Even parts.
  }
}

/// Adds a slice's dispatches.
static void cutGrid(const Request &call, const Variant &variant, int64_t slice, double work,
                    double budget, Dispatches &dispatches) {
  bool byAddress = variant.usesAddresses();
  std::array<int64_t, 3> grid = {1, 1, 1}, step{};
  for (size_t axis = 0; axis < variant.grid.size(); ++axis)
    grid[axis] = variant.grid[axis].evaluate(SliceScope(call, slice, byAddress));
  if (std::ranges::min(grid) <= 0)
    return;

  auto refuse = [&](const auto &...parts) {
    fail(IRON_ERROR_UNSUPPORTED, call.entry.name, ": a grid of ", join(grid, " x "), parts...);
  };
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (grid[axis] > INT32_MAX)
      refuse(" is past the limit of ", INT32_MAX, " an axis");
    step[axis] = call.limits.groupCounts[axis];
    if (grid[axis] > step[axis] && !passesGridBase(variant, axis))
      refuse(" is past the device's ", LaunchLimits::groupCountNames[axis], " of ", step[axis],
             ", and the kernel takes no grid_base(", axis, ")");
    step[axis] = std::min(step[axis], grid[axis]);
  }
  double groupWork = work / volume(grid);
  bool pastBudget = groupWork * volume(step) > budget;
  if (pastBudget)
    shrinkPiece(step, budget / groupWork, variant);
  int64_t count = 1;
  for (unsigned axis = 0; axis < 3; ++axis) {
    count *= (grid[axis] + step[axis] - 1) / step[axis];
    if (count > maxDispatches)
      refuse(" needs more than the limit of ", maxDispatches, " dispatches",
             pastBudget ? " to stay within the work budget" : "");
  }

  DispatchScope scope(call, slice, byAddress);
  std::array<int64_t, 3> &base = scope.gridBase;
  for (int64_t i = 0; i < count; ++i) {
    Dispatch &dispatch = dispatches.emplace_back();
    dispatch.followsBarrier = slice > 0 && i == 0 && slicesShareAnOutput(call);
    for (unsigned axis = 0; axis < 3; ++axis)
      dispatch.groups[axis] = static_cast<uint32_t>(std::min(step[axis], grid[axis] - base[axis]));
    dispatch.work = groupWork * volume(dispatch.groups);
    dispatch.words.reserve(variant.arguments.size());
    for (const Expression &argument : variant.arguments)
      dispatch.words.push_back(static_cast<uint32_t>(argument.evaluate(scope)));
    for (unsigned axis = 0; axis < 3 && (base[axis] += step[axis]) >= grid[axis]; ++axis)
      base[axis] = 0;
  }
}

LaunchPlan planLaunch(const Request &call, const Variant &variant, double budget,
                      std::optional<Slices> part) {
  LaunchPlan plan;
  plan.bindings.reserve(variant.bindings.size());
  for (const std::string &name : variant.bindings) {
    size_t index = call.indexOf(name);
    const Placement &placement = call.placements[index];
    plan.bindings.push_back(
        {placement.bytes.size() ? call.tensor(index)->buffer : nullptr, placement.binding});
  }
  plan.accesses.reserve(call.placements.size());
  for (size_t i = 0; i < call.placements.size(); ++i)
    if (const ByteRange &bytes = call.placements[i].bytes; bytes.size())
      plan.accesses.push_back({call.tensor(i)->buffer,
                               {bytes.begin / 4 * 4, (bytes.end + 3) / 4 * 4},
                               call.entry.parameters[i].role != Role::In});
  double work = estimateWork(call, variant);
  auto [begin, end] = part.value_or(Slices{0, call.folding.slices});
  for (int64_t slice = begin; slice < end; ++slice)
    cutGrid(call, variant, slice, work, budget, plan.dispatches);
  return plan;
}

bool HazardTracker::needsBarrierBefore(const LaunchPlan &launch) {
  bool needed = overflowed || count + launch.accesses.size() > accesses.size();
  for (const Access &next : launch.accesses)
    for (size_t i = 0; i < count && !needed; ++i)
      needed = accesses[i].buffer == next.buffer && (accesses[i].writes || next.writes) &&
               accesses[i].touched.meets(next.touched);
  if (needed)
    clear();
  overflowed = launch.accesses.size() > accesses.size();
  if (!overflowed)
    for (const Access &next : launch.accesses)
      accesses[count++] = next;
  return needed;
}

} // namespace iron::rt
