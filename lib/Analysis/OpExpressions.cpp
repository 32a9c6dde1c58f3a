#include "iron/Analysis/OpExpressions.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace iron {
namespace {

/// The runtime's limit. Shared operands are written out at each use, so text can grow
/// exponentially.
constexpr unsigned kMaxTerms = 1024;

} // namespace

FailureOr<std::string> OpExpressions::textOf(Value value) {
  Term term = termOf(value);
  if (term.size > kMaxTerms)
    return emitError(value.getLoc(), "an expression in an op has at most ")
           << kMaxTerms << " terms, with each value written out wherever it is used";
  return term.text;
}

std::string OpExpressions::Term::within(Precedence outer) const {
  return precedence >= outer ? text : "(" + text + ")";
}

OpExpressions::Term OpExpressions::infix(const Term &left, StringRef symbol, const Term &right,
                                         Precedence precedence) {
  auto tighter = static_cast<Precedence>(llvm::to_underlying(precedence) + 1);
  // Comparisons would chain, so they bracket an equal on the left too.
  std::string first = left.within(precedence == Precedence::Comparison ? tighter : precedence);
  return {llvm::formatv("{0} {1} {2}", first, symbol, right.within(tighter)), precedence,
          left.size + right.size + 1};
}

OpExpressions::Term OpExpressions::negation(const Term &operand) {
  return {"not " + operand.within(Precedence::Not), Precedence::Not, operand.size + 1};
}

OpExpressions::Term OpExpressions::termOf(Value value) {
  if (auto known = terms.find(value); known != terms.end())
    return known->second;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  Term tooLong{.size = kMaxTerms + 1}, term = depth > kMaxTerms ? tooLong : write(value);
  return terms[value] = term.size > kMaxTerms ? tooLong : term;
}

OpExpressions::Term OpExpressions::write(Value value) {
  if (auto scalar = dyn_cast<BlockArgument>(value)) {
    auto op = cast<HostOp>(scalar.getOwner()->getParentOp());
    return {op.getParameter(scalar.getArgNumber()).getName().str()};
  }
  if (APInt literal; matchPattern(value, m_ConstantInt(&literal)))
    return {
        std::to_string(value.getType().isInteger(1) ? literal.isOne() : literal.getSExtValue())};

  Operation *op = value.getDefiningOp();
  auto binary = [&](StringRef symbol, Precedence precedence) {
    return infix(termOf(op->getOperand(0)), symbol, termOf(op->getOperand(1)), precedence);
  };
  auto function = [&](StringRef name) -> Term {
    Term left = termOf(op->getOperand(0)), right = termOf(op->getOperand(1));
    return {llvm::formatv("{0}({1}, {2})", name, left.text, right.text), Precedence::Atom,
            left.size + right.size + 1};
  };
  return llvm::TypeSwitch<Operation *, Term>(op)
      .Case([](DimOp dim) { return Term{dim.getName().str()}; })
      .Case([](PresentOp test) { return Term{llvm::formatv("present({0})", test.getName())}; })
      .Case([&](StrideOp stride) {
        return Term{
            llvm::formatv("stride({0}, {1})", termOf(stride.getTensor()).text, stride.getAxis())};
      })
      .Case<arith::ExtSIOp, arith::ExtUIOp>([&](auto cast) { return termOf(cast.getIn()); })
      .Case([&](arith::AddIOp) { return binary("+", Precedence::Sum); })
      .Case([&](arith::SubIOp) { return binary("-", Precedence::Sum); })
      .Case([&](arith::MulIOp) { return binary("*", Precedence::Product); })
      .Case([&](arith::FloorDivSIOp) { return binary("//", Precedence::Product); })
      .Case([&](ModOp) { return binary("%", Precedence::Product); })
      .Case([&](arith::CeilDivSIOp) { return function("cdiv"); })
      .Case([&](arith::MinSIOp) { return function("min"); })
      .Case([&](arith::MaxSIOp) { return function("max"); })
      .Case([&](arith::AndIOp) { return binary("and", Precedence::And); })
      .Case([&](arith::OrIOp) { return binary("or", Precedence::Or); })
      .Case([&](arith::CmpIOp compare) { return writeComparison(compare, /*isNegated=*/false); })
      .Case([&](arith::SelectOp select) { return writeSelection(select); })
      .Case([&](arith::XOrIOp differ) {
        if (!matchPattern(differ.getRhs(), m_One()))
          return binary("!=", Precedence::Comparison);
        auto compare = differ.getLhs().getDefiningOp<arith::CmpIOp>();
        return compare ? writeComparison(compare, /*isNegated=*/true)
                       : negation(termOf(differ.getLhs()));
      });
}

OpExpressions::Term OpExpressions::writeComparison(arith::CmpIOp compare, bool isNegated) {
  constexpr std::array symbols{"==", "!=", "<", "<=", ">", ">="};
  arith::CmpIPredicate predicate =
      isNegated ? arith::invertPredicate(compare.getPredicate()) : compare.getPredicate();
  return infix(termOf(compare.getLhs()), symbols.at(static_cast<size_t>(predicate)),
               termOf(compare.getRhs()), Precedence::Comparison);
}

/// The language has no conditional, but its `and` and `or` give an operand, as Python's do.
OpExpressions::Term OpExpressions::writeSelection(arith::SelectOp select) {
  Term holds = termOf(select.getCondition());
  Term chosen = termOf(select.getTrueValue()), other = termOf(select.getFalseValue());
  if (other.text == "0")
    return infix(holds, "and", chosen, Precedence::And);
  if (chosen.text == "1")
    return infix(holds, "or", other, Precedence::Or);
  if (holds.text == infix(chosen, "!=", {"0"}, Precedence::Comparison).text)
    return infix(chosen, "or", other, Precedence::Or);
  return infix(infix(holds, "and", chosen, Precedence::And), "+",
               infix(negation(holds), "and", other, Precedence::And), Precedence::Sum);
}

} // namespace iron
