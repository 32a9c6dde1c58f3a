// The kernels that a call runs: its own, or those of an op's steps. No device is involved.

#ifndef IRON_RUNTIME_PLAN_PLAN_H
#define IRON_RUNTIME_PLAN_PLAN_H

#include "plan/Selection.h"

namespace iron::rt {

struct PlannedStep {
  SpecializedVariant kernel;
  std::vector<Argument> arguments;
  /// The scratch that must be zeroed before it runs.
  std::vector<ByteRange> zeroed;
};

struct Plan {
  /// Puts the scratch tensors in the buffer of `buffer`, which has at least `scratchBytes`.
  void placeScratch(const Tensor &buffer);
  bool isLong() const { return slices > maxSlicesAtOnce; }

  /// Of the called entry's own variant.
  size_t index = 0;
  /// In order, with those of nested ops in their place. A long plan keeps only samples, which have
  /// every kernel and every shape.
  std::vector<PlannedStep> steps;
  uint64_t scratchBytes = 0;

  /// Totals over all steps.
  size_t ruleCount = 0;
  double flops = 0, bytes = 0, slices = 0;
  /// The model's estimate; NaN if a step has none.
  double seconds = 0;
  /// Empty unless it was asked for.
  std::string explanation;
};

/// Gives an entry's standings on the request's device, which make selection quicker.
using StandingsOf = std::function<Standings(const Entry &)>;

/// An op takes its first variant that holds and whose steps all find a variant, or a rival of that
/// one whose steps should take less time. Throws Error, which names the step, if any step would be
/// refused.
Plan makePlan(const Manifest &manifest, const Request &request, bool explain, const Veto &veto = {},
              const StandingsOf &standingsOf = {});

/// Visits in order all the steps of `whole`, which makePlan made of the same request, with their
/// scratch in `scratch`. It holds few of them at a time.
void forEachStep(const Manifest &manifest, const Request &request, const Veto &veto,
                 const Plan &whole, const Tensor &scratch,
                 const std::function<void(PlannedStep)> &visit);

/// The most that any variant whose shapes and rules hold would take; 0 for a kernel. Outputs and
/// float scalars may be missing from the call.
uint64_t scratchBytesOf(const Manifest &manifest, const BoundArguments &call);

} // namespace iron::rt

#endif // IRON_RUNTIME_PLAN_PLAN_H
