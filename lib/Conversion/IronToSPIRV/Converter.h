// The state of convert-iron-to-spirv, shared by the files that lower each family of ops.

#ifndef IRON_LIB_CONVERSION_IRONTOSPIRV_CONVERTER_H
#define IRON_LIB_CONVERSION_IRONTOSPIRV_CONVERTER_H

#include "ModuleBuilder.h"

#include "mlir/IR/IRMapping.h"

namespace iron {

class Converter : public ModuleBuilder {
public:
  using ModuleBuilder::ModuleBuilder;

  /// Converts all but the terminator.
  mlir::LogicalResult convertBlock(mlir::Block &block);

private:
  // Arithmetic.cpp
  mlir::Value convertArithmetic(mlir::Operation *op);
  mlir::Value createByName(llvm::StringRef name, mlir::Operation *op);

  // ControlFlow.cpp
  mlir::LogicalResult convertIf(mlir::scf::IfOp op);
  mlir::LogicalResult convertFor(mlir::scf::ForOp op);
  mlir::LogicalResult convertWhile(mlir::scf::WhileOp op);
  mlir::LogicalResult emitSelection(mlir::Value condition,
                                    llvm::function_ref<mlir::LogicalResult()> then,
                                    llvm::function_ref<mlir::LogicalResult()> otherwise = nullptr);
  mlir::LogicalResult emitLoop(spirv::LoopControl control, llvm::function_ref<mlir::Value()> test,
                               llvm::function_ref<mlir::LogicalResult()> body,
                               llvm::function_ref<void()> advance);
  llvm::SmallVector<mlir::Value> variablesFor(mlir::TypeRange types);
  void assign(mlir::ValueRange variables, mlir::ValueRange old);
  void fetch(mlir::ValueRange old, mlir::ValueRange variables);

  // Fragments.cpp
  mlir::Value convertFragments(mlir::Operation *op);
  mlir::Value reduceFragment(FragmentReduceOp op);
  mlir::Value placesOfFragment(FragmentPlacesOp op);

  // Memory.cpp
  bool convertMemory(mlir::Operation *op);
  llvm::SmallVector<mlir::Value> pointersTo(mlir::TypedValue<ArrayType> array, mlir::Value index,
                                            mlir::Type accessed);
  llvm::SmallVector<mlir::Value> pointersWithinUnit(mlir::Value array, mlir::Value index,
                                                    int64_t words);
  mlir::Value arenaIndex(mlir::Value array, mlir::Value index, int64_t indexBytes,
                         int64_t unitBytes);
  spirv::MemoryAccessAttr accessTo(mlir::TypedValue<ArrayType> array);
  mlir::IntegerAttr alignmentOf(mlir::TypedValue<ArrayType> array, mlir::Type accessed);
  mlir::Value read(ReadOp op);
  void write(WriteOp op);
  mlir::Value atomic(AtomicOp op);
  void barrier(BarrierOp op);

  mlir::Value convertPlace(mlir::Operation *op);
  mlir::LogicalResult convertRoutine(RoutineOp op);

  mlir::IRMapping values;
  /// Those of loops that have ended, for later loops to count in.
  llvm::SmallVector<mlir::Value> freeCounters;
  /// The first routine with each body, and the function that it became.
  llvm::SmallVector<std::pair<RoutineOp, spirv::FuncOp>> routines;
};

} // namespace iron

#endif
