#include "iron/Manifest/Estimate.h"
#include "iron/Manifest/Error.h"

#include <algorithm>
#include <cmath>

namespace iron::rt {

/// Two limits that act at once. The larger rules, the more so the higher the `order`.
static double overlapped(double first, double second, double order) {
  return std::pow(std::pow(first, order) + std::pow(second, order), 1 / order);
}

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
  auto round = [&](double count) { return count > 0 ? overlapped(count * busy, alone, 2) : 0; };
  double each = std::ceil(workgroups / coreCount), resident = estimate.resident;
  double computing =
      std::floor(each / resident) * round(resident) + round(std::fmod(each, resident));
  double moving = variant.cost ? valueOf(variant.cost->bytes) * estimate.byte / coreCount : 0;
  constexpr double picosecond = 1e-12;
  return (estimate.launch + overlapped(computing, moving, 1.5)) * picosecond;
} catch (const Error &) {
  return NAN;
}

} // namespace iron::rt
