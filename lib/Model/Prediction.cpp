// The weights here were fitted to several thousand timings of the library's kernels on an H200.

#include "iron/Model/Prediction.h"

#include "Registers.h"
#include "Work.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace mlir;

namespace iron {
namespace {

/// For scalars, counters and temporaries.
constexpr int64_t kBaseRegisters = 24;

struct Occupancy {
  int64_t registers, resident, waves;
  double strain;
};

Occupancy occupancyOf(KernelOp kernel, const Machine &machine, int64_t width) {
  int64_t threads = kernel.getWorkgroupSizeAttr().getInt();
  int64_t subgroups = llvm::divideCeilSigned(threads, width);
  int64_t limit = std::min(machine.threadRegisters, machine.coreRegisters / threads);
  // Without a dot, a driver works much of a tile out as it is used. With one, it spends spare
  // registers on reading the next step's operands early.
  LiveValues live = mostLiveValues(kernel);
  bool hasDot = kernel.walk([](DotOp) { return WalkResult::interrupt(); }).wasInterrupted();
  double needed = kBaseRegisters + static_cast<double>(live.sum()) * (hasDot ? 1 : 0.72);
  double taken = hasDot ? 12 + 1.2 * needed : needed;
  int64_t registers =
      std::min(std::llround(std::ceil(taken / 8) * 8), static_cast<long long>(limit));

  int64_t byRegisters = machine.coreRegisters / machine.simdUnits / width / registers;
  int64_t sharedBytes = std::max<int64_t>(kernel.getSharedBytes().value_or(0), 1);
  int64_t resident =
      std::min(std::min(byRegisters, machine.mostWaves) * machine.simdUnits / subgroups,
               machine.sharedBytes / static_cast<int64_t>(llvm::alignTo(sharedBytes, 1024)));
  resident = std::max<int64_t>(resident, 1);
  int64_t waves = llvm::divideCeilSigned(resident * subgroups, machine.simdUnits);

  double spills = needed * machine.registerFactor / static_cast<double>(limit) - 1;
  double starves = static_cast<double>(machine.fewestWaves) / static_cast<double>(waves) - 1;
  return {registers, resident, waves, std::max(spills, 0.0) + std::max(starves, 0.0)};
}

/// As in rt::Estimate.
struct Cycles {
  double busy, alone;
};

Cycles cyclesOf(const Work &work, const Machine &machine, double threads, bool isOnlyResident) {
  double instructions = work.floats + 0.53 * (work.integers + work.conversions) +
                        6 * work.specials + 0.3 * work.shuffles + 2 * work.globalAccesses +
                        12 * work.singleAccesses + 0.6 * work.sharedAccesses + 1;
  double issue = 1.4 * threads * instructions / machine.lanes;
  double matrix =
      work.matrix > 0 ? threads * work.matrix / std::max(machine.matrixRate, machine.lanes) : 0;
  double local = threads *
                 (0.35 * work.sharedBytes + 0.11 * work.cachedBytes + kWordBytes * work.shuffles) /
                 machine.sharedRate;
  // Loads that no barrier waits for mostly hide behind other subgroups' work.
  bool meets = work.barriers > 0;
  double cache = threads * ((meets ? 1 : 0.25) * work.loadedBytes + 1.5 * work.storedBytes) /
                 machine.cacheRate;

  // With no other workgroup to run, a core idles at each barrier.
  double busy = (issue + matrix + local + cache) * (meets && isOnlyResident ? 1.15 : 1);
  double idleLanes = std::max(machine.lanes / threads, 1.0);
  double alone = (1.13 * issue + 0.18 * matrix) * idleLanes + 0.13 * local + 1.75 * cache +
                 100 * work.barriers + machine.loadCycles * work.waits;
  double prefetch = work.loadDistance > 0 ? 0.67 * machine.loadCycles / work.loadDistance : 0;
  return {busy, std::hypot(alone, prefetch)};
}

} // namespace

Prediction predict(KernelOp planned, const Machine &machine) {
  int64_t pinned = planned.getTargetAttr().getSubgroupSize();
  int64_t width = pinned != 0 ? pinned : machine.width;
  Occupancy occupancy = occupancyOf(planned, machine, width);
  auto threads = static_cast<double>(planned.getWorkgroupSizeAttr().getInt());
  auto picoseconds = [&](double cycles) { return std::llround(1000 * cycles / machine.gigahertz); };

  SmallVector<std::string> busy, alone;
  std::vector<Stretch> stretches = stretchesOf(planned, width);
  for (const auto &[count, work] : stretches) {
    Cycles cycles = cyclesOf(work, machine, threads, occupancy.resident == 1);
    busy.push_back(llvm::formatv("{0} * {1}", picoseconds(cycles.busy), count.text()));
    alone.push_back(llvm::formatv("{0} * {1}", picoseconds(cycles.alone), count.text()));
  }
  rt::Estimate estimate{
      .busy = rt::Expression(llvm::join(busy, " + ")),
      .alone = rt::Expression(llvm::join(alone, " + ")),
      .resident = static_cast<uint32_t>(occupancy.resident),
      .cores = static_cast<uint32_t>(std::sqrt(machine.fewestCores * machine.mostCores)),
      .launch = static_cast<uint32_t>(machine.launchMicroseconds * 1e6),
      .byte = static_cast<uint32_t>(picoseconds(1 / machine.memoryRate)),
      .registers = static_cast<uint32_t>(occupancy.registers),
      .waves = static_cast<uint32_t>(occupancy.waves)};
  return {std::move(estimate), occupancy.strain};
}

} // namespace iron
