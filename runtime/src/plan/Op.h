// Ops: one call that stands for a list of kernels' calls. No device is involved.

#ifndef IRON_RUNTIME_PLAN_OP_H
#define IRON_RUNTIME_PLAN_OP_H

#include "plan/Selection.h"

namespace iron::rt {

struct KernelCall {
  const Entry *entry;
  std::vector<Argument> arguments;
  const Variant *variant;
};

struct Expansion {
  /// Puts the scratch tensors in `buffer`, which has at least `scratchBytes`.
  void placeScratch(Buffer *buffer);
  bool isLong() const { return slices > maxSlicesAtOnce; }

  /// Of the op's own variant.
  size_t index = 0;
  /// In order, with those of nested ops in their place. Each has a variant that holds. A long
  /// expansion keeps only samples, which have every variant and every shape.
  std::vector<KernelCall> calls;
  uint64_t scratchBytes = 0;
  /// The start of the scratch, which would otherwise show what earlier calls left there.
  uint64_t zeroedBytes = 0;

  /// The first kernel's variant of the highest tier. Null if there is no call.
  const Variant *leading = nullptr;
  /// Totals over all steps.
  size_t ruleCount = 0;
  double flops = 0, bytes = 0, slices = 0;
  /// Empty unless it was asked for.
  std::string explanation;
};

/// Takes the first variant whose rules hold and whose steps all find a variant. Throws Error, which
/// names the step, if any step would be refused. A kernel expands to itself.
Expansion expandOp(const Manifest &manifest, const Entry &op, std::span<const Argument> arguments,
                   const DeviceDescription &device, bool explain, const Veto &veto = {});

/// Visits in order all the calls of `whole`, which expandOp made of the same arguments, with their
/// scratch in `scratch`. It holds few of them at a time.
void forEachKernelCall(const Manifest &manifest, const Entry &op,
                       std::span<const Argument> arguments, const DeviceDescription &device,
                       const Veto &veto, const Expansion &whole, Buffer *scratch,
                       const std::function<void(const KernelCall &)> &visit);

/// The most that any variant whose rules hold would take; 0 for a kernel. Outputs and float scalars
/// may be missing from the call.
uint64_t scratchBytesOf(const Manifest &manifest, const BoundCall &call);

} // namespace iron::rt

#endif // IRON_RUNTIME_PLAN_OP_H
