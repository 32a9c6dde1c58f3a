// A branch on a setting would cut a kernel's data flow in two, for layouts, fragments and the
// pipeliner alike. As selects it cuts nothing, and the driver still drops the side that is not
// taken.

#include "iron/Transforms/Passes.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_FLATTENSETTINGSPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

/// Loads check their bounds, and whether their tensor is there, so they may run in vain.
bool mayRunInVain(scf::IfOp branch) {
  WalkResult walk = branch.walk([](Operation *op) -> WalkResult {
    return success(isa<scf::IfOp, LoadOp, GatherOp>(op) ||
                   (op->getNumRegions() == 0 && isPure(op)));
  });
  return !walk.wasInterrupted();
}

void flatten(scf::IfOp branch) {
  IRRewriter rewriter(branch);
  SmallVector<SmallVector<Value>, 2> arms;
  for (Region &arm : branch->getRegions()) {
    if (arm.empty())
      continue;
    Operation *yield = arm.front().getTerminator();
    arms.emplace_back(yield->getOperands());
    rewriter.eraseOp(yield);
    rewriter.inlineBlockBefore(&arm.front(), branch);
  }
  SmallVector<Value> results;
  for (auto [ifTrue, ifFalse] : llvm::zip(arms.front(), arms.back()))
    results.push_back(
        rewriter.create<arith::SelectOp>(branch.getLoc(), branch.getCondition(), ifTrue, ifFalse));
  rewriter.replaceOp(branch, results);
}

struct FlattenSettingsPass : impl::FlattenSettingsPassBase<FlattenSettingsPass> {
  void runOnOperation() override {
    DenseSet<Value> tests;
    auto isTest = [&](Value value) { return tests.contains(value); };
    auto combinesTests = [&](Operation *op) {
      return isa<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op) && isTest(op->getOperand(0)) &&
             (isTest(op->getOperand(1)) || getConstantIntValue(op->getOperand(1)));
    };
    getOperation().walk([&](Operation *op) {
      if (auto branch = dyn_cast<scf::IfOp>(op)) {
        if (isTest(branch.getCondition()) && mayRunInVain(branch))
          flatten(branch);
      } else if (isa<SettingInOp, PresentOp>(op) || combinesTests(op)) {
        tests.insert(op->getResult(0));
      }
    });
  }
};

} // namespace
} // namespace iron
