#include "iron/Manifest/ModuleCheck.h"
#include "iron/Manifest/ModuleTable.h"
#include "iron/Manifest/Text.h"

#include <algorithm>
#include <unordered_map>

namespace iron::rt {
namespace {

// SPIR-V's numbers, so that the runtime builds without its headers.
enum Opcode : uint16_t {
  OpEntryPoint = 15,
  OpExecutionMode = 16,
  OpTypeInt = 21,
  OpTypeFloat = 22,
  OpTypeVector = 23,
  OpTypeArray = 28,
  OpTypeStruct = 30,
  OpTypePointer = 32,
  OpConstant = 43,
  OpConstantComposite = 44,
  OpSpecConstant = 50,
  OpSpecConstantComposite = 51,
  OpVariable = 59,
  OpStore = 62,
  OpAccessChain = 65,
  OpInBoundsAccessChain = 66,
  OpDecorate = 71,
  OpMemberDecorate = 72,
  OpAtomicStore = 228,
  OpAtomicExchange = 229,
  OpAtomicXor = 242,
  OpExecutionModeId = 331,
  OpCooperativeMatrixStoreKHR = 4458,
  OpAtomicFAddEXT = 6035,
};
enum Decoration : uint8_t {
  SpecId = 1,
  BufferBlock = 3,
  ArrayStride = 6,
  BuiltIn = 11,
  Binding = 33,
  DescriptorSet = 34,
  Offset = 35,
};
enum StorageClass : uint16_t {
  UniformConstant = 0,
  Uniform = 2,
  PushConstant = 9,
  StorageBuffer = 12,
  PhysicalStorageBuffer = 5349,
};
constexpr uint32_t magic = 0x07230203, glCompute = 5, localSize = 17, localSizeId = 38,
                   workgroupSizeBuiltIn = 25, mainName = 0x6e69616d;
constexpr size_t headerWords = 5, maxTrackedIds = 1 << 20;

/// What has been learnt of an id. SPIR-V decorates and defines an id before anything builds on it.
struct Facts {
  /// Of a type; 0 if it has none that is fixed. Sizes saturate.
  uint32_t bytes = 0, stride = 0, pointee = 0;
  /// Of a struct's member with the highest offset.
  uint32_t lastMember = 0, lastOffset = 0;
  /// Of a constant.
  uint32_t value = 0;
  uint32_t set = 0;
  /// Of a storage buffer, and of each pointer into it.
  std::optional<uint32_t> binding;
  bool isStruct = false, isBufferBlock = false, isWorkgroupSize = false, isSpecialized = false;
};

class ModuleChecker {
public:
  ModuleChecker(const Entry &entry, const Variant &variant) : entry(entry), variant(variant) {}

  void run(std::span<const uint32_t> code) {
    if (code.size() < headerWords || code[0] != magic)
      refuse("is not SPIR-V");
    for (code = code.subspan(headerWords); !code.empty();) {
      size_t length = code[0] >> 16;
      if (length == 0 || length > code.size())
        refuse("is not SPIR-V");
      operands = code.subspan(1, length - 1);
      hasTable |= carriesTable(code.first(length));
      visit(code[0] & 0xffff);
      code = code.subspan(length);
    }
    if (!main)
      refuse("has no compute entry point named main");
    if (sizeIsIds)
      for (uint32_t &extent : size)
        extent = known(extent).value;
    if (size != variant.workgroupSize)
      refuse(concat("has workgroups of ", join(size, "x"), " threads, and the manifest says ",
                    join(variant.workgroupSize, "x")));
  }

private:
  [[noreturn]] void refuse(const std::string &problem) const {
    fail(IRON_ERROR_BAD_BUNDLE, "the manifest does not match its module: ", variant.module,
         " of entry ", entry.name, " ", problem);
  }

  uint32_t operand(size_t index) const {
    if (index >= operands.size())
      refuse("has an instruction that is cut short");
    return operands[index];
  }

  Facts known(uint32_t id) const {
    auto found = ids.find(id);
    return found == ids.end() ? Facts{} : found->second;
  }

  Facts &learn(uint32_t id) {
    if (ids.size() > maxTrackedIds)
      refuse(concat("is past the limit of ", maxTrackedIds, " types, constants and pointers"));
    return ids[id];
  }

  void setBytes(uint64_t bytes) { learn(operand(0)).bytes = std::min<uint64_t>(bytes, UINT32_MAX); }

  void visit(uint32_t opcode) {
    switch (opcode) {
    case OpEntryPoint:
      if (operand(0) == glCompute && operand(2) == mainName && (operand(3) & 0xff) == 0)
        main = operand(1);
      return;
    case OpExecutionMode:
    case OpExecutionModeId:
      if (operand(0) == main && (operand(1) == localSize || operand(1) == localSizeId)) {
        size = {operand(2), operand(3), operand(4)};
        sizeIsIds = operand(1) == localSizeId;
      }
      return;
    case OpConstantComposite:
    case OpSpecConstantComposite:
      // It overrides the execution mode.
      if (known(operand(1)).isWorkgroupSize) {
        size = {operand(2), operand(3), operand(4)};
        sizeIsIds = true;
      }
      return;
    case OpConstant:
    case OpSpecConstant:
      if (known(operand(1)).isSpecialized && known(operand(0)).bytes != 4)
        refuse("has a specialisation constant that is not 32 bits wide");
      learn(operand(1)).value = operand(2);
      return;
    case OpDecorate:
      return visitDecoration();
    case OpMemberDecorate:
      if (operand(2) == Offset && operand(3) >= known(operand(0)).lastOffset) {
        learn(operand(0)).lastMember = operand(1);
        learn(operand(0)).lastOffset = operand(3);
      }
      return;
    case OpVariable:
      return visitVariable();
    case OpAccessChain:
    case OpInBoundsAccessChain:
      if (std::optional<uint32_t> binding = known(operand(2)).binding)
        learn(operand(1)).binding = binding;
      return;
    case OpStore:
    case OpAtomicStore:
    case OpCooperativeMatrixStoreKHR:
      return visitWrite(operand(0));
    default:
      if ((opcode >= OpAtomicExchange && opcode <= OpAtomicXor) || opcode == OpAtomicFAddEXT)
        return visitWrite(operand(2));
      return visitType(opcode);
    }
  }

  void visitDecoration() {
    switch (operand(1)) {
    case SpecId:
      // With none listed, all keep their defaults.
      if (size_t listed = variant.specializations.size(); listed && operand(2) >= listed)
        refuse(concat("has specialisation constant ", operand(2), ", and the manifest lists ",
                      listed));
      learn(operand(0)).isSpecialized = !variant.specializations.empty();
      return;
    case BufferBlock:
      learn(operand(0)).isBufferBlock = true;
      return;
    case ArrayStride:
      learn(operand(0)).stride = operand(2);
      return;
    case BuiltIn:
      learn(operand(0)).isWorkgroupSize = operand(2) == workgroupSizeBuiltIn;
      return;
    case Binding:
      learn(operand(0)).binding = operand(2);
      return;
    case DescriptorSet:
      learn(operand(0)).set = operand(2);
      return;
    default:
      return;
    }
  }

  void visitType(uint32_t opcode) {
    switch (opcode) {
    case OpTypeInt:
    case OpTypeFloat:
      return setBytes(operand(1) / 8);
    case OpTypeVector:
      return setBytes(uint64_t{known(operand(1)).bytes} * operand(2));
    case OpTypeArray:
      return setBytes(uint64_t{known(operand(0)).stride} * known(operand(2)).value);
    case OpTypePointer:
      learn(operand(0)).pointee = operand(2);
      return setBytes(operand(1) == PhysicalStorageBuffer ? 8 : 0);
    case OpTypeStruct: {
      Facts &type = learn(operand(0));
      type.isStruct = true;
      uint64_t last = operands.size() > 1 ? known(operand(size_t{1} + type.lastMember)).bytes : 0;
      return setBytes(last ? type.lastOffset + last : 0);
    }
    default:
      return;
    }
  }

  void visitVariable() {
    uint32_t storage = operand(2);
    if (storage != PushConstant && storage != Uniform && storage != StorageBuffer &&
        storage != UniformConstant)
      return;
    Facts variable = known(operand(1)), block = known(known(operand(0)).pointee);
    size_t words = variant.arguments.size(), pushed = std::min<size_t>(words, maxPushConstantWords);
    size_t tensors = variant.bindings.size(), buffers = tensors + hasTable;
    if (storage == PushConstant)
      return checkBlock("push constants", block.bytes, pushed * 4);
    if (storage == UniformConstant || !block.isStruct || variable.set != 0 || !variable.binding)
      refuse("has a resource that is not one buffer of descriptor set 0");
    if (storage == StorageBuffer || block.isBufferBlock) {
      if (*variable.binding >= buffers)
        refuse(concat("has a tensor at binding ", *variable.binding, ", and the manifest binds ",
                      tensors, tensors == 1 ? " tensor" : " tensors"));
      return;
    }
    checkBlock("uniform buffer", (uint64_t{block.bytes} + 15) / 16 * 16,
               (words - pushed + 3) / 4 * 16);
    if (words == pushed || *variable.binding != buffers)
      refuse(concat("has a uniform buffer at binding ", *variable.binding,
                    ", and the manifest puts none there"));
  }

  void checkBlock(const char *kind, uint64_t declared, uint64_t given) const {
    if (declared == 0 || declared != given)
      refuse(concat("has ", declared, " bytes of ", kind, ", and the manifest's ",
                    variant.arguments.size(), " arguments give ", given));
  }

  void visitWrite(uint32_t pointer) const {
    std::optional<uint32_t> binding = known(pointer).binding;
    if (!binding || *binding >= variant.bindings.size())
      return;
    const Parameter *tensor = entry.findParameter(variant.bindings[*binding]);
    if (tensor && tensor->role == Role::In)
      refuse(concat("writes to binding ", *binding, ", where the manifest binds the input ",
                    tensor->name));
  }

  const Entry &entry;
  const Variant &variant;
  /// Of the instruction being visited.
  std::span<const uint32_t> operands;
  std::unordered_map<uint32_t, Facts> ids;
  std::optional<uint32_t> main;
  std::array<uint32_t, 3> size{};
  bool sizeIsIds = false, hasTable = false;
};

} // namespace

void checkModule(std::span<const uint32_t> code, const Entry &entry, const Variant &variant) {
  ModuleChecker(entry, variant).run(code);
}

} // namespace iron::rt
