#include "Widening.h"

#include "mlir/Analysis/Presburger/Fraction.h"

#include <map>

namespace iron::bounds {
namespace {

using mlir::presburger::Fraction;
using Kind = Atom::Kind;
using AtomRef = std::shared_ptr<const Atom>;

constexpr int64_t kPastEveryLimit = int64_t{1} << 32;
constexpr int64_t kSmallFactor = 8, kSmallSize = 1 << 20;
constexpr int64_t kMaxSumWeight = 250, kMaxQuotientWeight = 150;

struct ByText {
  bool operator()(const AtomRef &a, const AtomRef &b) const { return a->text < b->text; }
  bool operator()(const std::vector<AtomRef> &a, const std::vector<AtomRef> &b) const {
    return std::ranges::lexicographical_compare(a, b, *this);
  }
};

/// The factor of each product. No atom is negative, and each factor is positive.
using Polynomial = std::map<std::vector<AtomRef>, Fraction, ByText>;

Polynomial constant(const Fraction &number) {
  return number > 0 ? Polynomial{{std::vector<AtomRef>(), number}} : Polynomial();
}

Polynomial sum(Polynomial a, const Polynomial &b) {
  for (const auto &[atoms, factor] : b)
    a[atoms] += factor;
  return a;
}

/// At least as large as each.
Polynomial envelope(Polynomial a, const Polynomial &b) {
  for (const auto &[atoms, factor] : b)
    a[atoms] = std::max(a[atoms], factor);
  return a;
}

Polynomial product(const Polynomial &a, const Polynomial &b) {
  Polynomial total;
  for (const auto &[first, factor] : a)
    for (const auto &[second, other] : b) {
      std::vector<AtomRef> atoms;
      std::ranges::merge(first, second, std::back_inserter(atoms), ByText());
      total[atoms] += factor * other;
    }
  return total;
}

/// A scalar that is compared with sizes may well be huge.
bool isTighter(const Polynomial &a, const Polynomial &b) {
  auto looseness = [](const Polynomial &polynomial) {
    bool hasScalar = false;
    size_t degree = 0;
    Fraction total;
    for (const auto &[atoms, factor] : polynomial) {
      hasScalar |= llvm::any_of(atoms, [](auto &atom) { return !atom->operands.empty(); });
      degree = std::max(degree, atoms.size());
      total += factor;
    }
    return std::tuple(hasScalar, degree, total);
  };
  return looseness(a) < looseness(b);
}

struct Widener {
  Polynomial above(const Term &term) {
    Polynomial total = constant(term.constant);
    for (const auto &[atom, factor] : term.parts) {
      int sign = factor > 0 ? 1 : -1;
      auto [known, isNew] = reaches.try_emplace({atom.get(), sign});
      if (isNew)
        known->second = reach(atom, sign);
      total = sum(std::move(total), product(known->second, constant(abs(factor))));
    }
    return total;
  }

  Polynomial magnitude(const Term &term) { return envelope(above(term), above(-term)); }

  /// At least `sign * atom`.
  Polynomial reach(const AtomRef &atom, int sign) {
    if (Int most = std::max(atom->least * sign, atom->most * sign); most <= 1)
      return constant(most);
    const std::vector<Term> &operands = atom->operands;
    auto side = [&](size_t index) { return above(operands[index] * sign); };
    switch (atom->kind) {
    case Kind::Product:
      return product(magnitude(operands[0]), magnitude(operands[1]));
    case Kind::Remainder:
      return above(operands[1]);
    case Kind::Min:
    case Kind::Max:
      if ((atom->kind == Kind::Min) == (sign > 0))
        return std::min(side(0), side(1), isTighter);
      [[fallthrough]];
    case Kind::Either:
      return envelope(side(0), side(1));
    case Kind::Quotient:
    case Kind::CeilQuotient:
      if (operands[1].isConstant() || atom->least < 0 || atom->weight > maxQuotientWeight) {
        Fraction share(1, std::max(operands[1].least(), Int(1)));
        return sum(product(side(0), constant(share)), constant(1));
      }
      [[fallthrough]];
    default:
      Term own(atom);
      return {{std::vector{greater(own, -own).parts[0].atom}, Fraction(1)}};
    }
  }

  /// A quotient of two inputs stays whole if it is no longer than this.
  int64_t maxQuotientWeight;
  /// Without these, a power would take time exponential in its exponent.
  std::map<std::pair<const Atom *, int>, Polynomial> reaches = {};
};

Term widened(const Term &term, int64_t maxQuotientWeight = kMaxQuotientWeight) {
  Term total;
  if (term.most() <= 0)
    return total;
  for (const auto &[atoms, factor] : Widener{maxQuotientWeight}.above(term)) {
    Term product = 1;
    for (const AtomRef &atom : atoms)
      product = product * Term(atom);
    total = total + product * std::min(ceil(factor), Int(kPastEveryLimit));
  }
  return total;
}

} // namespace

Term shortened(const Term &term) {
  Term wide = widened(term);
  bool isSum = llvm::all_of(wide.parts, [](const Term::Part &part) {
    return part.atom->kind != Kind::Product && part.factor <= kSmallFactor;
  });
  return isSum && wide.constant <= kSmallSize && wide.weight() < term.weight() ? wide : term;
}

std::optional<Term> writable(Term bound) {
  // Long sums are cut short before products are made of them.
  if (bound.weight() > kMaxSumWeight)
    bound = shortened(bound);
  if (bound.weight() > kMaxWeight || !bound.hasSmallNumbers())
    bound = widened(bound);
  if (bound.weight() > kMaxWeight)
    bound = widened(bound, /*maxQuotientWeight=*/0);
  if (bound.weight() > kMaxWeight || !bound.hasSmallNumbers())
    return std::nullopt;
  return bound;
}

} // namespace iron::bounds
