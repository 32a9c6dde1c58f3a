// A variant's requirements are read from its finished binary, so they cannot drift from the code.

#include "iron/Target/SPIRV.h"

#include "iron/Target/MissingInstruction.h"

#include <numeric>

using namespace mlir;
using spirv::Capability;
using spirv::Opcode;

namespace iron {
namespace {

/// Empty for a capability that needs no feature, or whose execution modes name theirs.
StringRef featureFor(Capability capability) {
  // They are listed in the order of their capabilities.
  size_t index =
      static_cast<size_t>(capability) - static_cast<size_t>(FlexibleCapability::Reductions);
  if (index < rt::coopmat2Features.size())
    return rt::coopmat2Features[index];
  switch (capability) {
  case Capability::Float16:
    return "shaderFloat16";
  case Capability::Int64:
    return "shaderInt64";
  case Capability::GroupNonUniformShuffle:
    return "subgroupShuffle";
  case Capability::PhysicalStorageBufferAddresses:
    return "bufferDeviceAddress";
  case Capability::Int8:
    return "shaderInt8";
  case Capability::StorageBuffer16BitAccess:
    return "storageBuffer16BitAccess";
  case Capability::StorageBuffer8BitAccess:
    return "storageBuffer8BitAccess";
  case Capability::VulkanMemoryModel:
    return "vulkanMemoryModel";
  case Capability::CooperativeMatrixKHR:
    return "cooperativeMatrix";
  case Capability::BFloat16TypeKHR:
    return "shaderBFloat16Type";
  case Capability::BFloat16CooperativeMatrixKHR:
    return "shaderBFloat16CooperativeMatrix";
  case Capability::DotProduct:
    return "shaderIntegerDotProduct";
  case Capability::GroupNonUniform:
    return "subgroupBasic";
  case Capability::Shader:
  case Capability::DotProductInput4x8BitPacked:
  case Capability::DenormPreserve:
  case Capability::RoundingModeRTE:
  case Capability::SignedZeroInfNanPreserve:
    return "";
  default:
    // No runtime knows this name, so the variant is refused and not run without its feature.
    return spirv::stringifyCapability(capability);
  }
}

class BinaryReader {
public:
  ModuleFacts read(ArrayRef<uint32_t> binary, uint32_t subgroupSize) {
    forEachInstruction(
        binary, [&](Opcode opcode, ArrayRef<uint32_t> operands) { visit(opcode, operands); });
    rt::Requirements &needs = facts.requirements;
    if (needs.features.contains("subgroupBasic") || needs.features.contains("cooperativeMatrix"))
      needs.subgroupSize = subgroupSize;
    needs.limits["maxPerStageDescriptorStorageBuffers"] = storageBindings.size();
    return facts;
  }

private:
  struct Matrix {
    std::string element;
    uint32_t rows, columns;
  };

  void visit(Opcode opcode, ArrayRef<uint32_t> operands) {
    switch (opcode) {
    case Opcode::OpCapability:
      if (StringRef feature = featureFor(static_cast<Capability>(operands[0])); !feature.empty())
        facts.requirements.features.emplace(feature);
      return;
    case Opcode::OpExecutionMode:
      return visitMode(static_cast<spirv::ExecutionMode>(operands[1]), operands.drop_front(2));
    case Opcode::OpDecorate:
      if (static_cast<spirv::Decoration>(operands[1]) == spirv::Decoration::Binding)
        bindings[operands[0]] = operands[2];
      return;
    case Opcode::OpConstant:
      constants[operands[1]] = operands[2];
      return;
    case Opcode::OpVariable:
      return visitVariable(static_cast<spirv::StorageClass>(operands[2]), operands[0], operands[1]);
    case Opcode::OpLoad:
    case Opcode::OpCooperativeMatrixLoadKHR:
      valueTypes[operands[1]] = operands[0];
      return;
    case Opcode::OpCooperativeMatrixMulAddKHR:
      return visitProduct(matrices[operands[0]], matrices[valueTypes[operands[2]]]);
    default:
      return visitType(opcode, operands);
    }
  }

  void visitType(Opcode opcode, ArrayRef<uint32_t> operands) {
    auto define = [&](uint64_t size) { bytes[operands[0]] = size; };
    switch (opcode) {
    case Opcode::OpTypeInt:
      scalarNames[operands[0]] = "i" + std::to_string(operands[1]);
      return define(operands[1] / 8);
    case Opcode::OpTypeFloat:
      // A third operand is an encoding, and bf16's is the only one used.
      scalarNames[operands[0]] = (operands.size() > 2 ? "bf" : "f") + std::to_string(operands[1]);
      return define(operands[1] / 8);
    case Opcode::OpTypeVector:
      return define(bytes.lookup(operands[1]) * operands[2]);
    case Opcode::OpTypeArray:
      return define(bytes.lookup(operands[1]) * constants.lookup(operands[2]));
    case Opcode::OpTypePointer:
      return define(bytes.lookup(operands[2]));
    case Opcode::OpTypeStruct:
      return define(
          std::accumulate(operands.begin() + 1, operands.end(), uint64_t{0},
                          [&](uint64_t sum, uint32_t id) { return sum + bytes.lookup(id); }));
    case Opcode::OpTypeCooperativeMatrixKHR:
      matrices[operands[0]] = {scalarNames[operands[1]], constants[operands[3]],
                               constants[operands[4]]};
      return;
    default:
      return;
    }
  }

  void visitMode(spirv::ExecutionMode mode, ArrayRef<uint32_t> values) {
    if (mode != spirv::ExecutionMode::LocalSize) {
      facts.requirements.features.insert(
          ("shader" + spirv::stringifyExecutionMode(mode) + "Float" + Twine(values[0])).str());
      return;
    }
    facts.workgroupSize = {values[0], values[1], values[2]};
    facts.requirements.limits["maxComputeWorkGroupInvocations"] =
        uint64_t{values[0]} * values[1] * values[2];
  }

  void visitVariable(spirv::StorageClass storage, uint32_t type, uint32_t id) {
    if (storage == spirv::StorageClass::Workgroup)
      facts.requirements.limits["maxComputeSharedMemorySize"] += bytes[type];
    else if (storage == spirv::StorageClass::PushConstant)
      facts.requirements.limits["maxPushConstantsSize"] = bytes[type];
    else if (storage == spirv::StorageClass::StorageBuffer)
      storageBindings.insert(bindings[id]);
  }

  void visitProduct(const Matrix &sum, const Matrix &lhs) {
    rt::FragmentShape shape{sum.rows,    sum.columns, lhs.columns,
                            lhs.element, lhs.element, sum.element};
    if (!llvm::is_contained(facts.requirements.fragments, shape))
      facts.requirements.fragments.push_back(shape);
  }

  ModuleFacts facts{};
  DenseSet<uint32_t> storageBindings;
  // All by result id. A pointer type has the size of its pointee.
  DenseMap<uint32_t, uint32_t> bindings, constants, valueTypes;
  DenseMap<uint32_t, uint64_t> bytes;
  std::map<uint32_t, std::string> scalarNames;
  std::map<uint32_t, Matrix> matrices;
};

} // namespace

ModuleFacts inspect(ArrayRef<uint32_t> binary, uint32_t subgroupSize) {
  return BinaryReader().read(binary, subgroupSize);
}

} // namespace iron
