#include "iron/Bundle/Recorder.h"

#include "iron/Target/SPIRV.h"

#include "mlir/Pass/Pass.h"

using namespace mlir;

namespace iron {

struct Recorder::State {
  void start(KernelOp kernel) {
    // The highest tier is compiled first.
    if (!device)
      device = kernel.getTargetAttr();
    note(open[kernel->getParentOp()] = {}, "input", kernel);
  }

  void follow(StringRef pass, KernelOp kernel) {
    Recording &recording = open[kernel->getParentOp()];
    note(recording, pass, kernel);
    if (pass == "iron-insert-barriers")
      recording.remarks = remarksOnPlan(kernel, device);
    else if (pass == "iron-distribute")
      llvm::append_range(recording.remarks, remarksOnAccesses(kernel));
  }

  void finish(StringRef pass, ModuleOp module) {
    for (spirv::ModuleOp lowered : module.getOps<spirv::ModuleOp>()) {
      // The compile serialises it again, and reports any fault then.
      ScopedDiagnosticHandler quiet(module.getContext(), [](Diagnostic &) { return success(); });
      if (FailureOr<std::vector<uint32_t>> binary = serialize(lowered); succeeded(binary)) {
        Recording &recording = finished.emplace_back(std::move(open[module]));
        recording.binary = std::move(*binary);
        note(recording, pass, lowered);
      }
    }
    open.erase(module);
  }

  void note(Recording &recording, StringRef pass, Operation *op) const {
    recording.passes.emplace_back(pass);
    if (!llvm::is_contained(after, pass))
      return;
    llvm::raw_string_ostream stream(recording.dumps.emplace_back(pass, "").second);
    op->print(stream, OpPrintingFlags().useLocalScope());
  }

  std::vector<std::string> after;
  TargetAttr device;
  /// By module, since several candidates are planned before one is lowered.
  DenseMap<Operation *, Recording> open;
  std::deque<Recording> finished;
};

Recorder::Recorder(MLIRContext &context, std::vector<std::string> after)
    : state(std::make_shared<State>()) {
  state->after = std::move(after);
  context.registerActionHandler(
      [state = state](function_ref<void()> perform, const tracing::Action &action) {
        if (action.getTag() != PassExecutionAction::tag)
          return perform();
        const auto &execution = static_cast<const PassExecutionAction &>(action);
        StringRef pass = execution.getPass().getArgument();
        auto kernel = dyn_cast<KernelOp>(execution.getOp());
        if (kernel && pass == "iron-check-input")
          state->start(kernel);
        perform();
        if (kernel)
          state->follow(pass, kernel);
        else if (pass == "convert-iron-to-spirv")
          state->finish(pass, cast<ModuleOp>(execution.getOp()));
      });
}

const std::deque<Recording> &Recorder::recordings() const { return state->finished; }

} // namespace iron
