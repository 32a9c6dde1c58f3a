#include "Relations.h"

#include "mlir/IR/Matchers.h"

#include <set>

using namespace mlir;

namespace iron::bounds {
namespace {

using Product = Relations::Product;
using Polynomial = Relations::Polynomial;

constexpr size_t kMaxProducts = 8;
constexpr int kMaxDepth = 3;

Polynomial single(Product values, const Int &factor) {
  return factor == 0 ? Polynomial() : Polynomial{{std::move(values), factor}};
}

Int factorIn(const Polynomial &polynomial, const Product &values) {
  auto found = polynomial.find(values);
  return found == polynomial.end() ? Int(0) : found->second;
}

/// `a + b * times`.
Polynomial sum(Polynomial a, const Polynomial &b, int64_t times = 1) {
  for (const auto &[values, factor] : b)
    if ((a[values] += factor * times) == 0)
      a.erase(values);
  return a;
}

Polynomial product(const Polynomial &a, const Polynomial &b) {
  Polynomial total;
  for (const auto &[first, factor] : a)
    for (const auto &[second, other] : b) {
      Product values;
      std::ranges::merge(first, second, std::back_inserter(values));
      total = sum(std::move(total), single(std::move(values), factor * other));
    }
  return total;
}

/// Squaring again and again would double the length of products, or of factors, each time.
bool mayMultiply(const Polynomial &polynomial) {
  return llvm::all_of(polynomial, [](auto &item) {
    return item.first.size() < kMaxProducts && abs(item.second) <= INT64_MAX;
  });
}

/// 2 to the power of `count`, if that is a constant that a shift can take.
std::optional<Polynomial> powerOfTwo(const Polynomial &count) {
  Int bits = factorIn(count, {});
  if (count.size() != 1 || bits <= 0 || bits >= 32)
    return std::nullopt;
  return single({}, Int(int64_t{1} << static_cast<int64_t>(bits)));
}

} // namespace

Relations::Relations(KernelOp kernel, const KnownIntervals &known, const Notes &notes)
    : known(known) {
  read(*kernel.getBody(), notes);
}

Bounds Relations::difference(Value a, Value b) const {
  return afterCancelling(of(a), sum({}, of(b), -1), kMaxDepth);
}

Bounds Relations::increase(Value before, Value after) const {
  return boundsOf(sum(of(after), of(before), -1));
}

Bounds Relations::growth(Value before, Value after) const {
  Polynomial rest;
  for (const auto &[all, factor] : of(after)) {
    Product others = all;
    if (std::erase(others, numbers.at(before)) != 1)
      return std::nullopt;
    rest[others] = factor;
  }
  return boundsOf(rest);
}

void Relations::read(Block &block, const Notes &notes) {
  number(block.getArguments());
  for (Operation &op : block) {
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        read(inner, notes);
    number(op.getResults());
    if (auto loop = dyn_cast<scf::ForOp>(op))
      ends[loop.getInductionVar()] = loop;
    if (op.getNumResults() != 1 || !getElementTypeOrSelf(op.getResult(0)).isInteger(32) ||
        notes.byValue.contains(op.getResult(0)))
      continue;
    if (std::optional<Polynomial> spelt = spellOut(&op); spelt && spelt->size() <= kMaxProducts)
      polynomials[op.getResult(0)] = std::move(*spelt);
  }
}

void Relations::number(ValueRange defined) {
  for (Value value : defined) {
    numbers[value] = values.size();
    values.push_back(value);
  }
}

std::optional<Polynomial> Relations::spellOut(Operation *op) {
  auto operand = [&](unsigned index) { return of(op->getOperand(index)); };
  Value result = op->getResult(0);
  if (APInt literal; matchPattern(result, m_ConstantInt(&literal)))
    return single({}, Int(literal.getSExtValue()));
  if (isa<SplatOp>(op))
    return operand(0);
  if (isa<arith::AddIOp, arith::SubIOp>(op))
    return sum(operand(0), operand(1), isa<arith::AddIOp>(op) ? 1 : -1);
  if (isa<arith::MinSIOp, arith::MaxSIOp>(op))
    ends[result] = op;
  if (!isa<arith::MulIOp, arith::ShLIOp, arith::FloorDivSIOp, arith::ShRSIOp>(op))
    return std::nullopt;
  std::optional<Polynomial> by =
      isa<arith::ShLIOp, arith::ShRSIOp>(op) ? powerOfTwo(operand(1)) : operand(1);
  if (by && isa<arith::FloorDivSIOp, arith::ShRSIOp>(op))
    quotients[result] = {op->getOperand(0), *by};
  else if (by && mayMultiply(operand(0)) && mayMultiply(*by))
    return product(operand(0), *by);
  return std::nullopt;
}

Polynomial Relations::of(Value value) const {
  auto found = polynomials.find(value);
  return found == polynomials.end() ? single({numbers.at(value)}, Int(1)) : found->second;
}

Bounds Relations::afterCancelling(const Polynomial &a, const Polynomial &b, int depth) const {
  Polynomial total = sum(a, b);
  if (Bounds found = rewritten(total, depth))
    return found;
  bool cancels = llvm::any_of(a, [&](auto &item) {
    return !item.first.empty() && item.second * factorIn(b, item.first) < 0;
  });
  return cancels ? boundsOf(total) : std::nullopt;
}

Bounds Relations::rewritten(const Polynomial &total, int depth) const {
  if (depth == 0)
    return std::nullopt;
  std::set<unsigned> read;
  for (const Product &each : llvm::make_first_range(total))
    read.insert(each.begin(), each.end());
  for (unsigned value : llvm::reverse(read)) {
    if (quotients.contains(values[value])) {
      if (Bounds found = withRemainder(total, value, depth - 1))
        return found;
    } else if (Int sign = factorIn(total, {value}); abs(sign) == 1) {
      if (Bounds found = betweenEnds(product(total, single({}, sign)), value, depth - 1))
        return multiply(*found, exactly(sign));
    }
  }
  return std::nullopt;
}

Bounds Relations::withRemainder(const Polynomial &total, unsigned quotient, int depth) const {
  const auto &[dividend, divisor] = quotients.at(values[quotient]);
  Polynomial left = sum(of(dividend), product(single({quotient}, Int(-1)), divisor));
  for (const auto &[each, factor] : left)
    if (!each.empty() && factorIn(total, each) != factor)
      return std::nullopt;
  Polynomial rest = sum(total, left, -1);
  Bounds whole = known.of(dividend), by = boundsOf(divisor), added = rewritten(rest, depth);
  if (!added)
    added = boundsOf(rest);
  return whole && by && added ? add(remainder(*whole, *by), *added) : Bounds();
}

Bounds Relations::betweenEnds(const Polynomial &total, unsigned value, int depth) const {
  Operation *op = ends.lookup(values[value]);
  if (!op)
    return std::nullopt;
  Polynomial rest = sum(total, single({value}, Int(-1)));
  Polynomial first = of(op->getOperand(0)), second = of(op->getOperand(1));
  Bounds a = afterCancelling(first, rest, depth), b = afterCancelling(second, rest, depth);
  if (a && !b)
    b = boundsOf(sum(second, rest));
  else if (b && !a)
    a = boundsOf(sum(first, rest));
  if (!a || !b)
    return std::nullopt;
  if (isa<scf::ForOp>(op))
    return Interval(a->low, b->high - 1, {a->isSize, a->isPlace, /*varies=*/true});
  return isa<arith::MinSIOp>(op) ? minimum(*a, *b) : maximum(*a, *b);
}

Bounds Relations::boundsOf(const Polynomial &polynomial) const {
  Interval total = exactly(0);
  for (const auto &[each, factor] : polynomial) {
    Interval part = exactly(factor);
    for (unsigned value : each) {
      if (!known.contains(values[value]))
        return std::nullopt;
      part = multiply(part, known.at(values[value]));
    }
    total = add(total, part);
  }
  return total;
}

} // namespace iron::bounds
