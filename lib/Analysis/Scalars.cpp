#include "iron/Analysis/Scalars.h"

#include "iron/Analysis/ControlFlow.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace mlir;

namespace iron {
namespace {

constexpr int64_t kLargestMultiple = 1 << 20;
/// Values that share operands would take exponential time and space, were visits not limited.
constexpr int kMaxVisits = 256;
constexpr size_t kMaxExpressionLength = 1024;

int64_t multipleOf(Value value, int &visitsLeft) {
  APInt literal;
  if (matchPattern(value, m_ConstantInt(&literal)))
    return std::gcd(literal.getSExtValue() % kLargestMultiple, kLargestMultiple);
  if (--visitsLeft < 0)
    return 1;
  auto of = [&](Value operand) { return multipleOf(operand, visitsLeft); };
  auto lesserOf = [&](Value a, Value b) {
    int64_t first = of(a);
    return first == 1 ? 1 : std::min(first, of(b));
  };
  if (scf::ForOp loop = loopCountedBy(value))
    return lesserOf(loop.getLowerBound(), loop.getStep());

  Operation *op = value.getDefiningOp();
  if (!op)
    return 1;
  if (auto argument = dyn_cast<ArgumentOp>(op))
    return std::gcd(argument.getMultipleOfAttr().getInt(), kLargestMultiple);
  if (isa<arith::MulIOp, arith::AndIOp>(op)) {
    int64_t rhs = of(op->getOperand(1)), lhs = of(op->getOperand(0));
    return isa<arith::MulIOp>(op) ? std::min(lhs * rhs, kLargestMultiple) : std::max(lhs, rhs);
  }
  if (isa<arith::FloorDivSIOp, arith::ShRSIOp, arith::ShRUIOp>(op)) {
    int64_t by = getConstantIntValue(op->getOperand(1)).value_or(-1);
    int64_t divisor = isa<arith::FloorDivSIOp>(op) ? by : by >= 0 && by < 31 ? 1L << by : 0;
    return llvm::isPowerOf2_64(divisor) ? std::max(of(op->getOperand(0)) / divisor, 1L) : 1;
  }
  if (isa<arith::AddIOp, arith::SubIOp, arith::MinSIOp, arith::MaxSIOp, arith::SelectOp>(op)) {
    ValueRange sides = op->getOperands().take_back(2);
    return lesserOf(sides[0], sides[1]);
  }
  return 1;
}

/// How the manifest writes `op`, with {0}, {1} and {2} for its operands. Empty if it cannot.
StringRef formatOf(Operation *op) {

  if (auto compare = dyn_cast<arith::CmpIOp>(op)) {
    constexpr std::array formats{"({0} == {1})", "({0} != {1})", "({0} < {1})", "({0} <= {1})",
                                 "({0} > {1})",  "({0} >= {1})", "({0} < {1})", "({0} <= {1})",
                                 "({0} > {1})",  "({0} >= {1})"};
    return formats[static_cast<size_t>(compare.getPredicate())];
  }
  if (isa<arith::ExtSIOp>(op) && op->getOperand(0).getType().isInteger(1))
    return "(-{0})";
  bool logical = op->getResult(0).getType().isInteger(1);
  bool keepsValue =
      op->getResult(0).getType().isInteger(32) || isa<arith::ExtUIOp, arith::ExtSIOp>(op);
  return llvm::StringSwitch<StringRef>(op->getName().getStringRef())
      .Case("arith.addi", "({0} + {1})")
      .Case("arith.subi", "({0} - {1})")
      .Case("arith.muli", "({0} * {1})")
      .Cases("arith.floordivsi", "arith.divui", "({0} // {1})")
      .Case("arith.remui", "({0} % {1})")
      .Cases("arith.ceildivsi", "arith.ceildivui", "cdiv({0}, {1})")
      .Cases("arith.minsi", "arith.minui", "min({0}, {1})")
      .Cases("arith.maxsi", "arith.maxui", "max({0}, {1})")
      .Cases("arith.select", "scf.if", "(({0} and {1}) + ((not {0}) and {2}))")
      .Case("arith.andi", logical ? "({0} and {1})" : "")
      .Case("arith.ori", logical ? "({0} or {1})" : "")
      .Case("arith.xori", logical ? "({0} != {1})" : "")
      .Cases("arith.extui", "arith.extsi", "arith.trunci", keepsValue ? "{0}" : "")
      .Default("");
}

bool readsUnsigned(Operation *op) {
  if (auto compare = dyn_cast<arith::CmpIOp>(op)) {
    // A negative literal may stand for a large u32, so then only the bits can be compared.
    bool isEquality = compare.getPredicate() <= arith::CmpIPredicate::ne;
    return isEquality ? llvm::any_of(op->getOperands(),
                                     [](Value v) { return getConstantIntValue(v).value_or(0) < 0; })
                      : compare.getPredicate() >= arith::CmpIPredicate::ult;
  }
  return isa<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp, arith::MinUIOp, arith::MaxUIOp,
             arith::ExtUIOp>(op);
}

/// What an op's result `value` is made from. A branch counts as a selection.
SmallVector<Value> inputsOf(OpResult value) {
  auto choice = dyn_cast<scf::IfOp>(value.getOwner());
  if (!choice)
    return value.getOwner()->getOperands();
  return {choice.getCondition(), choice.thenYield().getOperand(value.getResultNumber()),
          choice.elseYield().getOperand(value.getResultNumber())};
}

std::optional<std::string> expressionOf(Value value, int &visitsLeft) {
  APInt literal;
  if (matchPattern(value, m_ConstantInt(&literal)))
    return std::to_string(literal.getBitWidth() == 1 ? int64_t{literal.isOne()}
                                                     : literal.getSExtValue());
  Operation *op = value.getDefiningOp();
  if (!op || --visitsLeft < 0 || !isa<IntegerType>(value.getType()))
    return std::nullopt;
  if (auto scalar = op->getAttrOfType<StringAttr>(kScalarAttr))
    return scalar.str();
  if (auto test = dyn_cast<PresentOp>(op))
    return llvm::formatv("present({0})", test.getName()).str();
  if (auto argument = dyn_cast<ArgumentOp>(op)) {
    StringRef text = argument.getExpression();
    if (text.starts_with("grid_base("))
      return std::nullopt;
    return parenthesized(text);
  }

  StringRef format = formatOf(op);
  if (format.empty())
    return std::nullopt;
  std::array<std::string, 3> operands;
  for (auto [text, operand] : llvm::zip(operands, inputsOf(cast<OpResult>(value)))) {
    std::optional<std::string> known = expressionOf(operand, visitsLeft);
    if (!known || known->size() > kMaxExpressionLength)
      return std::nullopt;
    text = std::move(*known);
    // The host's integers have 64 bits and do not wrap, so they need no cast but this one.
    unsigned bits = operand.getType().getIntOrFloatBitWidth();
    if (readsUnsigned(op) && bits > 1 && bits < 64 && getConstantIntValue(operand).value_or(-1) < 0)
      text = llvm::formatv("({0} % {1})", text, int64_t{1} << bits).str();
  }
  return llvm::formatv(/*Validate=*/false, format.data(), operands[0], operands[1], operands[2])
      .str();
}

} // namespace

int64_t knownMultiple(Value value) {
  int visitsLeft = kMaxVisits;
  return multipleOf(value, visitsLeft);
}

std::optional<std::string> hostExpression(Value value) {
  int visitsLeft = kMaxVisits;
  return expressionOf(value, visitsLeft);
}

std::string parenthesized(StringRef expression) {
  bool isAtom = expression.find_first_of("+-*/%<>=") == StringRef::npos;
  return isAtom ? expression.str() : ("(" + expression + ")").str();
}

} // namespace iron
