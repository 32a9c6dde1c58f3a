// From a spirv.module to a validated binary, and to what that binary asks of a device.

#ifndef IRON_TARGET_SPIRV_H
#define IRON_TARGET_SPIRV_H

#include "iron/Manifest/Manifest.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"

namespace iron {

/// What the manifest says of a spirv.module: a dictionary of lists of strings.
constexpr llvm::StringLiteral kLaunchAttr = "iron.launch";
/// The words of its table buffer, if it has one.
constexpr llvm::StringLiteral kTableAttr = "iron.table";

/// Fails, with a diagnostic, unless SPIRV-Tools finds the binary valid for Vulkan 1.1.
mlir::FailureOr<std::vector<uint32_t>> serialize(mlir::spirv::ModuleOp module);

/// As text, or nothing if the binary is malformed.
std::optional<std::string> disassemble(llvm::ArrayRef<uint32_t> binary);

/// Visits each instruction of a well-formed binary, with its operands.
void forEachInstruction(
    llvm::ArrayRef<uint32_t> binary,
    llvm::function_ref<void(mlir::spirv::Opcode, llvm::ArrayRef<uint32_t>)> visit);

struct ModuleFacts {
  rt::Requirements requirements;
  std::array<uint32_t, 3> workgroupSize;
};

/// Reads a valid binary. If it uses subgroups, they must be `subgroupSize` wide.
ModuleFacts inspect(llvm::ArrayRef<uint32_t> binary, uint32_t subgroupSize);

} // namespace iron

#endif
