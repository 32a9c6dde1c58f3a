// The frame of a pass that writes a kernel's body anew, op by op, with other types.

#ifndef IRON_TRANSFORMS_REBUILDER_H
#define IRON_TRANSFORMS_REBUILDER_H

#include "iron/Dialect/Emitter.h"

namespace iron {

/// Each old value stands for any number of new ones. Unlike a dialect conversion it goes strictly
/// in program order, so a subclass may keep state and put work off until a value is used.
class Rebuilder {
public:
  explicit Rebuilder(KernelOp kernel) : emit(kernel), kernel(kernel) {}
  virtual ~Rebuilder() = default;

  /// Replaces the body, or leaves it as it was and reports why.
  mlir::LogicalResult run();

  llvm::ArrayRef<mlir::Value> lookUpAll(mlir::Value old) const { return mapping.at(old); }
  Num lookUp(mlir::Value old) { return emit(lookUpAll(old).front()); }
  llvm::SmallVector<mlir::Value> lookUp(mlir::ValueRange old) const;
  void map(mlir::Value old, llvm::ArrayRef<mlir::Value> replacements) {
    mapping[old] = llvm::to_vector<1>(replacements);
  }

  Emitter emit;
  KernelOp kernel;

protected:
  virtual llvm::SmallVector<mlir::Type> convert(mlir::Type type) = 0;
  virtual mlir::LogicalResult rebuild(mlir::Operation *op) = 0;

  /// The same op on the new values and types, with its regions rebuilt.
  mlir::LogicalResult copy(mlir::Operation *op);

private:
  mlir::LogicalResult rebuildBlock(mlir::Block &from, mlir::Block &to);

  llvm::DenseMap<mlir::Value, llvm::SmallVector<mlir::Value, 1>> mapping;
};

} // namespace iron

#endif
