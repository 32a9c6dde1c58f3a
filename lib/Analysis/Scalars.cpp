#include "iron/Analysis/Scalars.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace mlir;

namespace iron {
namespace {

/// No access is wider than 16 elements, so nothing is gained by knowing more.
constexpr int64_t kLargestMultiple = kMaxAccessBytes;
/// Values that share operands would take exponential time, and space, without a limit.
constexpr int kMaxDepth = 12;

int64_t multipleWithin(Value value, int depth) {
  APInt literal;
  if (matchPattern(value, m_ConstantInt(&literal)))
    return std::gcd(literal.getSExtValue(), kLargestMultiple);
  if (depth == 0)
    return 1;
  auto of = [&](Value operand) { return multipleWithin(operand, depth - 1); };
  if (scf::ForOp loop = scf::getForInductionVarOwner(value))
    return std::min(of(loop.getLowerBound()), of(loop.getStep()));

  Operation *op = value.getDefiningOp();
  if (!op)
    return 1;
  if (auto argument = dyn_cast<ArgumentOp>(op))
    return std::gcd(argument.getMultipleOfAttr().getInt(), kLargestMultiple);
  if (isa<arith::MulIOp>(op))
    return std::min(of(op->getOperand(0)) * of(op->getOperand(1)), kLargestMultiple);
  if (isa<arith::AndIOp>(op))
    return std::max(of(op->getOperand(0)), of(op->getOperand(1)));
  if (isa<arith::AddIOp, arith::SubIOp, arith::MinSIOp, arith::MaxSIOp, arith::SelectOp>(op)) {
    ValueRange sides = op->getOperands().take_back(2);
    return std::min(of(sides[0]), of(sides[1]));
  }
  return 1;
}

std::optional<std::string> expressionWithin(Value value, int depth) {
  APInt literal;
  if (matchPattern(value, m_ConstantInt(&literal)))
    return std::to_string(literal.getSExtValue());
  Operation *op = value.getDefiningOp();
  if (!op || depth == 0)
    return std::nullopt;
  if (auto argument = dyn_cast<ArgumentOp>(op)) {
    if (argument.getExpression().starts_with("grid_base("))
      return std::nullopt;
    return argument.getExpression().str();
  }

  const char *format = llvm::StringSwitch<const char *>(op->getName().getStringRef())
                           .Case("arith.addi", "({0} + {1})")
                           .Case("arith.subi", "({0} - {1})")
                           .Case("arith.muli", "({0} * {1})")
                           .Case("arith.floordivsi", "({0} // {1})")
                           .Case("arith.ceildivsi", "cdiv({0}, {1})")
                           .Case("arith.minsi", "min({0}, {1})")
                           .Case("arith.maxsi", "max({0}, {1})")
                           .Default(nullptr);
  if (!format)
    return std::nullopt;
  std::optional<std::string> lhs = expressionWithin(op->getOperand(0), depth - 1);
  std::optional<std::string> rhs = expressionWithin(op->getOperand(1), depth - 1);
  if (!lhs || !rhs)
    return std::nullopt;
  return llvm::formatv(format, *lhs, *rhs).str();
}

} // namespace

int64_t knownMultiple(Value value) { return multipleWithin(value, kMaxDepth); }

std::optional<std::string> hostExpression(Value value) {
  return expressionWithin(value, kMaxDepth);
}

} // namespace iron
