#include "iron/Target/SPIRV.h"

#include "mlir/Target/SPIRV/Serialization.h"

#include <spirv-tools/libspirv.hpp>

using namespace mlir;

namespace iron {

FailureOr<std::vector<uint32_t>> serialize(spirv::ModuleOp module) {
  SmallVector<uint32_t, 0> words;
  spirv::SerializationOptions options;
  options.emitSymbolName = false;
  if (failed(spirv::serialize(module, words, options)))
    return failure();

  spvtools::SpirvTools tools(SPV_ENV_VULKAN_1_1);
  std::string complaint;
  tools.SetMessageConsumer([&](spv_message_level_t, const char *, const spv_position_t &,
                               const char *message) { complaint += message; });
  if (!tools.Validate(words.data(), words.size()))
    return emitError(module.getLoc(), "Iron made invalid SPIR-V, which is a bug in Iron: ")
           << complaint;
  return std::vector<uint32_t>(words.begin(), words.end());
}

} // namespace iron
