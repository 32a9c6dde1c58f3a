// The iron dialect: its types, attributes and ops.

#ifndef IRON_DIALECT_DIALECT_H
#define IRON_DIALECT_DIALECT_H

#include "iron/Dialect/AxisShare.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace iron {

class AxisLayoutAttr;

/// The widest single memory access.
constexpr int64_t kMaxAccessBytes = 16;
constexpr int64_t kWordBytes = 4;

/// The most elements in one tile.
constexpr int64_t kMaxTileElements = 1 << 20;

/// The most elements in a tile of a thread-level kernel, which each thread holds whole.
constexpr int64_t kMaxShortVector = 256;

/// The most elements in a constant table: the language's limit, and a zero that gate-types adds.
constexpr int64_t kMaxTableLength = (1 << 16) + 1;

/// Marks an `scf.for` that indexes a thread's registers, which the driver should unroll. With the
/// value false, it marks one that the driver should not.
constexpr llvm::StringLiteral kUnrollAttr = "iron.unroll";

/// Marks float arithmetic that the driver must neither fuse, reorder nor drop.
constexpr llvm::StringLiteral kExactAttr = "iron.exact";

/// Marks an `arith.truncf` whose operand is known to need no rounding.
constexpr llvm::StringLiteral kLosslessAttr = "iron.lossless";

bool isScalar(mlir::Type type);
bool isTile(mlir::Type type);

/// The bytes that a scalar or vector takes in memory. An `i1` takes a word.
int64_t bytesOf(mlir::Type type);

/// The dtype that a signless type stands for, unless `as` names another: `f16`, `i32`, `bool`.
std::string dtypeOf(mlir::Type element);

/// A parameter's axis without the `batch(...)` that may enclose it.
llvm::StringRef withoutBatch(llvm::StringRef axis);

} // namespace iron

#include "iron/Dialect/Dialect.h.inc"
#include "iron/Dialect/Enums.h.inc"

#define GET_TYPEDEF_CLASSES
#include "iron/Dialect/Types.h.inc"

#include "iron/Dialect/LayoutInterface.h.inc"

#define GET_ATTRDEF_CLASSES
#include "iron/Dialect/Attributes.h.inc"

#include "iron/Dialect/Interfaces.h.inc"

#define GET_OP_CLASSES
#include "iron/Dialect/Ops.h.inc"

#endif
