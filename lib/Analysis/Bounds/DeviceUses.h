// Which of a kernel's ops the device runs. The rest are unused, or only for the host.

#ifndef IRON_ANALYSIS_BOUNDS_DEVICEUSES_H
#define IRON_ANALYSIS_BOUNDS_DEVICEUSES_H

#include "iron/Dialect/Dialect.h"

namespace iron::bounds {

class DeviceUses {
public:
  DeviceUses(KernelOp kernel, bool readsGrid) : readsGrid(readsGrid) { mark(*kernel.getBody()); }

  /// It lacks the yields of branches.
  llvm::DenseSet<mlir::Operation *> ops;
  llvm::DenseSet<mlir::Value> values;

private:
  /// These return whether anything runs.
  bool mark(mlir::Block &block);
  bool markInside(mlir::Operation &op);

  bool readsGrid;
};

} // namespace iron::bounds

#endif
