#include "Canonicalizer.h"

#include "iron/Dialect/Dialect.h"

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace iron {
namespace {

/// Removes a loop of no iterations, or of one.
LogicalResult simplifyShortLoop(scf::ForOp loop, PatternRewriter &rewriter) {
  std::optional<int64_t> first = getConstantIntValue(loop.getLowerBound()),
                         end = getConstantIntValue(loop.getUpperBound());
  if (loop.getLowerBound() == loop.getUpperBound() || (first && end && *end <= *first)) {
    rewriter.replaceOp(loop, loop.getInitArgs());
    return success();
  }
  if (!first || !end || *end - *first > getConstantIntValue(loop.getStep()).value_or(0))
    return failure();
  SmallVector<Value> arguments{loop.getLowerBound()};
  llvm::append_range(arguments, loop.getInitArgs());
  Operation *yield = loop.getBody()->getTerminator();
  rewriter.inlineBlockBefore(loop.getBody(), loop, arguments);
  rewriter.replaceOp(loop, yield->getOperands());
  rewriter.eraseOp(yield);
  return success();
}

struct CarefulCanonicalizerPass : PassWrapper<CarefulCanonicalizerPass, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CarefulCanonicalizerPass)

  StringRef getArgument() const override { return "iron-canonicalize"; }

  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet all(context);
    for (Dialect *dialect : context->getLoadedDialects())
      dialect->getCanonicalizationPatterns(all);
    for (RegisteredOperationName op : context->getRegisteredOperations())
      op.getCanonicalizationPatterns(all, context);
    all.add(simplifyShortLoop);
    // The first two merge an author's casts into one, which rounds differently. The last works out
    // a loop's span in 32 bits. Their names are as GCC, which built MLIR, spells them.
    patterns = FrozenRewritePatternSet(std::move(all), {"{anonymous}::TruncFSIToFPToSIToFP",
                                                        "{anonymous}::TruncFUIToFPToUIToFP",
                                                        "{anonymous}::SimplifyTrivialLoops"});
    return success();
  }

  void runOnOperation() override {
    // It fails only if it gives up early, and the kernel is then as valid as before.
    (void)applyPatternsGreedily(getOperation(), patterns);
  }

  FrozenRewritePatternSet patterns;
};

} // namespace

std::unique_ptr<Pass> createCarefulCanonicalizerPass() {
  return std::make_unique<CarefulCanonicalizerPass>();
}

} // namespace iron
