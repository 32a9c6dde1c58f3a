#include "iron/Manifest/Estimate.h"
#include "iron/Manifest/Error.h"

#include <algorithm>
#include <cmath>

namespace iron::rt {

double estimateSeconds(const Variant &variant, const Scope &call, uint32_t cores) try {
  if (!variant.estimate)
    return NAN;
  const Estimate &estimate = *variant.estimate;
  auto valueOf = [&](const Expression &expression) {
    return static_cast<double>(std::max<int64_t>(expression.evaluate(call), 0));
  };
  double coreCount = cores != 0 ? cores : estimate.cores, workgroups = 1;
  for (const Expression &extent : variant.grid)
    workgroups *= valueOf(extent);

  double busy = valueOf(estimate.busy), alone = valueOf(estimate.alone);
  // Of two limits that act at once, the larger mostly rules.
  auto round = [&](double count) { return count > 0 ? std::hypot(count * busy, alone) : 0; };
  double each = std::ceil(workgroups / coreCount), resident = estimate.resident;
  double computing =
      std::floor(each / resident) * round(resident) + round(std::fmod(each, resident));
  double moving = variant.cost ? valueOf(variant.cost->bytes) * estimate.byte / coreCount : 0;
  constexpr double picosecond = 1e-12;
  return (estimate.launch + std::hypot(computing, moving)) * picosecond;
} catch (const Error &) {
  return NAN;
}

} // namespace iron::rt
