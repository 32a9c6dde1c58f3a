// Arrays, and everything that touches them. Shared arrays lie in one arena, because Vulkan
// cannot alias shared variables without an extension. Each width at which a buffer is accessed has
// a variable of its own, on the same binding.

#include "iron/Analysis/Memory.h"
#include "Converter.h"
#include "iron/Analysis/ControlFlow.h"
#include "iron/Dialect/Emitter.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace iron {
namespace {

spirv::CooperativeMatrixLayoutKHR matrixLayout(bool columnMajor) {
  return columnMajor ? spirv::CooperativeMatrixLayoutKHR::ColumnMajor
                     : spirv::CooperativeMatrixLayoutKHR::RowMajor;
}

/// After iron-gate-types, all accesses to a private array have one width.
int64_t accessWidthOf(AllocOp array) {
  for (Operation *user : array->getUsers())
    if (auto vector = dyn_cast<VectorType>(isa<ReadOp>(user) ? user->getResult(0).getType()
                                                             : user->getOperand(0).getType()))
      return vector.getNumElements();
  return 1;
}

/// An index as a constant and a sum of values times constants.
struct LinearIndex {
  /// Larger numbers are not looked into, since a sum of them may rely on wrapping.
  static constexpr int64_t kLargest = 1 << 15;

  static std::optional<int64_t> smallConstant(Value value) {
    std::optional<int64_t> number = getConstantIntValue(value);
    return number && *number >= 0 && *number <= kLargest ? number : std::nullopt;
  }

  static bool isSmallCounter(Value value) {
    scf::ForOp loop = loopCountedBy(value);
    return loop && smallConstant(loop.getLowerBound()) && smallConstant(loop.getUpperBound());
  }

  void add(Value value, int64_t factor, int depthLeft = 8) {
    auto sum = value.getDefiningOp<arith::AddIOp>();
    auto product = value.getDefiningOp<arith::MulIOp>();
    int64_t scale = product ? smallConstant(product.getRhs()).value_or(0) * factor : 0;
    if (std::optional<int64_t> number = smallConstant(value)) {
      constant += *number * factor;
    } else if (depthLeft > 0 && sum) {
      add(sum.getLhs(), factor, depthLeft - 1);
      add(sum.getRhs(), factor, depthLeft - 1);
    } else if (depthLeft > 0 && scale > 0 && scale <= kLargest) {
      add(product.getLhs(), scale, depthLeft - 1);
    } else {
      terms.emplace_back(value, factor);
    }
  }

  int64_t constant = 0;
  SmallVector<std::pair<Value, int64_t>> terms;
};

} // namespace

/// Where in the arena `index` runs of `indexBytes` into `array` is, in smaller runs of `unitBytes`.
Value Converter::arenaIndex(Value array, Value index, int64_t indexBytes, int64_t unitBytes) {
  Value scaled = values.lookup(index);
  if (indexBytes != unitBytes)
    scaled = builder.create<spirv::IMulOp>(scaled, constant(indexBytes / unitBytes));
  int64_t offset = array.getDefiningOp<AllocOp>().getOffsetAttr().getInt();
  return offset == 0 ? scaled : builder.create<spirv::IAddOp>(scaled, constant(offset / unitBytes));
}

/// Pointers to the equal parts in which a value is accessed. Mostly there is one.
SmallVector<Value> Converter::pointersTo(TypedValue<ArrayType> array, Value index, Type accessed) {
  if (values.contains(array))
    return {builder.create<spirv::AccessChainOp>(values.lookup(array), values.lookup(index))};
  if (auto buffer = array.getDefiningOp<BufferOp>())
    return {bufferElement(buffer, convert(accessed), values.lookup(index),
                          values.lookupOrNull(buffer.getAt()))};

  int64_t bytes = bytesOf(accessed);
  if (bytes < arenaUnitBytes)
    return pointersWithinUnit(array, index, bytes / kWordBytes);
  Value first = arenaIndex(array, index, bytes, arenaUnitBytes);
  SmallVector<Value> pointers;
  for (int64_t i = 0; i < bytes / arenaUnitBytes; ++i) {
    Value at = i == 0 ? first : builder.create<spirv::IAddOp>(first, constant(i));
    pointers.push_back(builder.create<spirv::AccessChainOp>(arena(), at));
  }
  return pointers;
}

/// Pointers to the words of an access that is narrower than the arena's unit. Constants and loop
/// counters that move it by whole units stay out of the shift, so that they can become immediate
/// offsets once a driver unrolls the loops.
SmallVector<Value> Converter::pointersWithinUnit(Value array, Value index, int64_t words) {
  int64_t perUnit = arenaUnitBytes / kWordBytes;
  LinearIndex linear{array.getDefiningOp<AllocOp>().getOffsetAttr().getInt() / kWordBytes, {}};
  linear.add(index, words);
  auto plus = [&](Value sum, Value value, int64_t factor) -> Value {
    value = factor == 1 ? value : builder.create<spirv::IMulOp>(value, constant(factor));
    return sum ? builder.create<spirv::IAddOp>(sum, value) : value;
  };
  Value units = constant(linear.constant / perUnit), rest;
  for (auto [value, factor] : linear.terms)
    if (factor % perUnit == 0 && LinearIndex::isSmallCounter(value))
      units = plus(units, values.lookup(value), factor / perUnit);
    else
      rest = plus(rest, values.lookup(value), factor);
  if (!rest || linear.constant % perUnit != 0)
    rest = plus(rest, constant(linear.constant % perUnit), 1);

  Value unit = builder.create<spirv::IAddOp>(
      builder.create<spirv::ShiftRightArithmeticOp>(rest, constant(llvm::Log2_64(perUnit))), units);
  Value word = builder.create<spirv::BitwiseAndOp>(rest, constant(perUnit - 1));
  SmallVector<Value> pointers;
  for (int64_t i = 0; i < words; ++i) {
    std::array path{unit, i == 0 ? word : plus(word, constant(i), 1)};
    pointers.push_back(builder.create<spirv::AccessChainOp>(arena(), path));
  }
  return pointers;
}

/// Under the Vulkan memory model, barriers order only the accesses that ask for it. An access by
/// address must state its alignment.
spirv::MemoryAccessAttr Converter::accessTo(TypedValue<ArrayType> array) {
  using Access = spirv::MemoryAccess;
  Space space = array.getType().getSpace();
  Access access = usesAddresses && space == Space::Global ? Access::Aligned : Access::None;
  if (usesVulkanMemoryModel && (space == Space::Shared || ordered.contains(memoryNameOf(array))))
    access = access | Access::NonPrivatePointer;
  return access == Access::None ? nullptr : builder.getAttr<spirv::MemoryAccessAttr>(access);
}

IntegerAttr Converter::alignmentOf(TypedValue<ArrayType> array, Type accessed) {
  bool byAddress = usesAddresses && array.getType().getSpace() == Space::Global;
  return byAddress ? builder.getI32IntegerAttr(static_cast<int32_t>(bytesOf(accessed))) : nullptr;
}

Value Converter::read(ReadOp op) {
  SmallVector<Value> parts;
  for (Value pointer : pointersTo(op.getArray(), op.getIndex(), op.getType()))
    parts.push_back(builder.create<spirv::LoadOp>(pointer, accessTo(op.getArray()),
                                                  alignmentOf(op.getArray(), op.getType())));
  if (parts.size() == 1)
    return parts.front();
  SmallVector<Value> words;
  for (Value part : parts) {
    auto vector = dyn_cast<VectorType>(part.getType());
    for (int32_t i = 0; i < (vector ? vector.getNumElements() : 1); ++i)
      words.push_back(vector ? builder.create<spirv::CompositeExtractOp>(part, i) : part);
  }
  return builder.create<spirv::CompositeConstructOp>(op.getType(), words);
}

void Converter::write(WriteOp op) {
  Value value = values.lookup(op.getValue());
  int32_t next = 0;
  for (Value pointer : pointersTo(op.getArray(), op.getIndex(), op.getValue().getType())) {
    Type type = cast<spirv::PointerType>(pointer.getType()).getPointeeType();
    Value part = value;
    if (type != value.getType()) {
      SmallVector<Value> words;
      while (std::ssize(words) * kWordBytes < bytesOf(type))
        words.push_back(builder.create<spirv::CompositeExtractOp>(value, next++));
      part =
          words.size() == 1 ? words[0] : builder.create<spirv::CompositeConstructOp>(type, words);
    }
    builder.create<spirv::StoreOp>(pointer, part, accessTo(op.getArray()),
                                   alignmentOf(op.getArray(), type));
  }
}

Value Converter::atomic(AtomicOp op) {
  Value pointer = pointersTo(op.getArray(), op.getIndex(), op.getType()).front();
  // Under the Vulkan memory model, Device scope is a further feature.
  spirv::Scope scope = usesVulkanMemoryModel ? spirv::Scope::QueueFamily : spirv::Scope::Device;
  if (op.getArray().getType().getSpace() == Space::Shared)
    scope = spirv::Scope::Workgroup;
  Value value = values.lookup(op.getValue());
  constexpr auto relaxed = spirv::MemorySemantics::None;
  if (op.getExpected())
    return builder.create<spirv::AtomicCompareExchangeOp>(
        op.getType(), pointer, scope, relaxed, relaxed, value, values.lookup(op.getExpected()));

  // In the order of Combine. Multiplication has been expanded.
  constexpr std::array names{"IAdd", "",    "SMin", "SMax", "UMin",
                             "UMax", "And", "Or",   "Xor",  "Exchange"};
  OperationState state(op.getLoc(),
                       std::string("spirv.Atomic") + names[static_cast<size_t>(op.getKind())],
                       {pointer, value}, op.getType());
  state.addAttribute("memory_scope", builder.getAttr<spirv::ScopeAttr>(scope));
  state.addAttribute("semantics", builder.getAttr<spirv::MemorySemanticsAttr>(relaxed));
  return builder.insert(Operation::create(state))->getResult(0);
}

void Converter::barrier(BarrierOp op) {
  using Semantics = spirv::MemorySemantics;
  Semantics semantics = Semantics::AcquireRelease | Semantics::WorkgroupMemory;
  if (op.getGlobal())
    semantics = semantics | Semantics::UniformMemory;
  if (usesVulkanMemoryModel)
    semantics = semantics | Semantics::MakeAvailable | Semantics::MakeVisible;
  builder.create<spirv::ControlBarrierOp>(spirv::Scope::Workgroup, spirv::Scope::Workgroup,
                                          semantics);
}

/// False for an op that has nothing to do with memory.
bool Converter::convertMemory(Operation *op) {
  auto fragmentAddress = [&](auto access) {
    int64_t unit = access.getUnitAttr().getInt();
    Value index = arenaIndex(access.getArray(), access.getIndex(), unit, arenaUnitBytes);
    Value pointer = builder.create<spirv::AccessChainOp>(arena(), index);
    return std::pair(pointer, constant(access.getStrideAttr().getInt() * unit / arenaUnitBytes));
  };
  auto elementAddress = [&](auto access) -> Value {
    std::array path{values.lookup(access.getIndex()), values.lookup(access.getElement())};
    return builder.create<spirv::AccessChainOp>(values.lookup(access.getArray()), path);
  };
  if (auto access = dyn_cast<AtomicOp>(op);
      access && (!access.getType().isInteger(32) || access.getKind() == Combine::Mul))
    return false;
  bool known = true;
  TypeSwitch<Operation *>(op)
      .Case([](BufferOp) {})
      .Case([&](AllocOp alloc) {
        ArrayType type = alloc.getType();
        if (alloc.getApart())
          values.map(alloc.getResult(), sharedWords(type.getLength()));
        if (type.getSpace() != Space::Private)
          return;
        int64_t width = accessWidthOf(alloc);
        Type unit = convert(vectorOf(type.getElementType(), width));
        values.map(alloc.getResult(), variable(spirv::ArrayType::get(
                                          unit, llvm::divideCeil(type.getLength(), width))));
      })
      .Case([&](ReadOp access) { values.map(access.getResult(), read(access)); })
      .Case([&](WriteOp access) { write(access); })
      .Case([&](AtomicOp access) { values.map(access.getResult(), atomic(access)); })
      .Case([&](BarrierOp wait) { barrier(wait); })
      .Case([&](FragmentGetOp get) {
        values.map(get.getResult(), builder.create<spirv::LoadOp>(elementAddress(get)).getResult());
      })
      .Case([&](FragmentSetOp set) {
        builder.create<spirv::StoreOp>(elementAddress(set), values.lookup(set.getValue()));
      })
      .Case([&](FragmentLoadOp load) {
        auto [pointer, stride] = fragmentAddress(load);
        Value fragment = builder.create<spirv::KHRCooperativeMatrixLoadOp>(
            convert(load.getType()), pointer, matrixLayout(load.getColumnMajor()), stride,
            accessTo(load.getArray()), nullptr);
        values.map(load.getResult(), fragment);
      })
      .Case([&](FragmentStoreOp store) {
        auto [pointer, stride] = fragmentAddress(store);
        builder.create<spirv::KHRCooperativeMatrixStoreOp>(
            pointer, values.lookup(store.getValue()), matrixLayout(store.getColumnMajor()), stride,
            accessTo(store.getArray()), nullptr);
      })
      .Default([&](Operation *) { known = false; });
  return known;
}

} // namespace iron
