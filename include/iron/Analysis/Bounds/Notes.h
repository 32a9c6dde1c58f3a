// What a front end knows of a kernel's integers, and its ops do not say. Notes are optional.
//
//   %r = arith.addi %a, %b {iron.unsigned = array<i32: 0, 1>} : i32
//
// says which operands the author takes as unsigned, and
//
//   builtin.unrealized_conversion_cast %i, %n : i32, i32 to i32 {iron.range = [unit, 0, -2]}
//
// says what the ops that made `%i` come to: here, a value of `range(%n, 0, -2)`. Each `unit` stands
// for the next operand. There are also `iron.remainder`, `iron.left_shift` and `iron.right_shift`,
// with NumPy's meaning. The cast only holds the values together, and nothing may use its result.
//
//   %r = arith.muli %a, %b {iron.speculated = "mode"} : i32
//
// says that the author wrote the op in a branch on that setting.

#ifndef IRON_ANALYSIS_BOUNDS_NOTES_H
#define IRON_ANALYSIS_BOUNDS_NOTES_H

#include "iron/Dialect/Dialect.h"

namespace iron::bounds {

struct Note {
  enum class Function : uint8_t { Range, Remainder, LeftShift, RightShift };
  Function function;
  llvm::SmallVector<mlir::OpFoldResult, 3> arguments;
};

/// Nothing unless `op` is a well-formed note, which is about its first operand.
std::optional<Note> readNote(mlir::Operation *op);

struct Notes {
  /// Takes them out of the kernel.
  explicit Notes(KernelOp kernel);

  llvm::DenseMap<mlir::Value, Note> byValue;
  /// With those of ops that can only be unsigned, such as `arith.divui`.
  llvm::DenseSet<mlir::OpOperand *> unsignedOperands;
  llvm::DenseMap<mlir::Operation *, llvm::StringRef> speculated;
};

} // namespace iron::bounds

#endif
