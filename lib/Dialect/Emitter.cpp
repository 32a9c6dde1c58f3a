#include "iron/Dialect/Emitter.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using IntegerTest = arith::CmpIPredicate;
using FloatTest = arith::CmpFPredicate;

namespace iron {

namespace {

bool isFloat(Type type) { return isa<FloatType>(getElementTypeOrSelf(type)); }

Type withElement(Type type, Type element) {
  auto tile = dyn_cast<RankedTensorType>(type);
  return tile ? tile.clone(element) : element;
}

} // namespace

Num Num::like(Operand operand) const {
  Value other = operand.value;
  if (!other)
    other = emitter->constant(getElementTypeOrSelf(type()), operand.literal);
  if (isa<RankedTensorType>(type()) && !isa<RankedTensorType>(other.getType()))
    other = emitter->create<SplatOp>(withElement(type(), other.getType()), other);
  return {*emitter, other};
}

template <typename IntegerOp, typename FloatOp>
Num Num::binary(Operand rhs) const {
  Value other = like(rhs);
  if (isFloat(type()))
    return {*emitter, emitter->create<FloatOp>(value, other)};
  // MLIR folds x * 0 and the like only with the constant on the right.
  if (IntegerOp::template hasTrait<OpTrait::IsCommutative>() && matchPattern(value, m_Constant()))
    return emitter->make<IntegerOp>(other, value);
  return emitter->make<IntegerOp>(value, other);
}

Num Num::compare(IntegerTest integers, FloatTest floats, Operand rhs) const {
  Value other = like(rhs);
  if (isFloat(type()))
    return emitter->make<arith::CmpFOp>(floats, value, other);
  return emitter->make<arith::CmpIOp>(integers, value, other);
}

Num Num::operator+(Operand rhs) const { return binary<arith::AddIOp, arith::AddFOp>(rhs); }
Num Num::operator-(Operand rhs) const { return binary<arith::SubIOp, arith::SubFOp>(rhs); }
Num Num::operator*(Operand rhs) const { return binary<arith::MulIOp, arith::MulFOp>(rhs); }
Num Num::operator/(Operand rhs) const { return binary<arith::DivUIOp, arith::DivFOp>(rhs); }
Num Num::operator%(Operand rhs) const { return binary<arith::RemUIOp>(rhs); }
Num Num::operator&(Operand rhs) const { return binary<arith::AndIOp>(rhs); }
Num Num::operator|(Operand rhs) const { return binary<arith::OrIOp>(rhs); }
Num Num::operator^(Operand rhs) const { return binary<arith::XOrIOp>(rhs); }
Num Num::operator<<(Operand rhs) const { return binary<arith::ShLIOp>(rhs); }
Num Num::operator>>(Operand rhs) const { return binary<arith::ShRUIOp>(rhs); }
Num Num::shiftRightSigned(Operand rhs) const { return binary<arith::ShRSIOp>(rhs); }

Num Num::operator<(Operand rhs) const { return compare(IntegerTest::slt, FloatTest::OLT, rhs); }
Num Num::operator<=(Operand rhs) const { return compare(IntegerTest::sle, FloatTest::OLE, rhs); }
Num Num::operator>(Operand rhs) const { return compare(IntegerTest::sgt, FloatTest::OGT, rhs); }
Num Num::operator>=(Operand rhs) const { return compare(IntegerTest::sge, FloatTest::OGE, rhs); }
Num Num::equals(Operand rhs) const { return compare(IntegerTest::eq, FloatTest::OEQ, rhs); }
Num Num::differs(Operand rhs) const { return compare(IntegerTest::ne, FloatTest::UNE, rhs); }
Num Num::below(Operand rhs) const { return compare(IntegerTest::ult, FloatTest::OLT, rhs); }

Num Num::operator-() const {
  return isFloat(type()) ? emitter->make<arith::NegFOp>(value) : like(0) - value;
}

Num Num::where(Value condition, Operand otherwise) const {
  return emitter->make<arith::SelectOp>(condition, value, like(otherwise));
}

Num Num::unless(Value condition, Operand replacement) const {
  return like(replacement).where(condition, value);
}

Num Num::as(Type other) const {
  return other == type() ? *this : emitter->make<arith::BitcastOp>(other, value);
}

Num Num::resized(Type element) const {
  unsigned from = getElementTypeOrSelf(type()).getIntOrFloatBitWidth();
  unsigned to = element.getIntOrFloatBitWidth();
  auto integers = [&](unsigned bits) { return withElement(type(), emitter->getIntegerType(bits)); };
  if (from == to)
    return as(withElement(type(), element));
  Value bits = as(integers(from));
  return (to > from ? emitter->make<arith::ExtUIOp>(integers(to), bits)
                    : emitter->make<arith::TruncIOp>(integers(to), bits))
      .as(withElement(type(), element));
}

Num Num::combine(Combine kind, Operand rhs) const {
  switch (kind) {
  case Combine::Add:
    return *this + rhs;
  case Combine::Mul:
    return *this * rhs;
  case Combine::Min:
    return binary<arith::MinSIOp, arith::MinimumFOp>(rhs);
  case Combine::Max:
    return binary<arith::MaxSIOp, arith::MaximumFOp>(rhs);
  case Combine::NanMax:
    return binary<arith::MaxNumFOp>(rhs);
  case Combine::UMin:
    return binary<arith::MinUIOp>(rhs);
  case Combine::UMax:
    return binary<arith::MaxUIOp>(rhs);
  case Combine::And:
    return *this & rhs;
  case Combine::Or:
    return *this | rhs;
  case Combine::Xor:
    return *this ^ rhs;
  case Combine::Exchange:
    return like(rhs);
  }
  llvm_unreachable("every kind is handled");
}

Num Num::combineAlike(Combine kind, Operand rhs) const {
  // A driver could otherwise fuse each lane's own product into the sum.
  Num result = combine(kind, rhs);
  if (auto sum = result.value.getDefiningOp<arith::AddFOp>())
    sum->setAttr(kExactAttr, emitter->getUnitAttr());
  return result;
}

Num Emitter::identity(Combine kind, Type type) {
  if (kind == Combine::Min || kind == Combine::Max) {
    bool lowest = kind == Combine::Max;
    if (isFloat(type))
      return constant(type, lowest ? -HUGE_VAL : HUGE_VAL);
    APInt largest = APInt::getSignedMaxValue(type.getIntOrFloatBitWidth());
    return {*this, create<arith::ConstantOp>(getIntegerAttr(type, lowest ? ~largest : largest))};
  }
  if (kind == Combine::NanMax)
    return constant(type, NAN);
  if (kind == Combine::UMin || kind == Combine::And)
    return constant(type, -1);
  return constant(type, kind == Combine::Mul ? 1 : 0);
}

Num Emitter::constant(Type type, double value) {
  if (isa<FloatType>(type))
    return {*this, create<arith::ConstantOp>(getFloatAttr(type, value))};
  APInt bits(64, static_cast<int64_t>(value), /*isSigned=*/true);
  return {*this, create<arith::ConstantOp>(
                     getIntegerAttr(type, bits.trunc(type.getIntOrFloatBitWidth())))};
}

Num Emitter::i32(int64_t value) { return constant(getI32Type(), static_cast<double>(value)); }

void Emitter::repeat(int64_t count, function_ref<void(Num)> body, bool unroll) {
  if (count == 1)
    return body(i32(0));
  repeat(i32(count), body, unroll);
}

void Emitter::repeat(Value count, function_ref<void(Num)> body, bool unroll) {
  Value first = i32(0), step = i32(1);
  auto loop = create<scf::ForOp>(first, count, step);
  loop->setAttr(kUnrollAttr, unroll ? Attribute(getUnitAttr()) : getBoolAttr(false));
  InsertionGuard guard(*this);
  setInsertionPoint(loop.getBody()->getTerminator());
  body({*this, loop.getInductionVar()});
}

Num Emitter::carry(int64_t count, Value initial, function_ref<Value(Num, Num)> body, bool unroll) {
  if (count <= 1)
    return {*this, count == 0 ? initial : body(i32(0), {*this, initial})};
  Value first = i32(0), end = i32(count), step = i32(1);
  auto loop = create<scf::ForOp>(first, end, step, initial);
  if (unroll)
    loop->setAttr(kUnrollAttr, getUnitAttr());
  InsertionGuard guard(*this);
  setInsertionPointToEnd(loop.getBody());
  create<scf::YieldOp>(body({*this, loop.getInductionVar()}, {*this, loop.getRegionIterArg(0)}));
  return {*this, loop.getResult(0)};
}

void Emitter::branch(Value condition, function_ref<void()> then, function_ref<void()> otherwise) {
  if (matchPattern(condition, m_One()))
    return then();
  if (matchPattern(condition, m_Zero()))
    return otherwise ? otherwise() : void();
  auto choice = create<scf::IfOp>(condition, /*withElseRegion=*/static_cast<bool>(otherwise));
  InsertionGuard guard(*this);
  setInsertionPoint(choice.thenYield());
  then();
  if (otherwise) {
    setInsertionPoint(choice.elseYield());
    otherwise();
  }
}

Value Emitter::guarded(Value condition, function_ref<Value()> then, Value otherwise) {
  if (matchPattern(condition, m_One()))
    return then();
  auto choice = create<scf::IfOp>(otherwise.getType(), condition, /*withElseRegion=*/true);
  InsertionGuard guard(*this);
  setInsertionPointToEnd(choice.thenBlock());
  create<scf::YieldOp>(then());
  setInsertionPointToEnd(choice.elseBlock());
  create<scf::YieldOp>(otherwise);
  return choice.getResult(0);
}

Value Emitter::pack(ArrayRef<Value> elements) {
  if (elements.size() == 1)
    return elements.front();
  auto width = static_cast<int64_t>(elements.size());
  auto first = elements.front().getDefiningOp<vector::ExtractOp>();
  auto isInPlace = [&](auto element) {
    auto extract = element.value().template getDefiningOp<vector::ExtractOp>();
    return extract && extract.getVector() == first.getVector() &&
           std::cmp_equal(extract.getStaticPosition()[0], element.index());
  };
  if (first && first.getSourceVectorType().getNumElements() == width &&
      llvm::all_of(llvm::enumerate(elements), isInPlace))
    return first.getVector();
  return create<vector::FromElementsOp>(vectorOf(elements.front().getType(), width), elements);
}

SmallVector<Value> Emitter::unpack(Value value) {
  auto type = dyn_cast<VectorType>(value.getType());
  if (!type)
    return {value};
  if (auto packed = value.getDefiningOp<vector::FromElementsOp>())
    return packed.getElements();
  SmallVector<Value> elements;
  for (int64_t position = 0; position < type.getNumElements(); ++position)
    elements.push_back(create<vector::ExtractOp>(value, position));
  return elements;
}

Type vectorOf(Type element, int64_t width) {
  return width == 1 ? element : VectorType::get({width}, element);
}

Value cloneWith(OpBuilder &builder, Operation *op, ValueRange operands, Type resultType) {
  Operation *copy = builder.clone(*op);
  copy->setOperands(operands);
  copy->getResult(0).setType(resultType);
  return copy->getResult(0);
}

} // namespace iron
