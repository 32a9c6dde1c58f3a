#include "Count.h"

#include "iron/Analysis/Scalars.h"
#include "iron/Manifest/Expression.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace iron {
namespace {

struct NoNames : rt::Scope {
  int64_t lookUp(const rt::Reference &) const override { return 0; }
};

bool divides(llvm::StringRef sign) { return sign == "//" || sign == "%" || sign == "cdiv"; }

} // namespace

Count Count::plus(const Count &other, int64_t times) const {
  Count sum(constant + other.constant * times);
  sum.terms = terms;
  for (const auto &[term, multiple] : other.terms)
    if ((sum.terms[term] = static_cast<int32_t>(sum.terms[term] + multiple * times)) == 0)
      sum.terms.erase(term);
  return sum;
}

bool Count::isAtLeast(const Count &other) const {
  Count excess = plus(other, -1);
  int64_t least = excess.constant;
  for (int64_t multiple : llvm::make_second_range(excess.terms)) {
    if (multiple < 0)
      return false;
    least += multiple;
  }
  return least >= 0;
}

std::optional<Count> Count::simplified(llvm::StringRef sign, const Count &other) const {
  if (sign == "+" || sign == "-")
    return plus(other, sign == "+" ? 1 : -1);
  if (sign == "*" && (isConstant() || other.isConstant()))
    return isConstant() ? Count().plus(other, constant) : Count().plus(*this, other.constant);
  if ((sign == "min" || sign == "max") && (isAtLeast(other) || other.isAtLeast(*this)))
    return isAtLeast(other) == (sign == "max") ? *this : other;
  if ((sign == "and" || sign == "or") && (isConstant() || other.isConstant())) {
    auto [known, rest] = isConstant() ? std::tie(*this, other) : std::tie(other, *this);
    return (known.constant != 0) == (sign == "or") ? known : rest;
  }
  if (divides(sign) && (*this == 0 || other == 0 || other == 1))
    return sign == "%" || other == 0 ? 0 : *this;
  return std::nullopt;
}

Count Count::apply(llvm::StringRef sign, const Count &other) const {
  if (std::optional<Count> simple = simplified(sign, other))
    return *simple;
  std::string right = other.text();
  if (divides(sign) && !other.isConstant())
    right = "max(" + right + ", 1)";
  bool isFunction = sign == "min" || sign == "max" || sign == "cdiv";
  std::string whole =
      llvm::formatv(isFunction ? "{1}({0}, {2})" : "({0} {1} {2})", text(), sign, right);
  return isConstant() && other.isConstant() ? Count(rt::Expression(whole).evaluate(NoNames()))
                                            : Count(whole);
}

std::string Count::text() const {
  llvm::SmallVector<std::string> parts;
  for (const auto &[term, multiple] : terms)
    parts.push_back(multiple == 1 ? term : std::to_string(multiple) + " * " + term);
  if (constant != 0 || parts.empty())
    parts.push_back(std::to_string(constant));
  bool isOneTerm = constant == 0 && terms.size() == 1 && terms.begin()->second == 1;
  return isOneTerm ? parts[0] : parenthesized(llvm::join(parts, " + "));
}

} // namespace iron
