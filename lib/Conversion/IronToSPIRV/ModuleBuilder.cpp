#include "ModuleBuilder.h"

#include "iron/Analysis/Memory.h"
#include "iron/Dialect/Emitter.h"
#include "iron/Manifest/Manifest.h"
#include "iron/Target/SPIRV.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using spirv::Capability;
using spirv::StorageClass;

namespace iron {
namespace {

constexpr int64_t kPushWords = rt::maxPushConstantWords;
/// A byte's values and a zero. A driver may copy a table in the code for each thread.
constexpr int64_t kMaxWordsInCode = 257;

/// Modules are SPIR-V 1.3, which Vulkan 1.1 takes, so anything later comes as an extension.
std::optional<spirv::Extension> extensionFor(Capability capability) {
  switch (capability) {
  case Capability::StorageBuffer8BitAccess:
    return spirv::Extension::SPV_KHR_8bit_storage;
  case Capability::VulkanMemoryModel:
    return spirv::Extension::SPV_KHR_vulkan_memory_model;
  case Capability::CooperativeMatrixKHR:
    return spirv::Extension::SPV_KHR_cooperative_matrix;
  case Capability::BFloat16TypeKHR:
    return spirv::Extension::SPV_KHR_bfloat16;
  case Capability::PhysicalStorageBufferAddresses:
    return spirv::Extension::SPV_KHR_physical_storage_buffer;
  case Capability::DotProduct:
    return spirv::Extension::SPV_KHR_integer_dot_product;
  case Capability::DenormPreserve:
  case Capability::RoundingModeRTE:
  case Capability::SignedZeroInfNanPreserve:
    return spirv::Extension::SPV_KHR_float_controls;
  default:
    return std::nullopt;
  }
}

spirv::StructType blockOf(Type array, std::optional<spirv::Decoration> access = std::nullopt) {
  SmallVector<spirv::StructType::MemberDecorationInfo> decorations;
  if (access)
    decorations.emplace_back(0, /*hasValue=*/0, *access, 0);
  return spirv::StructType::get({array}, {0}, decorations);
}

/// The arguments that hold a tensor's device address, the low word first.
std::array<StringAttr, 2> addressWordsOf(BufferOp op) {
  std::string address = "address(" + op.getName().str() + ")";
  return {StringAttr::get(op.getContext(), address),
          StringAttr::get(op.getContext(), address + " // 4294967296")};
}

} // namespace

ModuleBuilder::ModuleBuilder(KernelOp kernel)
    : builder(kernel.getLoc(), kernel), kernel(kernel), target(kernel.getTargetAttr()),
      written(writtenMemories(kernel)) {
  survey();
  require(Capability::Shader);
  if (usesVulkanMemoryModel)
    require(Capability::VulkanMemoryModel);
  if (usesAddresses)
    require(Capability::PhysicalStorageBufferAddresses);
  module = builder.create<spirv::ModuleOp>(
      usesAddresses ? spirv::AddressingModel::PhysicalStorageBuffer64
                    : spirv::AddressingModel::Logical,
      usesVulkanMemoryModel ? spirv::MemoryModel::Vulkan : spirv::MemoryModel::GLSL450);
  builder.setInsertionPointToEnd(module.getBody());
  function = builder.create<spirv::FuncOp>("main", builder.getFunctionType({}, {}));
  builder.setInsertionPointToEnd(function.addEntryBlock());
}

void ModuleBuilder::survey() {
  // The arena's unit is as wide as its widest access, but a fragment must start on a whole unit.
  int64_t widest = kWordBytes, finest = kMaxAccessBytes;
  auto noteAccess = [&](TypedValue<ArrayType> array, Type accessed) {
    if (array.getType().getSpace() == Space::Shared)
      widest = std::max(widest, bytesOf(accessed));
  };
  kernel.walk([&](Operation *op) {
    usesVulkanMemoryModel |= llvm::any_of(op->getResultTypes(), llvm::IsaPred<FragmentType>);
    TypeSwitch<Operation *>(op)
        .Case([&](ArgumentOp argument) { arguments.insert(argument.getExpressionAttr()); })
        .Case([&](BufferOp buffer) {
          usesAddresses |= buffer.getAt() != nullptr;
          if (buffer.getAt())
            arguments.insert_range(addressWordsOf(buffer));
          else
            bindings.insert(buffer.getNameAttr());
        })
        .Case([&](LookupOp lookup) { placeIfLarge(lookup.getTable()); })
        .Case([&](ReadOp read) { noteAccess(read.getArray(), read.getType()); })
        .Case([&](WriteOp write) { noteAccess(write.getArray(), write.getValue().getType()); })
        .Case<FragmentLoadOp, FragmentStoreOp>([&](auto access) {
          widest = kMaxAccessBytes;
          finest = std::min(finest, access.getUnitAttr().getInt());
        })

        .Case([&](BarrierOp barrier) {
          if (barrier.getGlobal())
            ordered = written;
        });
  });
  arenaUnitBytes = std::min(widest, finest);
}

Type ModuleBuilder::convert(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return vectorOf(convert(vector.getElementType()), vector.getNumElements());
  usesFloats |= type.isF32();
  usesHalves |= type.isF16();
  if (type.isF16())
    require(Capability::Float16);
  if (type.isInteger(64))
    require(Capability::Int64);
  auto fragment = dyn_cast<FragmentType>(type);
  if (!fragment)
    return type;

  Type element = convert(fragment.getElementType());
  require(Capability::CooperativeMatrixKHR);
  if (element.isInteger(8))
    require(Capability::Int8);
  if (element.isBF16()) {
    require(Capability::BFloat16TypeKHR);
    require(Capability::BFloat16CooperativeMatrixKHR);
  }
  using Use = spirv::CooperativeMatrixUseKHR;
  constexpr std::array uses{Use::MatrixA, Use::MatrixB, Use::MatrixAcc};
  return spirv::CooperativeMatrixType::get(element, fragment.getRows(), fragment.getColumns(),
                                           spirv::Scope::Subgroup,
                                           uses[static_cast<size_t>(fragment.getUse())]);
}

Value ModuleBuilder::constant(int64_t value) {
  return builder.create<spirv::ConstantOp>(builder.getI32Type(),
                                           builder.getI32IntegerAttr(static_cast<int32_t>(value)));
}

Value ModuleBuilder::variable(Type type) {
  auto top = OpBuilder::atBlockBegin(&function.front());
  return top.create<spirv::VariableOp>(builder.getLoc(),
                                       spirv::PointerType::get(type, StorageClass::Function),
                                       StorageClass::Function, nullptr);
}

void ModuleBuilder::placeIfLarge(ElementsAttr words) {
  if (words.size() > kMaxWordsInCode && tableStarts.try_emplace(words, tableWords.size()).second)
    for (const APInt &word : words.getValues<APInt>())
      tableWords.push_back(static_cast<int32_t>(word.getZExtValue()));
}

Value ModuleBuilder::tableEntry(ElementsAttr words, Value index) {
  if (auto start = tableStarts.find(words); start != tableStarts.end()) {
    Type block = blockOf(spirv::ArrayType::get(builder.getI32Type(), tableWords.size(), kWordBytes),
                         spirv::Decoration::NonWritable);
    spirv::GlobalVariableOp buffer = global("tables", block, StorageClass::StorageBuffer);
    buffer.setDescriptorSet(0);
    buffer.setBinding(bindings.size());
    buffer->setAttr("non_writable", builder.getUnitAttr());
    Value at = builder.create<spirv::IAddOp>(index, constant(start->second));
    return builder.create<spirv::AccessChainOp>(addressOf(buffer), ValueRange{constant(0), at});
  }
  Value &known = tables[words];
  if (!known) {
    auto type = spirv::ArrayType::get(builder.getI32Type(), words.getNumElements());
    known = variable(type);
    Operation *declaration = known.getDefiningOp();
    declaration->setOperands(
        OpBuilder(declaration).create<spirv::ConstantOp>(kernel.getLoc(), type, words).getResult());
  }
  return builder.create<spirv::AccessChainOp>(known, index);
}

spirv::GlobalVariableOp ModuleBuilder::global(const Twine &name, Type pointee,
                                              StorageClass storage) {
  spirv::GlobalVariableOp &known = globals[name.str()];
  if (!known) {
    known = OpBuilder(function).create<spirv::GlobalVariableOp>(
        kernel.getLoc(), spirv::PointerType::get(pointee, storage), name.str());
    if (storage == StorageClass::Input)
      inputs.push_back(SymbolRefAttr::get(known));
  }
  return known;
}

Value ModuleBuilder::addressOf(spirv::GlobalVariableOp variable) {
  return builder.create<spirv::AddressOfOp>(variable);
}

Value ModuleBuilder::builtIn(spirv::BuiltIn which, std::optional<int> component) {
  StringRef name = spirv::stringifyBuiltIn(which);
  auto input = global(name, vectorOf(builder.getI32Type(), component ? 3 : 1), StorageClass::Input);
  input->setAttr("built_in", builder.getStringAttr(name));
  Value value = builder.create<spirv::LoadOp>(addressOf(input));
  return component ? builder.create<spirv::CompositeExtractOp>(value, *component) : value;
}

Value ModuleBuilder::argument(StringAttr expression) {
  int64_t position = llvm::find(arguments, expression) - arguments.begin();
  int64_t count = std::ssize(arguments);
  Type word = builder.getI32Type();
  spirv::GlobalVariableOp block;
  SmallVector<Value> path;
  if (position < kPushWords) {
    SmallVector<Type> words(std::min(count, kPushWords), word);
    auto offsets = llvm::map_to_vector(llvm::seq<uint32_t>(words.size()),
                                       [](uint32_t i) -> uint32_t { return i * kWordBytes; });
    block = global("arguments", spirv::StructType::get(words, offsets), StorageClass::PushConstant);
    path = {constant(position)};
  } else {
    // A uniform buffer's arrays have elements of 16 bytes.
    auto quads = spirv::ArrayType::get(vectorOf(word, 4), llvm::divideCeil(count - kPushWords, 4),
                                       kMaxAccessBytes);
    block = global("spilled_arguments", blockOf(quads), StorageClass::Uniform);
    block.setDescriptorSet(0);
    block.setBinding(bindings.size() + !tableWords.empty());
    path = {constant(0), constant((position - kPushWords) / 4), constant(position % 4)};
  }
  return builder.create<spirv::LoadOp>(
      builder.create<spirv::AccessChainOp>(addressOf(block), path));
}

/// A setting's SpecId is its position, and the constant holds the index of its value.
Value ModuleBuilder::settingIn(StringAttr name, ArrayRef<Attribute> values) {
  DictionaryAttr all = kernel.getSpecializationsAttr();
  const auto *setting = llvm::find_if(all, [&](auto each) { return each.getName() == name; });
  spirv::SpecConstantOp &declared = settings[name];
  if (!declared) {
    auto id = static_cast<int32_t>(setting - all.begin());
    declared = OpBuilder(function).create<spirv::SpecConstantOp>(
        kernel.getLoc(), builder.getStringAttr("setting" + Twine(id)),
        builder.getI32IntegerAttr(0));
    declared->setAttr("spec_id", builder.getI32IntegerAttr(id));
  }
  Value chosen = builder.create<spirv::ReferenceOfOp>(builder.getI32Type(), declared.getSymName());
  Value holds;
  for (auto [index, value] : llvm::enumerate(cast<ArrayAttr>(setting->getValue()))) {
    if (!llvm::is_contained(values, value))
      continue;
    Value isIt = builder.create<spirv::IEqualOp>(chosen, constant(static_cast<int64_t>(index)));
    holds = holds ? builder.create<spirv::LogicalOrOp>(holds, isIt) : isIt;
  }
  return holds ? holds : spirv::ConstantOp::getZero(builder.getI1Type(), builder.getLoc(), builder);
}

Value ModuleBuilder::deviceAddress(BufferOp op) {
  SmallVector<Value> words =
      llvm::map_to_vector(addressWordsOf(op), [&](StringAttr word) { return argument(word); });
  Value pair =
      builder.create<spirv::CompositeConstructOp>(vectorOf(builder.getI32Type(), 2), words);
  return builder.create<spirv::BitcastOp>(convert(builder.getI64Type()), pair);
}

Value ModuleBuilder::bufferElement(BufferOp op, Type unit, Value index, Value at) {
  StringAttr name = memoryNameOf(op);
  int64_t binding = llvm::find(bindings, op.getNameAttr()) - bindings.begin(),
          bytes = bytesOf(unit);
  if (bytes < kWordBytes)
    require(bytes == 1 ? Capability::StorageBuffer8BitAccess
                       : Capability::StorageBuffer16BitAccess);
  // NVIDIA's driver takes a variable's NonWritable for its type's, so a buffer that is only read
  // needs a type of its own. In the older memory model, a barrier orders only coherent accesses.
  std::optional<spirv::Decoration> access;
  if (!written.contains(name))
    access = spirv::Decoration::NonWritable;
  else if (ordered.contains(name) && !usesVulkanMemoryModel)
    access = spirv::Decoration::Coherent;
  Type block = blockOf(spirv::RuntimeArrayType::get(unit, bytes), access);
  if (at) {
    Value start = builder.create<spirv::ConvertUToPtrOp>(
        spirv::PointerType::get(block, StorageClass::PhysicalStorageBuffer),
        builder.create<spirv::IAddOp>(deviceAddress(op), at));
    return builder.create<spirv::AccessChainOp>(start, ValueRange{constant(0), index});
  }
  auto buffer =
      global("buffer" + Twine(binding) + "_by" + Twine(bytes), block, StorageClass::StorageBuffer);
  buffer.setDescriptorSet(0);
  buffer.setBinding(binding);
  UnitAttr yes = builder.getUnitAttr();
  if (written.contains(name)) {
    buffer->setAttr("aliased", yes);
  } else {
    buffer->setAttr("non_writable", yes);
    buffer->setAttr("restrict", yes);
  }
  return builder.create<spirv::AccessChainOp>(addressOf(buffer), ValueRange{constant(0), index});
}

Value ModuleBuilder::sharedWords(int64_t count) {
  auto words = spirv::ArrayType::get(builder.getI32Type(), count);
  return addressOf(global("words" + Twine(globals.size()), words, StorageClass::Workgroup));
}

Value ModuleBuilder::arena() {
  Type unit = vectorOf(builder.getI32Type(), arenaUnitBytes / kWordBytes);
  auto units = spirv::ArrayType::get(unit, kernel.getSharedBytes().value_or(0) / arenaUnitBytes);
  return addressOf(global("arena", units, StorageClass::Workgroup));
}

spirv::FuncOp ModuleBuilder::addFunction(const Twine &name, FunctionType type) {
  return OpBuilder(function).create<spirv::FuncOp>(kernel.getLoc(), name.str(), type);
}

spirv::FuncOp ModuleBuilder::linkedFunction(StringRef name, FunctionType type,
                                            spirv::LinkageType linkage) {
  spirv::FuncOp &known = linked[{builder.getStringAttr(name), type}];
  if (!known) {
    known = addFunction("linked" + Twine(linked.size()), type);
    known.setLinkageAttributesAttr(builder.getAttr<spirv::LinkageAttributesAttr>(
        builder.getStringAttr(name), builder.getAttr<spirv::LinkageTypeAttr>(linkage)));
  }
  return known;
}

void ModuleBuilder::callback(StringRef name, FunctionType type,
                             function_ref<Value(ValueRange)> body) {
  spirv::FuncOp defined = linkedFunction(name, type, spirv::LinkageType::Export);
  if (!defined.isExternal())
    return;
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(defined.addEntryBlock());
  builder.create<spirv::ReturnValueOp>(body(defined.getArguments()));
}

Value ModuleBuilder::missingInstruction(const MissingInstruction &instruction, Type type,
                                        Value operand) {
  spirv::FuncOp imported =
      linkedFunction(instruction.linkageName(), builder.getFunctionType(operand.getType(), type),
                     spirv::LinkageType::Import);
  return builder.create<spirv::FunctionCallOp>(type, SymbolRefAttr::get(imported), operand)
      .getResult(0);
}

void ModuleBuilder::declareExecutionModes() {
  using spirv::ExecutionMode;
  auto threads = static_cast<int32_t>(kernel.getWorkgroupSizeAttr().getInt());
  builder.create<spirv::ExecutionModeOp>(function, ExecutionMode::LocalSize,
                                         ArrayRef<int32_t>{threads, 1, 1});
  auto ask = [&](ExecutionMode mode, Capability capability, int32_t width) {
    if (!target.has(
            ("shader" + spirv::stringifyExecutionMode(mode) + "Float" + Twine(width)).str()))
      return;
    require(capability);
    builder.create<spirv::ExecutionModeOp>(function, mode, ArrayRef{width});
  };
  for (int32_t width : {32, 16}) {
    if (!(width == 16 ? usesHalves : usesFloats))
      continue;
    ask(ExecutionMode::RoundingModeRTE, Capability::RoundingModeRTE, width);
    ask(ExecutionMode::SignedZeroInfNanPreserve, Capability::SignedZeroInfNanPreserve, width);
    if (width == 16)
      ask(ExecutionMode::DenormPreserve, Capability::DenormPreserve, width);
  }
}

void ModuleBuilder::finish() {
  builder.setLoc(kernel.getLoc());
  builder.create<spirv::ReturnOp>();
  builder.setInsertionPointToEnd(module.getBody());
  builder.create<spirv::EntryPointOp>(spirv::ExecutionModel::GLCompute, function, inputs);
  declareExecutionModes();

  SmallVector<spirv::Extension> extensions;
  for (Capability capability : capabilities)
    if (std::optional<spirv::Extension> extension = extensionFor(capability))
      if (!llvm::is_contained(extensions, *extension))
        extensions.push_back(*extension);
  module.setVceTripleAttr(spirv::VerCapExtAttr::get(
      spirv::Version::V_1_3, capabilities.getArrayRef(), extensions, builder.getContext()));

  NamedAttrList launch(kernel.getLaunchAttr());
  launch.set("bindings", builder.getArrayAttr(bindings.getArrayRef()));
  launch.set("arguments", builder.getArrayAttr(arguments.getArrayRef()));
  module->setAttr(kLaunchAttr, launch.getDictionary(builder.getContext()));
  if (!tableWords.empty())
    module->setAttr(kTableAttr, builder.getDenseI32ArrayAttr(tableWords));
}

} // namespace iron
