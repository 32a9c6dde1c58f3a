// Unpacking codes is the bulk of a quantised kernel. Where two come from the halves of one word by
// the same shifts and masks, those are done once, on the word. A small integer then becomes a float
// by being placed in the mantissa of 1024, which is quicker than any device's conversion.

#include "Pairs.h"

#include "mlir/IR/Matchers.h"

#include <bit>

using namespace mlir;

namespace iron {
namespace {

constexpr uint32_t kHalfBits = 16, kLowHalf = 0xffff, kBothHalves = 0x10001;
/// The f16 whose last place is 1, and its bits.
constexpr uint32_t kBase = 1024, kBaseBits = 0x6400;
constexpr int kMaxDepth = 8;

std::optional<uint32_t> literalOf(Value value) {
  APInt literal;
  return matchPattern(value, m_ConstantInt(&literal))
             ? std::optional<uint32_t>(literal.getZExtValue())
             : std::nullopt;
}

/// The bits of an i32 that can be set.
uint32_t possibleBits(Value value, int depthLeft = kMaxDepth) {
  Operation *op = value.getDefiningOp();
  if (std::optional<uint32_t> literal = literalOf(value))
    return *literal;
  if (depthLeft == 0 || !op || op->getNumOperands() != 2)
    return UINT32_MAX;
  auto of = [&](unsigned side) { return possibleBits(op->getOperand(side), depthLeft - 1); };
  std::optional<uint32_t> count = literalOf(op->getOperand(1));
  if (isa<arith::AndIOp>(op))
    return of(0) & of(1);
  if (isa<arith::OrIOp, arith::XOrIOp>(op))
    return of(0) | of(1);
  if (isa<arith::AddIOp>(op))
    return std::min<uint64_t>(std::bit_ceil(uint64_t{of(0)} + of(1) + 1) - 1, UINT32_MAX);
  if (isa<arith::ShLIOp, arith::ShRUIOp>(op) && count && *count < 32)
    return isa<arith::ShLIOp>(op) ? of(0) << *count : of(0) >> *count;
  return UINT32_MAX;
}

/// The value that `value` was shifted down from, and by how much.
std::pair<Value, uint32_t> unshifted(Value value) {
  auto shift = value.getDefiningOp<arith::ShRUIOp>();
  std::optional<uint32_t> count = shift ? literalOf(shift.getRhs()) : std::nullopt;
  return count ? std::pair(shift.getLhs(), *count) : std::pair(value, 0U);
}

/// The same bits of both halves of a word, moved down by `shift`, or up if that is negative.
struct Field {
  Value word;
  int64_t shift;
  /// Where they are afterwards, in each half.
  uint32_t mask;
};
using Fields = SmallVector<Field, 2>;

/// The fields that make `low` from the low halves of some words, and `high` from their high ones.
/// Empty if they are made in any other way.
Fields fieldsOf(Value low, Value high, int depthLeft = kMaxDepth) {
  Operation *a = low.getDefiningOp(), *b = high.getDefiningOp();
  if (depthLeft == 0 || !a || !b || a->getName() != b->getName() || a->getNumOperands() != 2)
    return {};
  auto side = [&](unsigned i) {
    return fieldsOf(a->getOperand(i), b->getOperand(i), depthLeft - 1);
  };
  if (isa<arith::OrIOp>(a)) {
    Fields first = side(0), second = side(1);
    return first.empty() || second.empty() ? Fields() : (first.append(second), first);
  }
  std::optional<uint32_t> literal = literalOf(a->getOperand(1));
  if (!isa<arith::AndIOp, arith::ShLIOp>(a) || !literal || literal != literalOf(b->getOperand(1)))
    return {};
  if (auto [word, count] = unshifted(a->getOperand(0));
      isa<arith::AndIOp>(a) && unshifted(b->getOperand(0)) == std::pair(word, count + kHalfBits) &&
      *literal <= kLowHalf >> count)
    return {{word, count, *literal}};
  Fields fields = side(0);
  for (Field &field : fields) {
    if (isa<arith::AndIOp>(a))
      field.mask &= *literal;
    else if (*literal < kHalfBits && field.mask << *literal <= kLowHalf)
      field = {field.word, field.shift - *literal, field.mask << *literal};
    else
      return {};
  }
  return fields;
}

/// `fields`, raised by `lift` bits and laid over `joined`. Each takes one three-way logic step.
Num join(ArrayRef<Field> fields, int64_t lift, Num joined) {
  Emitter &emit = joined.builder();
  for (const Field &field : fields) {
    int64_t shift = field.shift - lift;
    Num moved = shift >= 0 ? emit(field.word) >> shift : emit(field.word) << -shift;
    joined = (moved & ((field.mask << lift) * kBothHalves)) | joined;
  }
  return joined;
}

/// `low | high << 16`, for two i32 that fit 16 bits.
Num wordOf(Emitter &emit, Value low, Value high, int depthLeft = kMaxDepth) {
  if (Fields fields = fieldsOf(low, high); !fields.empty())
    return join(fields, 0, emit.i32(0));
  Operation *a = low.getDefiningOp(), *b = high.getDefiningOp();
  auto fits = [](Operation *op) {
    return llvm::all_of(op->getOperands(), [](Value v) { return possibleBits(v) <= kLowHalf; });
  };
  if (depthLeft > 0 && a && b && a->getName() == b->getName() && a->getNumOperands() == 2) {
    auto side = [&](unsigned i) {
      return wordOf(emit, a->getOperand(i), b->getOperand(i), depthLeft - 1);
    };
    std::optional<uint32_t> literal = literalOf(a->getOperand(1));
    bool isShared = literal && literal == literalOf(b->getOperand(1));
    if (isa<arith::ShLIOp>(a) && isShared && fits(a) && fits(b))
      return side(0) << *literal;
    if (isa<arith::AndIOp, arith::OrIOp, arith::XOrIOp, arith::AddIOp>(a) && fits(a) && fits(b))
      return emit(cloneWith(emit, a, std::array<Value, 2>{side(0), side(1)}, low.getType()));
  }
  return emit(low) | (emit(high) << kHalfBits);
}

Value asHalves(Emitter &emit, Value word) {
  Value single = emit.create<vector::FromElementsOp>(VectorType::get({1}, word.getType()), word);
  return emit.create<vector::BitCastOp>(VectorType::get({2}, emit.getF16Type()), single);
}

/// The i32 of at most 16 bits that a half was viewed from, or null.
Value bitsBehind(Value half) {
  auto view = half.getDefiningOp<arith::BitcastOp>();
  auto cut = view ? view.getIn().getDefiningOp<arith::TruncIOp>() : nullptr;
  return cut && cut.getIn().getType().isInteger(32) && possibleBits(cut.getIn()) <= kLowHalf
             ? cut.getIn()
             : nullptr;
}

Value pairOf(Emitter &emit, Value low, Value high) {
  Value lowBits = bitsBehind(low), highBits = bitsBehind(high);
  return lowBits && highBits ? asHalves(emit, wordOf(emit, lowBits, highBits))
                             : emit.pack({low, high});
}

Elements exactly(Emitter &emit, Value pair) {
  pair.getDefiningOp()->setAttr(kExactAttr, emit.getUnitAttr());
  return emit.unpack(pair);
}

/// An integer as a code below 1024, less a constant.
std::optional<std::pair<Value, uint32_t>> asCode(Value integer, bool isSigned) {
  uint32_t zero = 0;
  if (auto difference = integer.getDefiningOp<arith::SubIOp>(); difference && isSigned) {
    zero = literalOf(difference.getRhs()).value_or(kBase);
    integer = difference.getLhs();
  }
  if (!integer.getType().isInteger(32) || zero >= kBase || possibleBits(integer) >= kBase)
    return std::nullopt;
  return std::pair(integer, zero);
}

/// Each half of `raised`, less `base`. Neither is denormal, so any device can do it in f32.
Elements subtractInSingles(Num raised, uint32_t base, Type element) {
  Emitter &emit = raised.builder();
  return llvm::map_to_vector(llvm::seq<int64_t>(2), [&](int64_t position) -> Value {
    Num whole = emit.make<UnpackHalfOp>(raised, position) - base;
    if (element.isF32())
      return whole;
    auto half = emit.create<arith::TruncFOp>(element, whole);
    half->setAttr(kLosslessAttr, emit.getUnitAttr());
    return half;
  });
}

Elements convertCodes(Emitter &emit, Operation *op, Value low, Value high, TargetAttr target) {
  Type element = getElementTypeOrSelf(op->getResult(0));
  auto first = asCode(low, isa<arith::SIToFPOp>(op)),
       second = asCode(high, isa<arith::SIToFPOp>(op));
  if (!first || !second || first->second != second->second || element.isBF16())
    return {};
  // A code may lie higher in the mantissa, under a smaller exponent. Then few need a shift.
  Fields fields = fieldsOf(first->first, second->first);
  int64_t lift = fields.empty() ? 0 : fields.front().shift & 7;
  if ((possibleBits(first->first) | first->second) << lift >= kBase)
    lift = 0;
  uint32_t baseBits = kBaseBits - lift * kBase;
  // NVIDIA's driver does a mask and an OR in one step only if it has this in a thread's register.
  Num zero = emit.make<ThreadIdOp>() * emit.make<ArgumentOp>(emit.getI32Type(), "0");
  Num exponents = zero + int64_t{baseBits} * kBothHalves;
  Num word = fields.empty() ? wordOf(emit, first->first, second->first) | exponents
                            : join(fields, lift, exponents);
  if (!hasExactHalves(target))
    return subtractInSingles(word, (kBase >> lift) + first->second, element);
  Value raised = asHalves(emit, word);
  Value base = asHalves(emit, emit.i32(int64_t{baseBits + (first->second << lift)} * kBothHalves));
  Elements results = exactly(emit, emit.create<arith::SubFOp>(raised, base));
  for (Value &result : results)
    result = element.isF16() ? result : emit.make<arith::ExtFOp>(element, result);
  return results;
}

} // namespace

Elements applyToPair(Emitter &emit, Operation *op, ArrayRef<Value> low, ArrayRef<Value> high,
                     TargetAttr target) {
  if (isa<arith::SIToFPOp, arith::UIToFPOp>(op))
    return convertCodes(emit, op, low.front(), high.front(), target);
  if (!isa<arith::AddFOp, arith::SubFOp, arith::MulFOp>(op) || !low.front().getType().isF16() ||
      !hasExactHalves(target))
    return {};
  std::array operands{pairOf(emit, low[0], high[0]), pairOf(emit, low[1], high[1])};
  return exactly(emit, cloneWith(emit, op, operands, operands[0].getType()));
}

} // namespace iron
