#include "iron/Analysis/Bounds/Term.h"

#include "iron/Dialect/Dialect.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace mlir;

namespace iron::bounds {
namespace {

using Kind = Atom::Kind;

constexpr int64_t kWeightOfAnOp = 10;

std::string within(const std::string &text) {
  return StringRef(text).contains(' ') ? "(" + text + ")" : text;
}

std::string textOf(Kind kind, const std::string &a, const std::string &b) {
  auto infix = [&](const char *symbol) { return within(a) + symbol + within(b); };
  auto call = [&](const char *name) { return name + ("(" + a + ", " + b + ")"); };
  switch (kind) {
  case Kind::Product:
    return infix(" * ");
  case Kind::Quotient:
    return infix(" // ");
  case Kind::Remainder:
    return infix(" % ");
  case Kind::Below:
    return within(infix(" < "));
  case Kind::Differs:
    return within(infix(" != "));
  case Kind::CeilQuotient:
    return call("cdiv");
  default:
    return call(kind == Kind::Min ? "min" : "max");
  }
}

/// For operands that are numbers.
Int apply(Kind kind, const Int &a, const Int &b) {
  // A term is also worked out for calls that skip its branch, where a divisor may be anything.
  Int divisor = std::max(b, Int(1));
  switch (kind) {
  case Kind::Product:
    return a * b;
  case Kind::Quotient:
    return floorDiv(a, divisor);
  case Kind::CeilQuotient:
    return ceilDiv(a, divisor);
  case Kind::Remainder:
    return mod(a, divisor);
  case Kind::Below:
    return Int(int64_t{a < b});
  case Kind::Differs:
    return Int(int64_t{a != b});
  default:
    return kind == Kind::Min ? std::min(a, b) : std::max(a, b);
  }
}

Term combined(Kind kind, const Term &a, const Term &b, const Int &least, const Int &most) {
  if (least == most)
    return least;
  int64_t weight = a.weight() + b.weight() + kWeightOfAnOp;
  return Term(Atom{kind, textOf(kind, a.text(), b.text()), least, most, weight, {a, b}});
}

/// For an operation whose extremes come where its operands have theirs.
Term combinedAtCorners(Kind kind, const Term &a, const Term &b) {
  auto [least, most] =
      std::minmax({apply(kind, a.least(), b.least()), apply(kind, a.least(), b.most()),
                   apply(kind, a.most(), b.least()), apply(kind, a.most(), b.most())});
  return combined(kind, a, b, least, most);
}

Term scaled(Term term, const Int &by) {
  if (by == 0)
    return 0;
  term.constant *= by;
  for (Term::Part &part : term.parts)
    part.factor *= by;
  return term;
}

bool isMultipleOfOneAtom(const Term &term) { return term.constant == 0 && term.parts.size() == 1; }

} // namespace

bool Term::Part::operator==(const Part &other) const {
  return factor == other.factor && atom->text == other.atom->text;
}

Term::Term(Atom atom) : Term(std::make_shared<const Atom>(std::move(atom))) {}

Int Term::least() const {
  Int total = constant;
  for (const auto &[atom, factor] : parts)
    total += factor * (factor > 0 ? atom->least : atom->most);
  return total;
}

Int Term::most() const {
  Int total = constant;
  for (const auto &[atom, factor] : parts)
    total += factor * (factor > 0 ? atom->most : atom->least);
  return total;
}

int64_t Term::weight() const {
  auto weightOf = [](const Int &number) {
    return number == 0 || number == 1 ? 0 : std::ssize(llvm::to_string(number)) + kWeightOfAnOp / 2;
  };
  int64_t total = weightOf(constant);
  for (const auto &[atom, factor] : parts)
    total += weightOf(factor) + atom->weight + kWeightOfAnOp / 2;
  return total;
}

bool Term::hasSmallNumbers() const {
  auto isSmall = [](const Int &number) { return abs(number) < int64_t{1} << 62; };
  return isSmall(constant) && llvm::all_of(parts, [&](auto &part) { return isSmall(part.factor); });
}

std::string Term::text() const {
  std::string sum;
  auto add = [&](StringRef item) {
    if (!sum.empty())
      sum += item.consume_front("-1 * ") || item.consume_front("-") ? " - " : " + ";
    sum += item;
  };
  for (const auto &[atom, factor] : parts)
    add(factor == 1 ? atom->text : llvm::to_string(factor) + " * " + within(atom->text));
  if (constant != 0 || parts.empty())
    add(llvm::to_string(constant));
  return sum;
}

Term Term::divided(const Term &divisor, Rounding rounding) const {
  Kind kind = rounding == Rounding::Up ? Kind::CeilQuotient : Kind::Quotient;
  auto leavesRest = [&](const Part &part) {
    return apply(Kind::Remainder, part.factor, divisor.constant) != 0;
  };
  if (!divisor.isConstant() || llvm::any_of(parts, leavesRest))
    return combinedAtCorners(kind, *this, divisor);
  Term quotient = *this;
  quotient.constant = apply(kind, constant, divisor.constant);
  for (Part &part : quotient.parts)
    part.factor = apply(kind, part.factor, divisor.constant);
  return quotient;
}

std::optional<Term> Term::cofactor(const Term &factor) const {
  if (!isMultipleOfOneAtom(*this))
    return std::nullopt;
  const auto &[atom, count] = parts[0];
  if (atom->kind != Kind::Product || !llvm::is_contained(atom->operands, factor))
    return std::nullopt;
  return scaled(atom->operands[atom->operands[0] == factor ? 1 : 0], count);
}

Term Term::capped(int64_t limit) const {
  if (!isMultipleOfOneAtom(*this) || parts[0].factor != 1 || parts[0].atom->most <= limit)
    return lesser(*this, limit);
  Atom atom = *parts[0].atom;
  atom.most = limit;
  return Term(std::move(atom));
}

Int Term::evaluate(function_ref<int64_t(StringRef)> valueOfInput) const {
  Int total = constant;
  for (const auto &[atom, factor] : parts) {
    auto operand = [&](size_t index) { return atom->operands[index].evaluate(valueOfInput); };
    if (atom->operands.empty())
      total += factor * valueOfInput(atom->text);
    else if (atom->kind == Kind::Either)
      total += factor * operand(2);
    else
      total += factor * apply(atom->kind, operand(0), operand(1));
  }
  return total;
}

StringRef Term::findSetting() const {
  for (const Part &part : parts) {
    const Atom &atom = *part.atom;
    if (atom.kind == Kind::Setting) {
      auto test = atom.source.getDefiningOp<SettingInOp>();
      return test ? test.getName() : atom.source.getDefiningOp<PresentOp>().getName();
    }
    for (const Term &operand : ArrayRef(atom.operands).take_back(atom.kind == Kind::Either ? 1 : 2))
      if (StringRef name = operand.findSetting(); !name.empty())
        return name;
  }
  return "";
}

Term input(StringRef name, Value source, int64_t least, int64_t most) {
  int64_t weight = std::ssize(name) + kWeightOfAnOp;
  return Term(Atom{Kind::Input, name.str(), Int(least), Int(most), weight, {}, source});
}

Term settingTest(Value result) {
  std::string text = llvm::to_string(result.getDefiningOp()->getAttrDictionary());
  return Term(Atom{Kind::Setting, text, Int(0), Int(1), 0, {}, result});
}

Term operator+(const Term &a, const Term &b) {
  Term sum = a;
  sum.constant += b.constant;
  for (const Term::Part &part : b.parts) {
    auto place = llvm::partition_point(
        sum.parts, [&](const Term::Part &each) { return each.atom->text < part.atom->text; });
    if (place == sum.parts.end() || place->atom->text != part.atom->text)
      sum.parts.insert(place, part);
    else if ((place->factor += part.factor) == 0)
      sum.parts.erase(place);
  }
  return sum;
}

Term operator-(const Term &a, const Term &b) { return a + -b; }

Term operator-(const Term &a) { return scaled(a, Int(-1)); }

Term operator*(const Term &a, const Term &b) {
  if (a.isConstant() || b.isConstant())
    return b.isConstant() ? scaled(a, b.constant) : scaled(b, a.constant);
  return combinedAtCorners(Kind::Product, a, b);
}

Term operator%(const Term &a, const Term &divisor) {
  if (a.isConstant() && divisor.isConstant())
    return apply(Kind::Remainder, a.constant, divisor.constant);
  return combined(Kind::Remainder, a, divisor, Int(0), divisor.most() - 1);
}

Term lesser(const Term &a, const Term &b) {
  Term gap = b - a;
  return gap.least() >= 0 ? a : gap.most() <= 0 ? b : combinedAtCorners(Kind::Min, a, b);
}

Term greater(const Term &a, const Term &b) {
  Term gap = b - a;
  return gap.least() >= 0 ? b : gap.most() <= 0 ? a : combinedAtCorners(Kind::Max, a, b);
}

Term isBelow(const Term &a, const Term &b) {
  Term gap = b - a;
  return combined(Kind::Below, a, b, Int(int64_t{gap.least() > 0}), Int(int64_t{gap.most() > 0}));
}

Term differs(const Term &a, const Term &b) {
  Term gap = b - a;
  bool always = gap.least() > 0 || gap.most() < 0, ever = gap.least() != 0 || gap.most() != 0;
  return combined(Kind::Differs, a, b, Int(int64_t{always}), Int(int64_t{ever}));
}

Term selected(const Term &condition, const Term &a, const Term &b) {
  Term formula = b + condition * (a - b);
  if (formula.isConstant() || a == b)
    return formula;
  Int least = std::min(a.least(), b.least()), most = std::max(a.most(), b.most());
  return Term(Atom{Kind::Either, formula.text(), least, most, formula.weight(), {a, b, formula}});
}

} // namespace iron::bounds
