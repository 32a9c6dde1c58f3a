// What speed depends on, for one family of GPUs.

#ifndef IRON_MODEL_MACHINE_H
#define IRON_MODEL_MACHINE_H

#include "iron/Manifest/DeviceDescription.h"

namespace iron {

/// A *core* runs whole workgroups and has its own shared memory. It has several *SIMD units*, each
/// of which takes turns among the subgroups that it holds. Rates are for one core and one cycle.
struct Machine {
  std::string_view family;

  /// From the family's small GPUs to its large ones.
  int64_t fewestCores, mostCores;
  int64_t simdUnits;
  /// The subgroup width of a kernel that pins none.
  int64_t width;
  /// The most subgroups on one SIMD unit, and the fewest with which it hides latency.
  int64_t mostWaves, fewestWaves;
  /// The 32-bit registers of a core, and the most of them that a thread can have without spilling.
  int64_t coreRegisters, threadRegisters;
  /// The most live values, as the model counts them, that its compilers fit in those: in a kernel
  /// with no dot, with dots without fragments, with fragments, and with packed dots.
  std::array<int64_t, 4> mostValues;
  /// Whether they also keep each load's geometry there, and decode a whole tile before storing any.
  bool isEager;
  /// The schedule's `unroll_limit`, if its compilers need a lower one; or else 0.
  int64_t unrollLimit;
  int64_t sharedBytes;

  double gigahertz;
  /// Multiply-adds: in f32, and of f16 on fragments.
  double lanes, matrixRate;
  /// Bytes: from shared memory or the core's own cache, from the GPU's cache, and from memory.
  double sharedRate, cacheRate, memoryRate;
  double loadCycles;
  double launchMicroseconds;

  /// How many variants of a kernel are worth their room in a bundle.
  size_t mostVariants;
};

/// Null for a CPU, whose speed is no goal. An unknown GPU gets the modest figures of `floor`.
const Machine *machineFor(const rt::DeviceDescription &device);

} // namespace iron

#endif
