#include "iron/Analysis/Layouts.h"
#include "iron/Analysis/Scalars.h"
#include "iron/Transforms/Passes.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_DESCRIBELAUNCHPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

using Strings = SmallVector<std::string>;

/// An estimate that grows past this is dropped, since the runtime bounds an expression's size.
constexpr size_t kMaxEstimateLength = 1024;

LogicalResult appendOperands(Strings &into, Operation *op, StringRef what) {
  for (Value operand : op->getOperands()) {
    std::optional<std::string> expression = hostExpression(operand);
    if (!expression)
      return op->emitError("the host must work out ")
             << what << ", so it can use only dimensions, integer scalars and constants, with "
             << "+ - * // % cdiv min max and comparisons";
    into.push_back(std::move(*expression));
  }
  return success();
}

int64_t flopsOf(Operation *op) {
  if (auto dot = dyn_cast<DotOp>(op))
    return 2 * dot.getType().getNumElements() * dot.getDepth();
  if (isa<ReduceOp, ScanOp>(op))
    return tileType(op->getOperand(0)).getNumElements();
  if (!op->hasTrait<OpTrait::Elementwise>() || isa<CastOpInterface>(op) ||
      !isa<FloatType>(getElementTypeOrSelf(op->getResult(0))))
    return 0;
  return isElementwise(op) ? tileType(op->getResult(0)).getNumElements() : 1;
}

/// A loop whose end the host cannot tell counts as one iteration, and a branch as all its arms.
std::string tripsOf(Operation *op) {
  auto loop = dyn_cast<scf::ForOp>(op);
  std::optional<std::string> end = loop ? hostExpression(loop.getUpperBound()) : std::nullopt;
  if (!end)
    return "1";
  return llvm::formatv("cdiv(max({0} - {1}, 0), max({2}, 1))", *end,
                       hostExpression(loop.getLowerBound()).value_or("0"),
                       hostExpression(loop.getStep()).value_or("1"));
}

std::string flopsInside(Operation *parent) {
  int64_t fixed = 0;
  std::string nested;
  for (Region &region : parent->getRegions()) {
    for (Operation &op : region.getOps()) {
      fixed += flopsOf(&op);
      if (std::string inside = flopsInside(&op); inside != "0")
        nested += llvm::formatv(" + {0} * {1}", tripsOf(&op), parenthesized(inside));
    }
  }
  return std::to_string(fixed) + nested;
}

/// Each tensor is taken to move once.
std::string bytesMoved(KernelOp kernel) {
  Strings tensors{"0"};
  DenseSet<Value> seen;
  for (ViewOp view : kernel.getOps<ViewOp>()) {
    if (!seen.insert(view.getBuffer()).second)
      continue;
    // An optional tensor that is absent has no sizes to ask for.
    DictionaryAttr constants = kernel.getConstantsAttr();
    auto buffer = view.getBuffer().getDefiningOp<BufferOp>();
    if (constants && buffer &&
        constants.get(buffer.getName()) == BoolAttr::get(kernel.getContext(), false))
      continue;
    Strings factors{std::to_string(bytesOf(view.getType().getElementType()))};
    if (DictionaryAttr settings = kernel.getSpecializationsAttr();
        settings && buffer && settings.contains(buffer.getName()))
      factors.push_back(llvm::formatv("present({0})", buffer.getName()));
    for (Value size : view.getSizes())
      factors.push_back(hostExpression(size).value_or("1"));
    tensors.push_back(llvm::join(factors, " * "));
  }
  return llvm::join(ArrayRef(tensors).drop_front(tensors.size() > 1 ? 1 : 0), " + ");
}

Strings estimateCost(KernelOp kernel, Strings factors) {
  if (kernel.getThreads())
    factors.push_back(std::to_string(*kernel.getThreads()));
  factors.push_back(parenthesized(flopsInside(kernel)));
  Strings cost{llvm::join(factors, " * "), bytesMoved(kernel)};
  return cost[0].size() + cost[1].size() <= kMaxEstimateLength ? cost : Strings();
}

struct DescribeLaunchPass : impl::DescribeLaunchPassBase<DescribeLaunchPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    Strings grid, checks, cost;
    for (Operation &op : llvm::make_early_inc_range(kernel.getOps())) {
      LogicalResult known = success();
      if (isa<GridOp>(op)) {
        known = appendOperands(grid, &op, "the grid");
      } else if (auto require = dyn_cast<RequireOp>(op)) {
        known = appendOperands(checks, &op, "a requirement");
        checks.push_back(require.getMessage().str());
      } else if (isa<CostOp>(op)) {
        cost.clear();
        known = appendOperands(cost, &op, "the cost");
      } else {
        continue;
      }
      if (failed(known))
        return signalPassFailure();
      op.erase();
    }
    if (cost.empty())
      cost = estimateCost(kernel, grid);
    for (auto [name, strings] : {std::pair("grid", &grid), {"checks", &checks}, {"cost", &cost}})
      if (!strings->empty())
        kernel.describeLaunch(name, *strings);
  }
};

} // namespace
} // namespace iron
