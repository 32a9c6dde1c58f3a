// A kernel's integers as its first thread has them, which tell how often each loop runs. What is
// read from memory is taken to be at its bound.

#ifndef IRON_LIB_MODEL_FIRSTTHREAD_H
#define IRON_LIB_MODEL_FIRSTTHREAD_H

#include "Count.h"
#include "iron/Dialect/Dialect.h"

namespace iron {

class FirstThread {
public:
  explicit FirstThread(KernelOp kernel) : kernel(kernel) {}

  /// Nothing if the host cannot tell.
  std::optional<Count> valueOf(mlir::Value scalar, int depth = 0);
  Count tripsOf(mlir::scf::ForOp loop);

private:
  std::optional<Count> workOut(mlir::Value scalar, int depth);
  std::optional<Count> argument(mlir::Value scalar) const;
  std::optional<Count> choice(mlir::OpResult result, int depth);

  KernelOp kernel;
  llvm::DenseMap<mlir::Value, std::optional<Count>> known;
};

} // namespace iron

#endif
