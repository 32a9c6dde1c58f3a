#include "Interval.h"

namespace iron::bounds {
namespace {

constexpr int64_t kWidth = 32;
/// A longer one is a flat index, which is seldom below its divisor and would swell each bound.
constexpr int64_t kMaxDividendWeight = 40;
/// The bounds of a power whose base may be negative grow fourfold with each factor.
constexpr int64_t kMaxPowerWeight = 1 << 20;

Origin operator|(const Origin &a, const Origin &b) {
  return {a.isSize || b.isSize, a.isPlace || b.isPlace, a.varies || b.varies};
}

Interval scaled(const Interval &a, const Int &by, Origin origin) {
  return {(by >= 0 ? a.low : a.high) * by, (by >= 0 ? a.high : a.low) * by, origin};
}

/// `base` to the power of `count`, as a factor for each bit of that.
Term raised(Int base, const Term &count) {
  Term bits = lesser(greater(count, 0), kWidth - 1), result = 1;
  for (int64_t bit = 1; bit < kWidth; bit *= 2, base *= Int(base)) {
    base = std::min(base, Int(int64_t{1} << kWidth));
    result = result * (bits.divided(bit) % 2 * (base - 1) + 1);
  }
  return result;
}

} // namespace

Interval add(const Interval &a, const Interval &b) {
  return {a.low + b.low, a.high + b.high, a | b};
}

Interval subtract(const Interval &a, const Interval &b) {
  return {a.low - b.high, a.high - b.low, a | b};
}

Interval multiply(const Interval &a, const Interval &b) {
  if (std::optional<Int> factor = b.constant())
    return scaled(a, *factor, a | b);
  if (std::optional<Int> factor = a.constant())
    return scaled(b, *factor, a | b);
  if (a.isNatural() && b.isNatural())
    return {a.low * b.low, a.high * b.high, a | b};
  std::vector<Term> corners{a.low * b.low};
  Interval product = exactly(corners[0], a | b);
  for (const Term &corner : {a.low * b.high, a.high * b.low, a.high * b.high}) {
    if (llvm::is_contained(corners, corner))
      continue;
    corners.push_back(corner);
    product = {lesser(product.low, corner), greater(product.high, corner), product};
  }
  return product;
}

Interval divide(const Interval &a, const Interval &b, Rounding rounding) {
  if (!b.isNatural() && b.isExact()) { // Turn both signs round where the divisor is negative.
    Term sign = 1 - isBelow(b.low, 0) * 2, size = greater(greater(b.low, -b.low), 0);
    return divide(multiply(a, exactly(sign)), exactly(size, b), rounding);
  }
  if (!b.isNatural()) {
    Term reach = absolute(a).high;
    return {-reach, reach, a | b};
  }
  Term least = greater(b.low, 1), most = greater(b.high, 1);
  if (!a.isNatural())
    return {lesser(a.low.divided(least, rounding), a.low.divided(most, rounding)),
            greater(a.high.divided(least, rounding), a.high.divided(most, rounding)), a | b};
  // One axis of a grid often stands for two.
  std::optional<Term> count = (a.high + 1).cofactor(b.low);
  Term high = count && rounding == Rounding::Down ? *count - 1 : a.high.divided(least, rounding);
  return {a.low.divided(most, rounding), high, a | b};
}

Interval remainder(const Interval &a, const Interval &b) {
  if (a.isExact() && b.isExact() && b.isNatural())
    return exactly(a.low % greater(b.low, 1), a | b);
  Term high = greater(b.high - 1, 0);
  if (a.isNatural() && a.high.weight() <= kMaxDividendWeight)
    high = lesser(high, a.high);
  return {lesser(b.low + 1, 0), high, a | b};
}

Interval minimum(const Interval &a, const Interval &b) {
  return {lesser(a.low, b.low), lesser(a.high, b.high), a | b};
}

Interval maximum(const Interval &a, const Interval &b) {
  return {greater(a.low, b.low), greater(a.high, b.high), a | b};
}

Interval absolute(const Interval &a) {
  return maximum(maximum(a, multiply(a, exactly(-1))), exactly(0));
}

Interval atMost(const Interval &a, const Term &limit) {
  Term high = lesser(a.high, limit);
  return {a.isExact() ? high : a.low, high, a};
}

Interval atLeast(const Interval &a, const Term &limit) {
  Term low = greater(a.low, limit);
  return {low, a.isExact() ? low : a.high, a};
}

Interval choose(const Bounds &condition, const Interval &a, const Interval &b) {
  if (condition && condition->isExact())
    return {selected(condition->low, a.low, b.low), selected(condition->low, a.high, b.high),
            a | b};
  return {lesser(a.low, b.low), greater(a.high, b.high), a | b | Origin{.varies = true}};
}

Bounds power(const Interval &base, const Interval &exponent) {
  if (std::optional<Int> count = exponent.constant()) {
    Interval result = exactly(1);
    for (int64_t done = 0; done < *count && done < kWidth; ++done) {
      result = multiply(result, base);
      if (result.low.weight() + result.high.weight() > kMaxPowerWeight)
        return std::nullopt;
    }
    return result;
  }
  if (std::optional<Int> factor = base.constant(); factor && *factor >= 2)
    return Interval(exponent.isNatural() ? raised(*factor, exponent.low) : 0,
                    raised(*factor, exponent.high), base | exponent);
  if (exponent.high.most() > kWidth)
    return std::nullopt;
  Term size = absolute(base).high, reach = 1;
  for (int64_t done = 0; done < exponent.high.most(); ++done)
    reach = reach * size;
  reach = greater(reach, 1);
  return Interval(base.isNatural() ? 0 : -reach, reach, base | exponent);
}

Bounds shiftLeft(const Interval &a, const Interval &count) {
  Bounds factor = power(exactly(2), count);
  return factor ? multiply(a, *factor) : factor;
}

Interval shiftRight(const Interval &a, const Interval &count) {
  if (std::optional<Int> bits = count.constant(); bits && *bits >= 0 && *bits < kWidth)
    return divide(a, exactly(int64_t{1} << static_cast<int64_t>(*bits)));
  return {lesser(a.low, 0), greater(a.high, 0), a | count};
}

Bounds bitwiseAnd(const Interval &a, const Interval &b) {
  for (auto [value, mask] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    Int unit = -mask->constant().value_or(Int(0));
    if (unit > 0 && unit <= INT64_MAX && llvm::isPowerOf2_64(static_cast<int64_t>(unit)))
      return multiply(divide(*value, exactly(unit)), exactly(unit));
  }
  std::optional<Term> high;
  for (const Interval *mask : {&a, &b})
    // `N - 1` is negative only where an axis is empty.
    if (mask->isNatural() || (mask->isSize && mask->isExact() && mask->low.least() == -1))
      high = high ? lesser(*high, greater(mask->high, 0)) : greater(mask->high, 0);
  return high ? Interval(0, *high, a | b) : Bounds();
}

Bounds bitwiseOr(const Interval &a, const Interval &b) {
  if (a.isNatural() && b.isNatural())
    return Interval(0, a.high + b.high, a | b);
  if ((a.constant() == 1 || b.constant() == 1) && !(a | b).isSize) // A hash's odd factor.
    return std::nullopt;
  return Interval(lesser(a.low, b.low), greater(a.high, 0) + greater(b.high, 0), a | b);
}

Bounds bitwiseXor(const Interval &a, const Interval &b) {
  if (b.constant() == -1)
    return subtract(b, a);
  return a.isNatural() && b.isNatural() ? bitwiseOr(a, b) : std::nullopt;
}

Interval counter(const Interval &start, const Interval &stop, const Bounds &step) {
  Origin origin{.isPlace = (start | stop).isSize || (start | stop).isPlace, .varies = true};
  Int by = step ? step->constant().value_or(Int(0)) : Int(0);
  if (by == 0)
    return {lesser(start.low, stop.low + 1), greater(start.high, stop.high - 1), origin};
  if (by < 0)
    return {stop.low + 1, start.high, origin};
  Term last = stop.high - 1;
  if (start.isExact())
    last = start.low + (last - start.low).divided(by) * by;
  return {start.low, last, origin};
}

} // namespace iron::bounds
