#include "Recorder.h"

#include "iron/Analysis/Remarks.h"
#include "iron/Link/Workspace.h"

using namespace mlir;

namespace iron {

void Recorder::watch(function_ref<void()> perform, const PassExecutionAction &execution) {
  StringRef pass = execution.getPass().getArgument();
  auto kernel = dyn_cast<KernelOp>(execution.getOp());
  if (kernel && pass == "iron-check-input")
    note(open[kernel->getParentOp()] = {}, "input", kernel);
  perform();
  if (pass == "convert-iron-to-spirv") {
    finished.push_back(std::move(open[execution.getOp()]));
    for (spirv::ModuleOp lowered : cast<ModuleOp>(execution.getOp()).getOps<spirv::ModuleOp>())
      note(finished.back(), pass, lowered);
  }
  if (!kernel)
    return;
  Recording &recording = open[kernel->getParentOp()];
  note(recording, pass, kernel);
  std::vector<Remark> remarks;
  if (pass == "iron-insert-barriers")
    remarks = remarksOnPlan(kernel, device);
  else if (pass == "iron-distribute")
    remarks = remarksOnAccesses(kernel);
  for (const Remark &remark : remarks)
    recording.remarks.push_back({remark.kind, {remark.text, placesOf(remark.location)}});
}

void Recorder::note(Recording &recording, StringRef pass, Operation *op) const {
  recording.passes.emplace_back(pass);
  if (!llvm::is_contained(after, pass))
    return;
  llvm::raw_string_ostream stream(recording.dumps.emplace_back(pass, "").second);
  op->print(stream, OpPrintingFlags().useLocalScope());
}

} // namespace iron
