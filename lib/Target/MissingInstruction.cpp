#include "iron/Target/MissingInstruction.h"

#include "iron/Target/SPIRV.h"

#include "mlir/Target/SPIRV/SPIRVBinaryUtils.h"
#include "llvm/Support/FormatVariadic.h"

#include <set>

using namespace mlir;
using spirv::Opcode;

namespace iron {
namespace {

bool isLinkage(Opcode opcode, ArrayRef<uint32_t> operands) {
  return opcode == Opcode::OpDecorate &&
         static_cast<spirv::Decoration>(operands[1]) == spirv::Decoration::LinkageAttributes;
}

/// A module's linked functions, by result id and by name.
struct Linked {
  explicit Linked(ArrayRef<uint32_t> binary) {
    forEachInstruction(binary, [&](Opcode opcode, ArrayRef<uint32_t> operands) {
      if (!isLinkage(opcode, operands))
        return;
      unsigned word = 2;
      StringRef name = spirv::decodeStringLiteral(operands, word);
      if (static_cast<spirv::LinkageType>(operands.back()) == spirv::LinkageType::Export)
        callbacks[name] = operands[0];
      else
        capabilities.insert(
            (missing[operands[0]] = MissingInstruction::fromLinkageName(name)).capability);
    });
  }

  DenseMap<uint32_t, MissingInstruction> missing;
  llvm::StringMap<uint32_t> callbacks;
  std::set<FlexibleCapability> capabilities;
};

} // namespace

std::string MissingInstruction::linkageName() const {
  return llvm::formatv("{0},{1},{2},{3}", opcode, static_cast<uint32_t>(capability),
                       literal ? std::to_string(*literal) : "", callback);
}

MissingInstruction MissingInstruction::fromLinkageName(StringRef name) {
  SmallVector<StringRef> fields;
  name.split(fields, ',');
  fields.resize(4);
  auto number = [](StringRef text) {
    uint32_t value = 0;
    return text.getAsInteger(10, value) ? std::nullopt : std::optional(value);
  };
  return {number(fields[0]).value_or(0),
          static_cast<FlexibleCapability>(number(fields[1]).value_or(0)), number(fields[2]),
          fields[3].str()};
}

std::vector<uint32_t> fillMissingInstructions(ArrayRef<uint32_t> binary) {
  constexpr uint32_t kFMax = 40, kNMax = 80;
  Linked linked(binary);
  std::vector<uint32_t> words = binary.take_front(spirv::kHeaderWordCount);
  auto append = [&](Opcode opcode, ArrayRef<uint32_t> operands) {
    words.push_back(spirv::getPrefixedOpcode(operands.size() + 1, opcode));
    llvm::append_range(words, operands);
  };
  bool isDeclared = linked.missing.empty(), inImport = false;
  forEachInstruction(binary, [&](Opcode opcode, ArrayRef<uint32_t> operands) {
    if (opcode != Opcode::OpCapability && !std::exchange(isDeclared, true)) {
      for (FlexibleCapability capability : linked.capabilities)
        append(Opcode::OpCapability, static_cast<uint32_t>(capability));
      SmallVector<uint32_t> extension;
      spirv::encodeStringLiteralInto(extension, "SPV_NV_cooperative_matrix2");
      append(Opcode::OpExtension, extension);
    }
    if (opcode == Opcode::OpFunction)
      inImport = linked.missing.contains(operands[1]);
    if (inImport || isLinkage(opcode, operands))
      return;
    // The dialect has no NMax, and FMax leaves its result undefined for a NaN.
    if (opcode == Opcode::OpExtInst && operands[3] == kFMax)
      return append(opcode,
                    {operands[0], operands[1], operands[2], kNMax, operands[4], operands[5]});
    if (opcode != Opcode::OpFunctionCall || !linked.missing.contains(operands[2]))
      return append(opcode, operands);

    const MissingInstruction &instruction = linked.missing.at(operands[2]);
    SmallVector<uint32_t> filled{operands[0], operands[1], operands[3]};
    if (instruction.literal)
      filled.push_back(*instruction.literal);
    if (!instruction.callback.empty())
      filled.push_back(linked.callbacks.at(instruction.callback));
    append(static_cast<Opcode>(instruction.opcode), filled);
  });
  return words;
}

} // namespace iron
