#include "device/launch/Pacer.h"

#include <algorithm>
#include <thread>
#include <utility>

namespace iron::rt {

/// The slowest kernels do about this much on one core in a second.
static constexpr double firstWork = 1e7;
/// An estimate may be far too low, as for a loop whose end depends on data.
static constexpr double maxFirstGroups = 1024;
static constexpr double secondsEach = 0.1, maxGrowth = 16;

static double volume(const std::array<uint32_t, 3> &counts) {
  return static_cast<double>(counts[0]) * counts[1] * counts[2];
}

Pacer::Pacer(const Dispatch &dispatch)
    : groups(dispatch.groups),
      wanted(std::min(maxFirstGroups, volume(groups) * firstWork / std::max(dispatch.work, 1.0))) {}

bool Pacer::isNeededFor(const Dispatch &dispatch) {
  return dispatch.work > firstWork || volume(dispatch.groups) > maxFirstGroups;
}

GridPart Pacer::take() {
  auto now = std::chrono::steady_clock::now();
  std::chrono::duration<double> elapsed = now - std::exchange(takenAt, now);
  if (taken)
    wanted = std::min(wanted * maxGrowth, taken * secondsEach / elapsed.count());
  wanted = std::max<double>({wanted, 1, static_cast<double>(std::thread::hardware_concurrency())});

  // A part spans several rows only if they are whole, and so with planes.
  GridPart part = {next, {1, 1, 1}};
  for (unsigned axis = 0; axis < 3; ++axis) {
    double fits = wanted / volume(part.counts);
    part.counts[axis] = static_cast<uint32_t>(std::min<double>(fits, groups[axis] - next[axis]));
    next[axis] += part.counts[axis];
    if (part.counts[axis] < groups[axis] || axis == 2)
      break;
    next[axis] = 0;
  }
  for (unsigned axis = 0; axis < 2; ++axis) {
    if (next[axis] == groups[axis]) {
      next[axis] = 0;
      ++next[axis + 1];
    }
  }
  taken = volume(part.counts);
  return part;
}

} // namespace iron::rt
