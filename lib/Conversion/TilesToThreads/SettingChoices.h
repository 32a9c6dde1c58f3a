#ifndef IRON_LIB_CONVERSION_TILESTOTHREADS_SETTINGCHOICES_H
#define IRON_LIB_CONVERSION_TILESTOTHREADS_SETTINGCHOICES_H

#include "iron/Dialect/Dialect.h"

namespace iron {

class Distributor;

/// A select between f32 tiles by a const, with the elementwise ops that only it needs. Seven
/// activations make one such choice. It becomes one loop over a thread's elements, where a recipe
/// would spell every side out for each element of a vector.
class SettingChoices {
public:
  explicit SettingChoices(KernelOp kernel);

  bool contains(mlir::Operation *op) const { return roots.contains(op); }
  /// Does nothing until `op` is the last of its choice.
  void distribute(Distributor &state, mlir::Operation *op) const;

private:
  llvm::DenseMap<mlir::Operation *, mlir::Operation *> roots;
  /// Each root's ops, last first.
  llvm::DenseMap<mlir::Operation *, llvm::SmallVector<mlir::Operation *>> members;
};

} // namespace iron

#endif
