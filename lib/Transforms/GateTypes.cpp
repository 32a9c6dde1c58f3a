// Afterwards a small scalar is an i32 whose upper bits are zero, a vector is a list of words, and
// an array holds words. Vectors remain only at accesses to arrays.

#include "SmallFloats.h"
#include "iron/Analysis/Layouts.h"
#include "iron/Transforms/Passes.h"
#include "iron/Transforms/Rebuilder.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_GATETYPESPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

bool isSmall(Type type) { return isScalar(type) && bytesOf(type) < kWordBytes; }

int64_t bitsOf(Type type) { return bytesOf(type) * 8; }

int64_t maskOf(Type type) { return (int64_t{1} << bitsOf(type)) - 1; }

int64_t widthOf(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.getNumElements() : 1;
}

Type accessedType(Operation *op) {
  return isa<WriteOp>(op) ? op->getOperand(0).getType() : op->getResult(0).getType();
}

/// A private array that is ever accessed in less than a word gives each element a word.
bool isUnpacked(Value array) {
  auto type = cast<ArrayType>(array.getType());
  return type.getSpace() == Space::Private && isSmall(type.getElementType()) &&
         llvm::any_of(array.getUsers(),
                      [](Operation *user) { return bytesOf(accessedType(user)) < kWordBytes; });
}

/// Whether a private array is only ever accessed in one vector of several words.
bool holdsVectors(Value array) {
  Type element = cast<ArrayType>(array.getType()).getElementType();
  if (!isScalar(element) || element.isInteger(1))
    return false;
  auto accessed = llvm::map_range(array.getUsers(), accessedType);
  return llvm::all_equal(accessed) &&
         bytesOf(*accessed.begin()) > std::max(kWordBytes, bytesOf(element));
}

class TypeGate : public Rebuilder {
public:
  explicit TypeGate(KernelOp kernel) : Rebuilder(kernel), target(kernel.getTargetAttr()) {}

private:
  using Words = SmallVector<Value>;

  SmallVector<Type> convert(Type type) override {
    if (auto vector = dyn_cast<VectorType>(type)) {
      Type part = convert(vector.getElementType()).front();
      return SmallVector<Type>(llvm::divideCeil(bytesOf(vector), bytesOf(part)), part);
    }
    return {isSmall(type) ? emit.getI32Type() : type};
  }

  LogicalResult rebuild(Operation *op) override {
    if (auto write = dyn_cast<WriteOp>(op)) {
      rebuildWrite(write);
      return success();
    }
    if (isa<arith::AddFOp, arith::SubFOp, arith::MulFOp>(op) && hasExactHalves(target) &&
        op->getResult(0).getType() == VectorType::get({2}, emit.getF16Type())) {
      rebuildOnPairs(op);
      return success();
    }
    if (isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
        llvm::any_of(op->getResultTypes(), llvm::IsaPred<VectorType>))
      return op->emitError("a vector can only be read, written, built and taken apart");
    Words words =
        TypeSwitch<Operation *, Words>(op)
            .Case<AllocOp, BufferOp, ReadOp, PackedDotOp, LookupOp, ShuffleOp, FragmentSplatOp,
                  arith::ConstantOp, arith::ExtFOp, arith::TruncFOp, arith::ExtSIOp, arith::ExtUIOp,
                  arith::TruncIOp, arith::BitcastOp, vector::ExtractOp, vector::FromElementsOp,
                  vector::BitCastOp>([&](auto known) { return lower(known); })
            .Default([](Operation *) { return Words(); });
    if (words.empty())
      return copy(op);
    map(op->getResult(0), words);
    return success();
  }

  void rebuildOnPairs(Operation *op) {
    Type pair = op->getResult(0).getType(), word = VectorType::get({1}, wordType());
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) -> Value {
      return emit.create<vector::BitCastOp>(
          pair, emit.create<vector::FromElementsOp>(word, Value(lookUp(operand))));
    });
    Value result = emit.create<vector::BitCastOp>(word, cloneWith(emit, op, operands, pair));
    map(op->getResult(0), emit.create<vector::ExtractOp>(result, 0).getResult());
  }

  // Each `lower` gives the words of the op's result, or none if the op can stay as it is.

  Words lower(arith::ConstantOp op) {
    if (!isSmall(op.getType()))
      return {};
    auto real = dyn_cast<FloatAttr>(op.getValue());
    APInt bits =
        real ? real.getValue().bitcastToAPInt() : cast<IntegerAttr>(op.getValue()).getValue();
    return {emit.i32(static_cast<int64_t>(bits.getZExtValue()))};
  }

  Words lower(arith::ExtFOp op) {
    if (APFloat literal(0.0); matchPattern(op.getIn(), m_ConstantFloat(&literal)))
      return {emit.constant(op.getType(), literal.convertToDouble())};
    Value bits = lookUp(op.getIn());
    if (op.getIn().getType().isBF16())
      return {decodeBFloat(emit(bits))};
    // Without exact halves, the way through an f16's bits is the long one.
    if (auto rounding = op.getIn().getDefiningOp<arith::TruncFOp>();
        rounding && !hasExactHalves(target)) {
      Num wide = lookUp(rounding.getIn());
      return {rounding->hasAttr(kLosslessAttr) ? wide : roundToHalf(wide)};
    }
    auto [word, bit] = origins.lookup_or(bits, std::pair(bits, 0));
    return {bit % 16 == 0 ? decodeHalf(emit(word), bit / 16, target)
                          : decodeHalf(emit(bits), 0, target)};
  }

  Words lower(arith::TruncFOp op) {
    Value bits = encodeSmallFloat(lookUp(op.getIn()), op.getType(), target);
    if (op.getType().isF16() && hasExactHalves(target))
      roundedFrom[bits] = lookUp(op.getIn());
    return {bits};
  }

  Words lower(arith::ExtUIOp op) {
    Num in = lookUp(op.getIn());
    if (in.type().isInteger(1))
      in = emit.i32(1).where(in, 0);
    return {op.getType().isInteger(64) ? in.resized(op.getType()) : in};
  }

  Words lower(arith::ExtSIOp op) {
    Num in = lookUp(op.getIn());
    int64_t spare = 32 - bitsOf(op.getIn().getType());
    Num word =
        in.type().isInteger(1) ? emit.i32(-1).where(in, 0) : (in << spare).shiftRightSigned(spare);
    return {op.getType().isInteger(64) ? emit.make<arith::ExtSIOp>(op.getType(), word)
                                       : word & maskOf(op.getType())};
  }

  Words lower(arith::TruncIOp op) {
    Num in = lookUp(op.getIn()).resized(wordType());
    if (op.getType().isInteger(1))
      return {(in & 1).differs(0)};
    Value part = in & maskOf(op.getType());
    origins[part] = {in, 0};
    if (auto shift = Value(in).getDefiningOp<arith::ShRUIOp>())
      if (std::optional<int64_t> bits = getConstantIntValue(shift.getRhs()))
        origins[part] = {shift.getLhs(), *bits};
    return {part};
  }

  Words lower(FragmentSplatOp op) {
    if (!op.getValue().getType().isF16())
      return {};
    Value word = emit.create<vector::FromElementsOp>(VectorType::get({1}, wordType()),
                                                     Value(lookUp(op.getValue())));
    Value pair = emit.create<vector::BitCastOp>(VectorType::get({2}, emit.getF16Type()), word);
    Value half = emit.create<vector::ExtractOp>(pair, 0);
    return {emit.create<FragmentSplatOp>(op.getType(), half)};
  }

  Words lower(ShuffleOp op) {
    Words words = retype(lookUpAll(op.getValue()), wordType());
    for (Value &word : words)
      word = emit.create<ShuffleOp>(word, lookUp(op.getLane()), op.getIsXor());
    return retype(words, convert(op.getType()).front());
  }

  /// The table becomes words, with a zero at the end for every index that is outside it.
  Words lower(LookupOp op) {
    auto table = cast<DenseElementsAttr>(op.getTable());
    unsigned bits = table.getElementType().getIntOrFloatBitWidth();
    Num index = lookUp(op.getIndex()).combine(Combine::UMin, table.size());
    Words words;
    for (unsigned first = 0; first < bits; first += 32) {
      SmallVector<int32_t> column;
      for (APInt entry : table.bitcast(emit.getIntegerType(bits)).getValues<APInt>())
        column.push_back(static_cast<int32_t>(entry.getZExtValue() >> first));
      column.push_back(0);
      words.push_back(emit.create<LookupOp>(wordType(), index, emit.getI32TensorAttr(column)));
    }
    return retype(words, convert(op.getType()).front());
  }

  Words lower(arith::BitcastOp op) {
    return isSmall(op.getType()) ? Words{lookUp(op.getIn())} : Words();
  }

  Words lower(vector::ExtractOp op) {
    return {element(lookUpAll(op.getVector()), op.getType(), op.getStaticPosition()[0])};
  }

  Words lower(vector::FromElementsOp op) {
    return pack(lookUp(op.getElements()), op.getType().getElementType());
  }

  Words lower(vector::BitCastOp op) {
    return retype(lookUpAll(op.getSource()), convert(op.getType()).front());
  }

  Words lower(PackedDotOp op) {
    if (target.has("shaderIntegerDotProduct"))
      return {};
    Num sum = lookUp(op.getAcc());
    for (int spare : {24, 16, 8, 0}) {
      auto byte = [&](Value word) { return (lookUp(word) << spare).shiftRightSigned(24); };
      Num lhs = byte(op.getLhs());
      sum = sum + lhs * byte(op.getRhs());
    }
    return {sum};
  }

  Words lower(BufferOp op) { return {buffer(op.getResult(), wordType())}; }

  Words lower(AllocOp op) {
    ArrayType type = op.getType();
    int64_t length = type.getLength();
    if (type.getSpace() == Space::Shared || (isSmall(type.getElementType()) && !isUnpacked(op)))
      length = llvm::divideCeilSigned(length * bytesOf(type.getElementType()), kWordBytes);
    Type element =
        type.getSpace() == Space::Shared ? wordType() : convert(type.getElementType()).front();
    return {emit.create<AllocOp>(emit.getType<ArrayType>(length, element, type.getSpace()),
                                 op.getOffsetAttr())};
  }

  Words lower(ReadOp op) {
    Value array = lookUp(op.getArray());
    Num index = lookUp(op.getIndex());
    Type type = op.getType();
    SmallVector<Type> types = convert(type);
    if (op.getArray().getType().getSpace() == Space::Private) {
      if (holdsVectors(op.getArray()))
        return emit.unpack(
            emit.create<ReadOp>(vectorOf(types.front(), std::ssize(types)), array, index));
      bool unpacked = isUnpacked(op.getArray());
      int64_t count = unpacked ? widthOf(type) : std::ssize(types);
      Words words;
      for (int64_t i = 0; i < count; ++i)
        words.push_back(emit.create<ReadOp>(types.front(), array, index * count + i));
      return unpacked ? pack(words, getElementTypeOrSelf(type)) : words;
    }
    if (bytesOf(type) >= kWordBytes) {
      Value read =
          emit.create<ReadOp>(vectorOf(wordType(), bytesOf(type) / kWordBytes), array, index);
      return retype(emit.unpack(read), types.front());
    }
    if (Type narrow = storableType(op.getArray(), type))
      return {emit.create<arith::ExtUIOp>(
          wordType(), emit.create<ReadOp>(narrow, buffer(op.getArray(), narrow), index))};
    auto [word, shift] = locate(index, type);
    return {(emit(emit.create<ReadOp>(wordType(), array, word)) >> shift) & maskOf(type)};
  }

  void rebuildWrite(WriteOp op) {
    Value array = lookUp(op.getArray());
    Num index = lookUp(op.getIndex());
    Type type = op.getValue().getType();
    Words words(lookUpAll(op.getValue()));
    bool isPrivate = op.getArray().getType().getSpace() == Space::Private;
    if (isPrivate && holdsVectors(op.getArray())) {
      emit.create<WriteOp>(emit.pack(words), array, index);
    } else if (isPrivate) {
      if (isUnpacked(op.getArray()))
        words = llvm::map_to_vector(llvm::seq(widthOf(type)), [&](int64_t i) {
          return element(lookUpAll(op.getValue()), getElementTypeOrSelf(type), i);
        });
      for (auto [i, word] : llvm::enumerate(words))
        emit.create<WriteOp>(word, array, index * words.size() + i);
    } else if (bytesOf(type) >= kWordBytes) {
      emit.create<WriteOp>(emit.pack(retype(words, wordType())), array, index);
    } else if (Type narrow = storableType(op.getArray(), type)) {
      Value value = emit.create<arith::TruncIOp>(narrow, words.front());
      emit.create<WriteOp>(value, buffer(op.getArray(), narrow), index);
    } else {
      // The rest of the word may be another thread's, or lie outside the tensor.
      auto [word, shift] = locate(index, type);
      emit.create<AtomicOp>(Combine::And, (emit.i32(maskOf(type)) << shift) ^ -1, array, word,
                            nullptr);
      emit.create<AtomicOp>(Combine::Or, emit(words.front()) << shift, array, word, nullptr);
    }
  }

  Type wordType() { return emit.getI32Type(); }

  Value buffer(Value old, Type element) {
    return cloneWith(emit, old.getDefiningOp(), lookUp(old.getDefiningOp()->getOperands()),
                     emit.getType<ArrayType>(ShapedType::kDynamic, element, Space::Global));
  }

  /// The integer as which the target can access less than a word of `array`, or null.
  Type storableType(TypedValue<ArrayType> array, Type accessed) {
    bool storable =
        array.getType().getSpace() == Space::Global &&
        target.has(bytesOf(accessed) == 1 ? "storageBuffer8BitAccess" : "storageBuffer16BitAccess");
    return storable ? emit.getIntegerType(bitsOf(accessed)) : nullptr;
  }

  /// The word that holds the `index`th value of a type smaller than a word, and its first bit.
  static std::pair<Num, Num> locate(Num index, Type type) {
    int64_t perWord = kWordBytes / bytesOf(type);
    return {index >> llvm::Log2_64(perWord), (index & (perWord - 1)) * bitsOf(type)};
  }

  /// The same bits as values of `type`. An i64 is two words, the low one first.
  Words retype(ArrayRef<Value> values, Type type) {
    Words words, result;
    for (Value value : values) {
      Num part = emit(value);
      words.push_back(part.type().isInteger(1) ? emit.i32(1).where(part, 0)
                                               : part.resized(wordType()));
      if (part.type().isInteger(64))
        words.push_back((part >> 32).resized(wordType()));
    }
    for (size_t i = 0; i < words.size(); ++i) {
      Num part = type.isInteger(1) ? emit(words[i]).differs(0) : emit(words[i]).resized(type);
      result.push_back(type.isInteger(64) ? part | (emit(words[++i]).resized(type) << 32) : part);
    }
    return result;
  }

  Value element(ArrayRef<Value> words, Type type, int64_t position) {
    if (!isSmall(type))
      return words[position];
    int64_t bit = position * bitsOf(type);
    Value word = words[bit / 32];
    Value part = (emit(word) >> (bit % 32)) & maskOf(type);
    origins[part] = {word, bit % 32};
    return part;
  }

  Words pack(ArrayRef<Value> elements, Type type) {
    if (!isSmall(type))
      return Words(elements);
    Words words;
    size_t perWord = kWordBytes / bytesOf(type);
    for (; !elements.empty(); elements = elements.drop_front(std::min(perWord, elements.size()))) {
      ArrayRef<Value> parts = elements.take_front(perWord);
      if (parts.size() == 2 && roundedFrom.contains(parts[0]) && roundedFrom.contains(parts[1])) {
        words.push_back(encodeHalves(emit(roundedFrom[parts[0]]), roundedFrom[parts[1]]));
        continue;
      }
      // Parts that were all taken from one word, in order, are that word.
      Value whole = parts.size() == perWord ? origins.lookup(parts.front()).first : nullptr;
      Num word = emit.i32(0);
      for (auto [i, part] : llvm::enumerate(parts)) {
        int64_t bit = static_cast<int64_t>(i) * bitsOf(type);
        if (origins.lookup(part) != std::pair(whole, bit))
          whole = nullptr;
        word = word | (emit(part) << bit);
      }
      words.push_back(whole ? whole : word);
    }
    return words;
  }

  TargetAttr target;
  /// For a small value that was cut from a word: that word, and the value's first bit.
  DenseMap<Value, std::pair<Value, int64_t>> origins;
  /// For an f16 that the device rounded: the f32, since it can round two at once.
  DenseMap<Value, Value> roundedFrom;
};

struct GateTypesPass : impl::GateTypesPassBase<GateTypesPass> {
  void runOnOperation() override {
    if (!requireTarget(getOperation()) || failed(TypeGate(getOperation()).run()))
      signalPassFailure();
  }
};

} // namespace
} // namespace iron
