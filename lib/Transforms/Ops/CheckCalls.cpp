#include "iron/Analysis/Calls.h"
#include "iron/Transforms/OpPasses.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_CHECKCALLSPASS
#include "iron/Transforms/OpPasses.h.inc"

namespace {

struct CheckCallsPass : impl::CheckCallsPassBase<CheckCallsPass> {
  void runOnOperation() override {
    if (failed(verifyCalls(getOperation())))
      signalPassFailure();
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace iron
