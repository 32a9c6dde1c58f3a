// The module-level parts of a kernel's spirv.module: its variables, ABI and capabilities.

#ifndef IRON_LIB_CONVERSION_IRONTOSPIRV_MODULEBUILDER_H
#define IRON_LIB_CONVERSION_IRONTOSPIRV_MODULEBUILDER_H

#include "iron/Dialect/Dialect.h"
#include "iron/Target/MissingInstruction.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"

namespace iron {

namespace spirv = mlir::spirv;

class ModuleBuilder {
public:
  /// Makes the module before `kernel`, and leaves `builder` in its entry function.
  explicit ModuleBuilder(KernelOp kernel);

  /// Completes the function, and declares what was used.
  void finish();
  void abandon() { module.erase(); }

  /// The SPIR-V type of a value.
  mlir::Type convert(mlir::Type type);
  void require(spirv::Capability capability) { capabilities.insert(capability); }

  mlir::Value constant(int64_t value);
  /// A function-local variable.
  mlir::Value variable(mlir::Type type);
  /// A pointer to one of a table's words, in a function-local array or in the table buffer.
  mlir::Value tableEntry(mlir::ElementsAttr words, mlir::Value index);
  /// A scalar built-in, or one component of a vector one.
  mlir::Value builtIn(spirv::BuiltIn which, std::optional<int> component = std::nullopt);
  mlir::Value argument(mlir::StringAttr expression);
  /// Whether one of the kernel's `specializations` has one of these values.
  mlir::Value settingIn(mlir::StringAttr name, llvm::ArrayRef<mlir::Attribute> values);
  /// A pointer to element `index` of a buffer, seen as an array of `unit`. `at` is the op's, if
  /// any.
  mlir::Value bufferElement(BufferOp op, mlir::Type unit, mlir::Value index, mlir::Value at);
  /// A pointer to the shared arena, an array of `arenaUnitBytes` words or vectors.
  mlir::Value arena();
  /// A pointer to a new shared array, outside the arena.
  mlir::Value sharedWords(int64_t count);

  /// Adds a function with no body yet.
  spirv::FuncOp addFunction(const llvm::Twine &name, mlir::FunctionType type);
  /// Defines a function for missing instructions to name, unless there is one.
  void callback(llvm::StringRef name, mlir::FunctionType type,
                llvm::function_ref<mlir::Value(mlir::ValueRange)> body);
  mlir::Value missingInstruction(const MissingInstruction &instruction, mlir::Type type,
                                 mlir::Value operand);

  mlir::ImplicitLocOpBuilder builder;
  KernelOp kernel;
  TargetAttr target;
  /// Fragments need it. The older model runs on more devices.
  bool usesVulkanMemoryModel = false;
  bool usesAddresses = false;
  int64_t arenaUnitBytes = kWordBytes;
  /// The tensors that the kernel writes, and those among them whose accesses a barrier orders.
  llvm::DenseSet<mlir::StringAttr> written, ordered;

private:
  void survey();
  void placeIfLarge(mlir::ElementsAttr words);
  spirv::GlobalVariableOp global(const llvm::Twine &name, mlir::Type pointee,
                                 spirv::StorageClass storage);
  mlir::Value addressOf(spirv::GlobalVariableOp variable);
  mlir::Value deviceAddress(BufferOp op);
  void declareExecutionModes();
  spirv::FuncOp linkedFunction(llvm::StringRef name, mlir::FunctionType type,
                               spirv::LinkageType linkage);

  spirv::ModuleOp module;
  spirv::FuncOp function;
  llvm::SetVector<spirv::Capability> capabilities;
  llvm::SetVector<mlir::Attribute> bindings, arguments;
  llvm::SmallVector<mlir::Attribute> inputs;
  llvm::StringMap<spirv::GlobalVariableOp> globals;
  llvm::DenseMap<mlir::StringAttr, spirv::SpecConstantOp> settings;
  llvm::DenseMap<mlir::Attribute, mlir::Value> tables;
  /// The words of the table buffer, and where in it each large table starts.
  llvm::SmallVector<int32_t, 0> tableWords;
  llvm::DenseMap<mlir::Attribute, int64_t> tableStarts;
  llvm::DenseMap<std::pair<mlir::Attribute, mlir::Type>, spirv::FuncOp> linked;
  bool usesFloats = false, usesHalves = false;
};

} // namespace iron

#endif
