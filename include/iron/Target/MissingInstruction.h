// Instructions that the spirv dialect lacks. Each is written as a call to an imported function
// whose linkage name describes it, and is put in place once the module is a binary.

#ifndef IRON_TARGET_MISSINGINSTRUCTION_H
#define IRON_TARGET_MISSINGINSTRUCTION_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <optional>
#include <vector>

namespace iron {

/// Those of SPV_NV_cooperative_matrix2, by their numbers.
enum class FlexibleCapability : uint16_t { Reductions = 5430, Conversions, PerElement };

struct MissingInstruction {
  uint32_t opcode;
  FlexibleCapability capability;
  /// These follow the call's own operand: a literal, and the exported function of this name.
  std::optional<uint32_t> literal;
  std::string callback;

  std::string linkageName() const;
  static MissingInstruction fromLinkageName(llvm::StringRef name);
};

/// The binary with each such call replaced, and with no linkage left.
std::vector<uint32_t> fillMissingInstructions(llvm::ArrayRef<uint32_t> binary);

} // namespace iron

#endif
