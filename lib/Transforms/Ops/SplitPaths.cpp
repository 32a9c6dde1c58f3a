#include "iron/Analysis/OpExpressions.h"
#include "iron/Transforms/OpPasses.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_SPLITPATHSPASS
#include "iron/Transforms/OpPasses.h.inc"

namespace {

constexpr size_t kMaxPaths = 256, kMaxBranches = 32, kMaxCalls = 4096;

/// Follows each path through the old body, depth first, and builds the new one in front of it.
///
/// It uses folders alone. CSE and the canonicaliser take `andi` and `ori` to commute, and would put
/// a division before the test that guards it.
class PathSplitter {
public:
  explicit PathSplitter(HostOp op) : host(op), builder(OpBuilder::atBlockBegin(op.getBody())) {}

  LogicalResult run() {
    Block &body = *host.getBody();
    SmallVector<Operation *> old(llvm::make_pointer_range(body));
    if (failed(follow(old.empty() ? nullptr : old.front())))
      return failure();
    steps.clear();
    for (Operation *op : llvm::reverse(old))
      op->erase();
    body.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
      if (isOpTriviallyDead(op))
        op->erase();
    });
    return success();
  }

private:
  /// A branch that the path has taken.
  struct Decision {
    Value rule, opposite;
    std::string ruleText, oppositeText;
  };

  /// Goes on from `op` to the end of the body.
  LogicalResult follow(Operation *op) {
    while (op) {
      if (isa<PathOp>(op))
        return op->emitOpError("belongs to the compiler, and cannot be in its input");
      if (auto branch = dyn_cast<scf::IfOp>(op)) {
        Value condition = copies.lookupOrDefault(branch.getCondition());
        FailureOr<std::string> text = expressions.textOf(condition);
        if (failed(text))
          return failure();
        std::optional<bool> holds = settled(*text);
        if (!holds)
          return fork(branch, condition, *text);
        op = startOfArm(branch, *holds);
        continue;
      }
      if (isa<scf::YieldOp>(op)) {
        for (auto [result, value] : llvm::zip(op->getParentOp()->getResults(), op->getOperands()))
          copies.map(result, copies.lookupOrDefault(value));
        op = op->getParentOp();
      } else if (auto require = dyn_cast<RequireOp>(op)) {
        if (!copyRequirement(require))
          return endPath(/*isRefused=*/true);
      } else if (isa<ScratchOp, SubviewOp, CallOp>(op)) {
        steps.push_back(op->clone(copies));
      } else if (isa<MayAliasOp>(op)) {
        if (aliases.insert(op).second)
          builder.clone(*op);
      } else {
        copies.map(op->getResult(0), folded(builder.clone(*op, copies)));
      }
      op = op->getNextNode();
    }
    return endPath(/*isRefused=*/false);
  }

  std::optional<bool> settled(StringRef condition) {
    if (condition == "0" || condition == "1")
      return condition == "1";
    for (const Decision &decision : decisions)
      if (condition == decision.ruleText || condition == decision.oppositeText)
        return condition == decision.ruleText;
    return std::nullopt;
  }

  static Operation *startOfArm(scf::IfOp branch, bool holds) {
    Block *arm = holds ? branch.thenBlock() : branch.elseBlock();
    return arm ? &arm->front() : branch->getNextNode();
  }

  LogicalResult fork(scf::IfOp branch, Value condition, const std::string &text) {
    if (decisions.size() == kMaxBranches)
      return branch.emitError("a path through an op takes at most ")
             << kMaxBranches << " branches on run-time values";
    Value yes = arith::ConstantOp::create(builder, branch.getLoc(), builder.getBoolAttr(true));
    Value opposite = folded(arith::XOrIOp::create(builder, branch.getLoc(), condition, yes));
    FailureOr<std::string> oppositeText = expressions.textOf(opposite);
    if (failed(oppositeText))
      return failure();

    Operation *lastShared = steps.empty() ? nullptr : &steps.back();
    for (bool holds : {true, false}) {
      decisions.push_back(holds ? Decision{condition, opposite, text, *oppositeText}
                                : Decision{opposite, condition, *oppositeText, text});
      if (failed(follow(startOfArm(branch, holds))))
        return failure();
      decisions.pop_back();
      while (!steps.empty() && &steps.back() != lastShared)
        steps.back().erase();
    }
    return success();
  }

  /// Returns whether any call can get past it.
  bool copyRequirement(RequireOp require) {
    Value condition = copies.lookupOrDefault(require.getCondition()), passes;
    if (matchPattern(condition, m_One()))
      return true;
    auto allow = [&](Value way) {
      passes = passes ? folded(arith::OrIOp::create(builder, require.getLoc(), passes, way)) : way;
    };
    for (const Decision &decision : decisions)
      allow(decision.opposite);
    allow(condition);
    RequireOp::create(builder, require.getLoc(), passes, require.getMessageAttr());
    return !matchPattern(condition, m_Zero());
  }

  LogicalResult endPath(bool isRefused) {
    if (++pathCount > kMaxPaths)
      return host.emitError() << host.getEntry() << " has more than " << kMaxPaths
                              << " paths through its branches";
    if (llvm::hasNItemsOrMore(steps.getOps<CallOp>(), kMaxCalls + 1))
      return host.emitError("an op makes at most ") << kMaxCalls << " calls";
    auto rules = llvm::map_to_vector(decisions, [](const Decision &each) { return each.rule; });
    auto path = PathOp::create(builder, host.getLoc(), rules, isRefused);
    Block &body = path.getBodyRegion().emplaceBlock();
    if (IRMapping own; !isRefused)
      for (Operation &step : steps)
        body.push_back(step.clone(own));
    return success();
  }

  /// The result of a new op, or a simpler value that equals it.
  Value folded(Operation *op) {
    SmallVector<OpFoldResult> results;
    if (failed(op->fold(results)) || results.empty())
      return op->getResult(0);
    if (auto value = dyn_cast<Value>(results[0]))
      return value;
    auto constant = dyn_cast<IntegerAttr>(cast<Attribute>(results[0]));
    if (constant)
      return arith::ConstantOp::create(builder, op->getLoc(), constant);
    return op->getResult(0);
  }

  HostOp host;
  OpBuilder builder;
  OpExpressions expressions;
  /// From old values to those of the path so far.
  IRMapping copies;
  SmallVector<Decision> decisions;
  /// The scratch, views and calls of the path so far.
  Block steps;
  DenseSet<Operation *> aliases;
  size_t pathCount = 0;
};

struct SplitPathsPass : impl::SplitPathsPassBase<SplitPathsPass> {
  void runOnOperation() override {
    if (failed(PathSplitter(getOperation()).run()))
      signalPassFailure();
  }
};

} // namespace
} // namespace iron
