#include "iron/Target/SPIRV.h"

#include "iron/Manifest/ModuleTable.h"
#include "iron/Target/MissingInstruction.h"

#include "mlir/Target/SPIRV/SPIRVBinaryUtils.h"
#include "mlir/Target/SPIRV/Serialization.h"

#include <spirv-tools/libspirv.hpp>

using namespace mlir;

namespace iron {

/// The debug section follows the execution modes.
static void addTable(std::vector<uint32_t> &binary, ArrayRef<int32_t> table) {
  ptrdiff_t place = 0;
  forEachInstruction(binary, [&](spirv::Opcode opcode, ArrayRef<uint32_t> operands) {
    if (opcode == spirv::Opcode::OpExecutionMode)
      place = operands.end() - binary.data();
  });
  std::vector<uint32_t> added =
      rt::tableInstructions(std::vector<uint32_t>(table.begin(), table.end()));
  binary.insert(binary.begin() + place, added.begin(), added.end());
}

FailureOr<std::vector<uint32_t>> serialize(spirv::ModuleOp module) {
  SmallVector<uint32_t, 0> linked;
  spirv::SerializationOptions options;
  options.emitSymbolName = false;
  if (failed(spirv::serialize(module, linked, options)))
    return failure();
  std::vector<uint32_t> words = fillMissingInstructions(linked);
  if (auto table = module->getAttrOfType<DenseI32ArrayAttr>(kTableAttr))
    addTable(words, table);

  spvtools::SpirvTools tools(SPV_ENV_VULKAN_1_1);
  std::string complaint;
  tools.SetMessageConsumer([&](spv_message_level_t, const char *, const spv_position_t &,
                               const char *message) { complaint += message; });
  if (!tools.Validate(words.data(), words.size()))
    return emitError(module.getLoc(), "Iron made invalid SPIR-V, which is a bug in Iron: ")
           << complaint;
  return words;
}

std::optional<std::string> disassemble(ArrayRef<uint32_t> binary) {
  std::string text;
  if (!spvtools::SpirvTools(SPV_ENV_VULKAN_1_3)
           .Disassemble(binary.data(), binary.size(), &text,
                        SPV_BINARY_TO_TEXT_OPTION_INDENT |
                            SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES))
    return std::nullopt;
  return text;
}

void forEachInstruction(ArrayRef<uint32_t> binary,
                        function_ref<void(spirv::Opcode, ArrayRef<uint32_t>)> visit) {
  for (binary = binary.drop_front(spirv::kHeaderWordCount); !binary.empty();) {
    uint32_t length = binary.front() >> 16;
    visit(static_cast<spirv::Opcode>(binary.front() & 0xffff), binary.slice(1, length - 1));
    binary = binary.drop_front(length);
  }
}

} // namespace iron
