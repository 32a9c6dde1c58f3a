// Which memory an op touches.

#ifndef IRON_ANALYSIS_MEMORY_H
#define IRON_ANALYSIS_MEMORY_H

#include "iron/Dialect/Dialect.h"

namespace iron {

/// The parameter behind a specialised tensor or a global array, or null. Parameters that may be
/// the same memory give the same name.
mlir::StringAttr memoryNameOf(mlir::Value memory);

/// The names of the memories that `kernel` writes.
llvm::DenseSet<mlir::StringAttr> writtenMemories(KernelOp kernel);

/// The bytes of shared memory that a stage or an array takes, in multiples of 16.
int64_t sharedBytesOf(mlir::Type type);

/// The bytes of shared memory that `op` reserves, if any.
int64_t reservedBytesOf(mlir::Operation *op);

/// The shared memory that a layout change may take, with its padding.
int64_t conversionBytes(KernelOp kernel);

} // namespace iron

#endif
