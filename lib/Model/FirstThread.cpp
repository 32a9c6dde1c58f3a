#include "FirstThread.h"

#include "iron/Analysis/ControlFlow.h"
#include "iron/Analysis/Scalars.h"
#include "iron/Model/Typical.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;

namespace iron {
namespace {

/// A manifest bounds an expression's terms and its depth.
constexpr size_t kLongestText = 400;
constexpr int kMaxDepth = 40;
/// The span of a loop whose end the host cannot tell.
constexpr int64_t kUnknownSpan = 1024;

/// A count is never negative, so signed and unsigned ops are alike. Empty for any other op.
StringRef signOf(Operation *op) {
  if (auto compare = dyn_cast<arith::CmpIOp>(op)) {
    constexpr std::array signs{"==", "!=", "<", "<=", ">", ">=", "<", "<=", ">", ">="};
    return signs[static_cast<size_t>(compare.getPredicate())];
  }
  bool isLogical = op->getResult(0).getType().isInteger(1);
  return llvm::StringSwitch<StringRef>(op->getName().stripDialect())
      .Case("addi", "+")
      .Case("subi", "-")
      .Case("muli", "*")
      .Cases("floordivsi", "divsi", "divui", "//")
      .Cases("remsi", "remui", "%")
      .Cases("ceildivsi", "ceildivui", "cdiv")
      .Cases("minsi", "minui", "min")
      .Cases("maxsi", "maxui", "max")
      .Case("andi", isLogical ? "and" : "")
      .Case("ori", isLogical ? "or" : "")
      .Case("xori", isLogical ? "!=" : "")
      .Default("");
}

} // namespace

std::optional<Count> FirstThread::valueOf(Value scalar, int depth) {
  if (auto found = known.find(scalar); found != known.end())
    return found->second;
  std::optional<Count> count;
  if (depth < kMaxDepth && isa<IntegerType>(scalar.getType()))
    count = workOut(scalar, depth + 1);
  if (count && count->text().size() > kLongestText)
    count.reset();
  return known[scalar] = count;
}

std::optional<Count> FirstThread::workOut(Value scalar, int depth) {
  if (APInt literal; matchPattern(scalar, m_ConstantInt(&literal)))
    return literal.getBitWidth() == 1 ? literal.isOne() : literal.getSExtValue();
  if (scf::ForOp loop = loopCountedBy(scalar))
    return valueOf(loop.getLowerBound(), depth);
  Operation *op = scalar.getDefiningOp();
  if (!op)
    return std::nullopt;
  if (isa<WorkgroupIdOp, ThreadIdOp, SubgroupIdOp>(op))
    return 0;
  if (isa<ArgumentOp, PresentOp>(op) || op->hasAttr(kScalarAttr))
    return argument(scalar);
  if (isa<arith::ExtUIOp, arith::ExtSIOp, arith::TruncIOp>(op))
    return valueOf(op->getOperand(0), depth);
  if (isa<arith::SelectOp, scf::IfOp>(op))
    return choice(cast<OpResult>(scalar), depth);
  if (op->getNumOperands() != 2)
    return std::nullopt;

  std::optional<Count> a = valueOf(op->getOperand(0), depth), b = valueOf(op->getOperand(1), depth);
  StringRef sign = signOf(op);
  if (!a || !b)
    return sign == "min" ? (a ? a : b) : std::nullopt;
  if (isa<arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp>(op) && b->isConstant())
    return a->apply(isa<arith::ShLIOp>(op) ? "*" : "//", int64_t{1} << (b->getConstant() & 31));
  if (isa<arith::AndIOp>(op) && (a == 0 || b == 0))
    return 0;
  return sign.empty() ? std::nullopt : std::optional(a->apply(sign, *b));
}

std::optional<Count> FirstThread::argument(Value scalar) const {
  std::optional<std::string> text = hostExpression(scalar);
  bool isGridBase = !text;
  if (isGridBase || typicalRange(kernel, *text) == TypicalRange{0, 0})
    return 0;
  // The shapes for which variants are kept say nothing of how tensors lie in memory.
  if (StringRef(*text).contains("stride(") || StringRef(*text).contains("offset("))
    return std::nullopt;
  return Count(*text);
}

std::optional<Count> FirstThread::choice(OpResult result, int depth) {
  Operation *op = result.getOwner();
  auto arm = [&](unsigned side) {
    return valueOf(
        isa<arith::SelectOp>(op)
            ? op->getOperand(1 + side)
            : op->getRegion(side).front().getTerminator()->getOperand(result.getResultNumber()),
        depth);
  };
  std::optional<Count> condition = valueOf(op->getOperand(0), depth), first = arm(0),
                       second = arm(1);
  if (condition && condition->isConstant())
    return condition == 0 ? second : first;
  if (!condition || !first || !second)
    return first ? first : second;
  return second->apply("+", condition->apply("*", first->apply("-", *second)));
}

Count FirstThread::tripsOf(scf::ForOp loop) {
  std::optional<Count> end = valueOf(loop.getUpperBound());
  Count span = end ? end->apply("-", valueOf(loop.getLowerBound()).value_or(0)) : kUnknownSpan;
  return span.apply("max", 0).apply("cdiv", valueOf(loop.getStep()).value_or(1));
}

} // namespace iron
