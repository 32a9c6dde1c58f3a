// Takes one candidate of a kernel through the passes that decide whether it fits a target.

#ifndef IRON_LIB_LINK_PLANNING_H
#define IRON_LIB_LINK_PLANNING_H

#include "iron/Dialect/Dialect.h"
#include "iron/Manifest/Manifest.h"

#include "mlir/Pass/PassManager.h"

namespace iron {

/// Which calls a variant serves.
enum class Addressing : uint8_t {
  /// Bound tensors whose rows are dense and aligned.
  Aligned,
  /// Bound tensors of any strides.
  Strided,
  /// Tensors of any span, by their device addresses.
  Unbound,
};

/// What to compile. Many devices look alike once a tier has taken their differences away.
struct VariantKey {
  TargetAttr target;
  Addressing addressing;
  Narrowing narrowing;
};

/// A candidate, and the fields of the schedule that the model sets in it.
struct Config {
  size_t candidate = 0;
  rt::ValueMap schedule;

  auto operator<=>(const Config &) const = default;
};

struct Plan {
  KernelOp kernel() const { return *module.get().getOps<KernelOp>().begin(); }

  mlir::OwningOpRef<mlir::ModuleOp> module;
  /// A floor under what a thread needs at once.
  int64_t registers = 0;
  /// Why there is no module.
  std::string misfit;
};

mlir::LogicalResult runPasses(mlir::ModuleOp module,
                              llvm::function_ref<void(mlir::OpPassManager &)> addPasses);

/// A copy of the candidate. It is null after a fault in the kernel, which has been reported.
mlir::OwningOpRef<mlir::ModuleOp> simplify(KernelOp candidate, const VariantKey &key);

/// Unless `schedule` is empty, it replaces the kernel's own.
Plan plan(mlir::OwningOpRef<mlir::ModuleOp> simplified, const rt::ValueMap &schedule = {});

/// Fills in what the host needs, from the attribute of a simplified kernel or a lowered module.
void describeLaunch(rt::Variant &variant, mlir::DictionaryAttr launch);

/// What an author says of the calls that a kernel takes. Checks against overflow are left out,
/// since nearly every tile size has its own.
struct Contract {
  std::vector<rt::Check> required;
  decltype(rt::Variant::mayAlias) mayAlias;

  bool operator==(const Contract &) const = default;
};

Contract contractOf(KernelOp candidate, KernelOp simplified);

} // namespace iron

#endif
