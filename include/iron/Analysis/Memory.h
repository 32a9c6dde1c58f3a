// Which memory an op touches.

#ifndef IRON_ANALYSIS_MEMORY_H
#define IRON_ANALYSIS_MEMORY_H

#include "iron/Dialect/Dialect.h"

namespace iron {

/// The name of the parameter behind a specialised tensor, or behind a global array.
mlir::StringAttr bufferNameOf(mlir::Value memory);

/// The names of the parameters that `kernel` writes.
llvm::DenseSet<mlir::StringAttr> writtenBuffers(KernelOp kernel);

/// The bytes of shared memory that a stage or an array takes, in multiples of 16.
int64_t sharedBytesOf(mlir::Type type);

} // namespace iron

#endif
