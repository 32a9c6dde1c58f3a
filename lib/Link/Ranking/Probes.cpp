#include "Probes.h"

#include "iron/Manifest/Estimate.h"
#include "iron/Model/Typical.h"

#include <bit>
#include <cmath>

using namespace mlir;

namespace iron {
namespace {

constexpr int kProbes = 96;

/// Each doubling gets an equal part of the shares, which are from 0 to below 1.
int64_t sizeAt(TypicalRange range, double share) {
  int64_t shift = range.least == 0 ? 1 : 0;
  auto from = static_cast<double>(range.least + shift),
       to = static_cast<double>(range.most + shift + 1);
  return static_cast<int64_t>(from * std::pow(to / from, share)) - shift;
}

/// Multiples of the roots of primes fill a cube more evenly than random numbers do.
double shareAt(int probe, size_t axis) {
  constexpr std::array primes{2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53};
  return std::fmod(0.5 + probe * std::sqrt(primes[axis % primes.size()]), 1);
}

/// Real models' large sizes have few significant bits, as 2,560 and 3,584 do.
int64_t rounded(int64_t size) {
  int dropped = std::max(static_cast<int>(std::bit_width(static_cast<uint64_t>(size))) - 4, 0);
  return size >> dropped << dropped;
}

std::vector<std::string> namesIn(const rt::Variant &variant) {
  std::vector<rt::Expression> expressions = variant.grid;
  if (variant.estimate)
    expressions.push_back(variant.estimate->busy);
  if (variant.cost)
    expressions.push_back(variant.cost->bytes);
  std::set<std::string> names;
  for (const rt::Expression &expression : expressions)
    for (const rt::Reference &reference : expression.references())
      if (reference.kind == rt::Reference::Kind::Name)
        names.insert(reference.name);
  return {names.begin(), names.end()};
}

} // namespace

int64_t Probes::Probe::lookUp(const rt::Reference &reference) const {
  if (reference.kind == rt::Reference::Kind::Name)
    return sizes.contains(reference.name) ? sizes.at(reference.name) : 1;
  return reference.kind == rt::Reference::Kind::Stride ? 1 : 0;
}

/// Whether it is paid for in whole tiles, as the length of a row is, and a count of heads is not.
bool Probes::isTiled(StringRef name, ArrayRef<std::string> names, const rt::Variant &sample) {
  auto timeAt = [&](int64_t size) {
    Probe probe;
    for (const std::string &other : names)
      probe.sizes[other] = other == name ? size : 64;
    rt::Variant computing{.grid = sample.grid, .estimate = sample.estimate};
    return rt::estimateSeconds(computing, probe, 1);
  };
  return timeAt(1) == timeAt(2) && timeAt(1 << 20) > timeAt(1);
}

Probes::Probes(KernelOp kernel, const rt::Variant &sample, const Machine &machine) {
  std::vector<std::string> names = namesIn(sample);
  auto tiled = llvm::map_to_vector(names, [&](auto &name) { return isTiled(name, names, sample); });
  auto tiledCount = static_cast<double>(llvm::count(tiled, true));
  // One long axis may have all of a tensor's elements, and the plain factors share 4,096.
  double otherCount = static_cast<double>(names.size()) - tiledCount;
  TypicalRange ofTiled{64, std::llround(std::exp2(std::max(27 / std::max(tiledCount, 1.0), 13.0)))};
  TypicalRange ofOthers{1, std::llround(std::exp2(12 / std::max(otherCount, 1.0)))};

  for (int index = 0; index < kProbes; ++index) {
    Probe probe;
    probe.cores =
        static_cast<uint32_t>(sizeAt({machine.fewestCores, machine.mostCores}, shareAt(index, 0)));
    for (auto [axis, name] : llvm::enumerate(names)) {
      TypicalRange range = typicalRange(kernel, name).value_or(tiled[axis] ? ofTiled : ofOthers);
      probe.sizes[name] = rounded(sizeAt(range, shareAt(index, axis + 1)));
    }
    if (!std::isnan(rt::estimateSeconds(sample, probe, probe.cores)))
      probes.push_back(std::move(probe));
  }
}

std::optional<LogTimes> Probes::timesOf(const rt::Variant &variant) const {
  LogTimes times(probes.size());
  for (auto [index, probe] : llvm::enumerate(probes))
    times[index] = std::log(rt::estimateSeconds(variant, probe, probe.cores));
  return std::isfinite(times.sum()) ? std::optional(times) : std::nullopt;
}

} // namespace iron
