// Watches the passes of a real compile, so that what is shown of a variant is what was built.

#ifndef IRON_LIB_LINK_RECORDER_H
#define IRON_LIB_LINK_RECORDER_H

#include "iron/Dialect/Dialect.h"
#include "iron/Link/Report.h"

#include "mlir/Pass/Pass.h"

namespace iron {

class Recorder {
public:
  /// `device` is the target before a tier took anything from it. The IR is kept after the passes
  /// named in `after`.
  Recorder(TargetAttr device, std::vector<std::string> after)
      : device(device), after(std::move(after)) {}

  /// Runs a pass, and notes what it did.
  void watch(llvm::function_ref<void()> perform, const mlir::PassExecutionAction &execution);

  /// Of the plan that was lowered, without its entry and binary.
  std::vector<Recording> finished;

private:
  void note(Recording &recording, llvm::StringRef pass, mlir::Operation *op) const;

  TargetAttr device;
  std::vector<std::string> after;
  /// By module, since several candidates are planned before one is lowered.
  llvm::DenseMap<mlir::Operation *, Recording> open;
};

} // namespace iron

#endif
