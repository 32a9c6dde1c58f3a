#include "Counts.h"

#include "iron/Analysis/Scalars.h"
#include "iron/Manifest/Expression.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace iron {
namespace {

using Count = Counts::Count;

/// A manifest bounds an expression's terms and its depth.
constexpr size_t kLongestText = 700;
constexpr int kMaxDepth = 40;
/// The span of a loop whose end the host cannot tell.
constexpr int64_t kUnknownSpan = 1024;

bool is(const Count &count, int64_t number) { return count == Count(number); }

struct NoNames : rt::Scope {
  int64_t lookUp(const rt::Reference &) const override { return 0; }
};

/// `sign` is an operator or a function of the manifest's language.
Count apply(StringRef sign, const Count &a, const Count &b) {
  bool divides = sign == "//" || sign == "%" || sign == "cdiv";
  if (((sign == "*" || sign == "and") && (is(a, 0) || is(b, 0))) ||
      (divides && (is(a, 0) || is(b, 0))))
    return 0;
  if (((sign == "+" || sign == "or") && is(a, 0)) || ((sign == "*" || sign == "and") && is(a, 1)))
    return b;
  if (((sign == "+" || sign == "-" || sign == "or") && is(b, 0)) ||
      ((sign == "*" || sign == "//" || sign == "cdiv" || sign == "and") && is(b, 1)) ||
      ((sign == "min" || sign == "max") && a == b))
    return a;
  bool isFunction = sign == "min" || sign == "max" || sign == "cdiv";
  std::string text =
      llvm::formatv(isFunction ? "{1}({0}, {2})" : "({0} {1} {2})", textOf(a), sign, textOf(b));
  if (std::holds_alternative<std::string>(a) || std::holds_alternative<std::string>(b))
    return text;
  return static_cast<int32_t>(rt::Expression(text).evaluate(NoNames()));
}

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

std::string textOf(const Count &count) {
  if (const auto *number = std::get_if<int64_t>(&count))
    return parenthesized(std::to_string(*number));
  return std::get<std::string>(count);
}

Count product(const Count &a, const Count &b) { return apply("*", a, b); }

std::optional<Count> Counts::valueOf(Value scalar, int depth) {
  if (auto found = known.find(scalar); found != known.end())
    return found->second;
  std::optional<Count> count;
  if (depth < kMaxDepth && isa<IntegerType>(scalar.getType()))
    count = workOut(scalar, depth + 1);
  if (count && textOf(*count).size() > kLongestText)
    count.reset();
  return known[scalar] = count;
}

std::optional<Count> Counts::workOut(Value scalar, int depth) {
  auto of = [&](Value operand) { return valueOf(operand, depth); };
  if (APInt literal; matchPattern(scalar, m_ConstantInt(&literal)))
    return static_cast<int32_t>(literal.getBitWidth() == 1 ? literal.isOne()
                                                           : literal.getSExtValue());
  if (scf::ForOp loop = scf::getForInductionVarOwner(scalar))
    return of(loop.getLowerBound());
  Operation *op = scalar.getDefiningOp();
  if (!op)
    return std::nullopt;
  if (isa<WorkgroupIdOp, ThreadIdOp, SubgroupIdOp>(op))
    return 0;
  if (isa<ArgumentOp, PresentOp>(op) || op->hasAttr(kScalarAttr)) {
    std::optional<std::string> text = hostExpression(scalar);
    if (!text)
      return 0; // The grid's base.
    // The shapes for which variants are kept say nothing of how tensors lie in memory.
    bool isOfMemory = StringRef(*text).contains("stride(") || StringRef(*text).contains("offset(");
    return isOfMemory ? std::nullopt : std::optional<Count>(*text);
  }
  if (isa<arith::ExtUIOp, arith::ExtSIOp, arith::TruncIOp>(op))
    return of(op->getOperand(0));

  if (isa<arith::SelectOp, scf::IfOp>(op)) {
    auto arm = [&](unsigned side) {
      if (isa<arith::SelectOp>(op))
        return of(op->getOperand(1 + side));
      unsigned result = cast<OpResult>(scalar).getResultNumber();
      return of(op->getRegion(side).front().getTerminator()->getOperand(result));
    };
    std::optional<Count> condition = of(op->getOperand(0)), first = arm(0), second = arm(1);
    if (condition && std::holds_alternative<int64_t>(*condition))
      return is(*condition, 0) ? second : first;
    if (!condition || !first || !second || first == second)
      return first ? first : second;
    return apply("+", apply("and", *condition, *first),
                 apply("and", apply("==", *condition, 0), *second));
  }

  if (op->getNumOperands() != 2)
    return std::nullopt;
  std::optional<Count> a = of(op->getOperand(0)), b = of(op->getOperand(1));
  StringRef sign = signOf(op);
  if (!a || !b)
    return sign == "min" ? (a ? a : b) : std::nullopt;
  if (const auto *bits = std::get_if<int64_t>(&*b);
      bits && *bits >= 0 && *bits < 31 && isa<arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp>(op))
    return apply(isa<arith::ShLIOp>(op) ? "*" : "//", *a, int64_t{1} << *bits);
  if (isa<arith::AndIOp>(op) && (is(*a, 0) || is(*b, 0)))
    return 0;
  return sign.empty() ? std::nullopt : std::optional(apply(sign, *a, *b));
}

Count Counts::tripsOf(scf::ForOp loop) {
  std::optional<Count> end = valueOf(loop.getUpperBound());
  Count span = end ? apply("-", *end, valueOf(loop.getLowerBound()).value_or(0)) : kUnknownSpan;
  if (textOf(span).size() > kLongestText)
    span = end.value_or(kUnknownSpan);
  return apply("cdiv", apply("max", span, 0), apply("max", valueOf(loop.getStep()).value_or(1), 1));
}

} // namespace iron
