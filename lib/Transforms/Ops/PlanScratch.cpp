#include "iron/Transforms/OpPasses.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_PLANSCRATCHPASS
#include "iron/Transforms/OpPasses.h.inc"

namespace {

struct PlanScratchPass : impl::PlanScratchPassBase<PlanScratchPass> {
  void runOnOperation() override {
    for (PathOp path : getOperation().getOps<PathOp>()) {
      DenseMap<ScratchOp, int32_t> firstUses;
      int32_t step = 0;
      for (CallOp call : path.getOps<CallOp>()) {
        for (Value argument : call.getArguments())
          if (auto scratch = sourceOf(argument).getDefiningOp<ScratchOp>())
            scratch.setLive(ArrayRef{firstUses.try_emplace(scratch, step).first->second, step});
        ++step;
      }
    }
  }
};

} // namespace
} // namespace iron
