#include "iron/Analysis/Remarks.h"
#include "iron/Transforms/Passes.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_REMARKSPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

struct RemarksPass : impl::RemarksPassBase<RemarksPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    TargetAttr target = requireTarget(kernel);
    if (!target || failed(requireLayouts(kernel)))
      return signalPassFailure();
    for (const auto &remarks : {remarksOnPlan(kernel, target), remarksOnAccesses(kernel)})
      for (const Remark &remark : remarks)
        emitRemark(remark.location) << remark.kind << ": " << remark.text;
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace iron
