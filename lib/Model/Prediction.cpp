// The weights here were fitted to several thousand timings of the library's kernels on an H200.

#include "iron/Model/Prediction.h"

#include "Registers.h"
#include "Work.h"
#include "iron/Analysis/ControlFlow.h"
#include "iron/Analysis/Layouts.h"
#include "iron/Analysis/SkewedTiles.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace mlir;

namespace iron {
namespace {

/// For scalars, counters and temporaries.
constexpr int64_t kBaseRegisters = 24;
/// For the coordinates of a gather, a reduction or an outer loop, which are kept through a dot.
constexpr int64_t kIndexRegisters = 12;
/// What memory loses on each run of adjacent bytes that a loop reads.
constexpr double kRowCostBytes = 36;
/// What a launch takes more if it has fragments, however little it does.
constexpr double kFirstFragmentCycles = 1800;

struct Occupancy {
  int64_t registers, resident, waves;
  double strain;
};

bool isInInnerLoop(Operation *op) {
  Operation *loop = enclosingLoop(op);
  return loop && enclosingLoop(loop);
}

/// For the places and bounds of an irregular kernel's awkward loads, where those take registers.
int64_t geometryOf(KernelOp kernel, const Machine &machine) {
  constexpr int64_t registers = 14;
  SkewedTiles skewed(kernel);
  bool isAwkward = false;
  kernel.walk([&](Operation *op) {
    isAwkward |= (isa<LoadOp>(op) && skewed.contains(op->getResult(0))) ||
                 (isa<DotOp>(op) && fragmentsOf(op->getResult(0)) && isInInnerLoop(op));
  });
  return machine.isEager && isAwkward ? registers : 0;
}

Occupancy occupancyOf(KernelOp kernel, const Machine &machine, int64_t width) {
  int64_t threads = kernel.getWorkgroupSizeAttr().getInt();
  int64_t subgroups = llvm::divideCeilSigned(threads, width);
  int64_t limit = std::min(machine.threadRegisters, machine.coreRegisters / threads);
  // Without a dot, a driver works much of a tile out as it is used. With one, it spends spare
  // registers on reading the next step's operands early.
  LiveValues live = mostLiveValues(kernel, machine.isEager);
  bool hasDot = false, hasPackedDot = false, hasFragments = false, isIrregular = false;
  kernel.walk([&](Operation *op) {
    hasDot |= isa<DotOp>(op);
    hasPackedDot |= isa<PackedDotOp>(op);
    hasFragments |= isa<DotOp>(op) && fragmentsOf(op->getResult(0));
    isIrregular |= isa<GatherOp, ScatterOp, ReduceOp>(op) || (isa<DotOp>(op) && isInInnerLoop(op));
  });
  auto values = static_cast<double>(live.sum());
  double taken = hasDot         ? 12 + 1.2 * (kBaseRegisters + values)
                 : hasPackedDot ? 12 + 0.8 * values
                                : 16 + 0.9 * values;
  int64_t registers =
      std::min(std::llround(std::ceil(taken / 8) * 8), static_cast<long long>(limit));

  int64_t byRegisters = machine.coreRegisters / machine.simdUnits / width / registers;
  int64_t sharedBytes = std::max<int64_t>(kernel.getSharedBytes().value_or(0), 1);
  int64_t resident =
      std::min(std::min(byRegisters, machine.mostWaves) * machine.simdUnits / subgroups,
               machine.sharedBytes / static_cast<int64_t>(llvm::alignTo(sharedBytes, 1024)));
  resident = std::max<int64_t>(resident, 1);
  int64_t waves = llvm::divideCeilSigned(resident * subgroups, machine.simdUnits);

  // A tensor that is not bound takes a 64-bit address for each access.
  int64_t wanted = kBaseRegisters + live.sum() * (kernel.getByAddress() ? 2 : 1) +
                   (hasDot && isIrregular ? kIndexRegisters + geometryOf(kernel, machine) : 0);
  int64_t room =
      (kBaseRegisters + machine.mostValues[hasDot ? 1 + hasFragments : 3 * hasPackedDot]) * limit /
      machine.threadRegisters;
  double spills = static_cast<double>(wanted) / static_cast<double>(room) - 1;
  double starves = static_cast<double>(machine.fewestWaves) / static_cast<double>(waves) - 1;
  return {registers, resident, waves, std::max(spills, 0.0) + std::max(starves, 0.0)};
}

/// In terms of f32 multiply-adds.
double instructionsOf(const Work &work) {
  return work.floats + 0.65 * (work.integers + work.conversions) + work.specials +
         0.2 * (work.shuffles + work.sharedAccesses) + 12 * work.globalAccesses +
         27 * work.singleAccesses + 1;
}

/// As in rt::Estimate.
struct Cycles {
  double busy, alone;
};

Cycles cyclesOf(const Work &work, const Machine &machine, double threads, bool isLoop) {
  double instructions = instructionsOf(work);
  // A long body outgrows the instruction cache.
  double issue =
      threads * instructions / machine.lanes * (0.85 + 0.14 * std::min(instructions / 2048, 1.0));
  double matrix =
      work.matrix > 0 ? threads * work.matrix / std::max(machine.matrixRate, machine.lanes) : 0;
  double local = threads *
                 (0.48 * work.sharedBytes + 0.045 * work.cachedBytes + kWordBytes * work.shuffles) /
                 machine.sharedRate;
  // Loads that no barrier waits for mostly hide behind other subgroups' work.
  bool meets = work.barriers > 0 && !work.hasPackedDots;
  double cache = threads * ((meets ? 0.57 : 0.02) * work.loadedBytes + 1.5 * work.storedBytes) /
                 machine.cacheRate;
  double busy = issue + matrix + local + cache + 0.023 * threads * work.barriers;
  double alone = 1.15 * instructions + 10 * (work.globalAccesses + work.singleAccesses) +
                 0.6 * work.sharedAccesses + 0.75 * work.loadedBytes + 0.28 * matrix +
                 0.08 * local + cache + (6 + 0.18 * threads) * work.barriers +
                 machine.loadCycles * work.waits;
  if (isLoop && !meets) {
    // Such a loop streams best by long rows.
    busy += 1700 * threads / machine.lanes / work.rowBytes;
    if (work.waits > 0) {
      // One core draws only so much, and its workgroup waits for all of that.
      alone += 2.4 * threads * work.loadedBytes / machine.cacheRate;
      busy *= work.hasPackedDots ? 1 : 1.09;
    } else if (work.hasPackedDots) {
      busy *= 1.2;
    }
  }
  busy *= work.loadsUnevenly ? 1.12 : 1;
  double prefetch =
      work.loadDistance > 0 ? 1.1 * machine.loadCycles / std::sqrt(work.loadDistance) : 0;
  return {busy, std::hypot(alone, prefetch)};
}

/// How much longer work takes for what else its core holds.
double dragOf(const Work &work, const Occupancy &occupancy, const Machine &machine,
              bool isOneSubgroup) {
  // A driver with few registers to spare orders code worse, and a lone subgroup shares no loads.
  bool isTight = 8 * occupancy.registers > 7 * machine.threadRegisters;
  double drag = (isTight ? 1.03 : 1) * (isOneSubgroup ? 1.06 : 1);
  if (work.barriers == 0)
    return drag;
  // With no other workgroup to run, a core idles at each barrier.
  if (occupancy.resident == 1)
    drag *= work.matrix > 0 && isTight ? 1.15 : 1.08;
  // Without fragments, a dot needs more than two waves to fill its lanes.
  return work.matrix == 0 && occupancy.waves <= 2 ? drag * 1.1 : drag;
}

/// To fetch code for the first time. A prefetch has a copy before its loop.
double fetchCyclesOf(const Work &work) {
  return (0.45 * instructionsOf(work) + 60 * work.singleAccesses) *
         std::max(work.loadDistance, 1.0);
}

} // namespace

Prediction predict(KernelOp planned, const Machine &machine) {
  int64_t pinned = planned.getTargetAttr().getSubgroupSize();
  int64_t width = pinned != 0 ? pinned : machine.width;
  Occupancy occupancy = occupancyOf(planned, machine, width);
  // Idle lanes cost as much as busy ones.
  auto threads = static_cast<double>(llvm::alignTo(planned.getWorkgroupSizeAttr().getInt(), width));
  auto picoseconds = [&](double cycles) { return std::llround(1000 * cycles / machine.gigahertz); };

  double launch = machine.launchMicroseconds * 1000 * machine.gigahertz;
  double rowBytes = HUGE_VAL;
  bool hasFragments = false;
  SmallVector<std::string> busy, alone;
  std::vector<Stretch> stretches = stretchesOf(planned, width);
  for (const auto &[count, work] : stretches) {
    Cycles cycles = cyclesOf(work, machine, threads, count != 1);
    launch += fetchCyclesOf(work);
    hasFragments |= work.matrix > 0;
    if (count != 1)
      rowBytes = std::min(rowBytes, work.rowBytes);
    cycles.busy *= dragOf(work, occupancy, machine, threads <= static_cast<double>(width));
    busy.push_back(llvm::formatv("{0} * {1}", picoseconds(cycles.busy), count.text()));
    alone.push_back(llvm::formatv("{0} * {1}", picoseconds(cycles.alone), count.text()));
  }
  launch += hasFragments ? kFirstFragmentCycles : 0;
  rt::Estimate estimate{
      .busy = rt::Expression(llvm::join(busy, " + ")),
      .alone = rt::Expression(llvm::join(alone, " + ")),
      .resident = static_cast<uint32_t>(occupancy.resident),
      .cores = static_cast<uint32_t>(std::sqrt(machine.fewestCores * machine.mostCores)),
      .launch = static_cast<uint32_t>(std::min<long long>(picoseconds(launch), INT32_MAX)),
      .byte =
          static_cast<uint32_t>(picoseconds((1 + kRowCostBytes / rowBytes) / machine.memoryRate)),
      .registers = static_cast<uint32_t>(occupancy.registers),
      .waves = static_cast<uint32_t>(occupancy.waves)};
  return {std::move(estimate), occupancy.strain};
}

} // namespace iron
