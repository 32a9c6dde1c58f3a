// What the verifiers of several families of ops share.

#ifndef IRON_LIB_DIALECT_VERIFIERS_H
#define IRON_LIB_DIALECT_VERIFIERS_H

#include "iron/Dialect/Dialect.h"

namespace iron {

/// Of a tile or a stage. A scalar's is empty.
inline llvm::ArrayRef<int64_t> shapeOf(mlir::Type type) {
  if (auto stage = llvm::dyn_cast<StageType>(type))
    return stage.getShape();
  auto tile = llvm::dyn_cast<mlir::RankedTensorType>(type);
  return tile ? tile.getShape() : llvm::ArrayRef<int64_t>();
}

inline mlir::Type elementOf(mlir::Type type) {
  auto stage = llvm::dyn_cast<StageType>(type);
  return stage ? stage.getElementType() : mlir::getElementTypeOrSelf(type);
}

/// There is an index for each of `rank` axes, in the shape of `accessed`.
inline mlir::LogicalResult verifyIndices(mlir::Operation *op, mlir::ValueRange indices, size_t rank,
                                         mlir::Type accessed) {
  if (indices.size() != rank)
    return op->emitOpError("needs ") << rank << " indices, but has " << indices.size();
  for (mlir::Type index : indices.getTypes())
    if (shapeOf(index) != shapeOf(accessed))
      return op->emitOpError("needs indices of the shape that it moves");
  return mlir::success();
}

inline mlir::LogicalResult verifyCombine(mlir::Operation *op, Combine kind, mlir::Type element) {
  bool arithmetic = llvm::is_contained(
      {Combine::Add, Combine::Mul, Combine::Min, Combine::Max, Combine::Exchange}, kind);
  if (kind == Combine::NanMax)
    return llvm::isa<mlir::FloatType>(element) ? mlir::success()
                                               : op->emitOpError("combines only floats by nanmax");
  if (llvm::isa<mlir::FloatType>(element) && !arithmetic)
    return op->emitOpError("cannot combine floats by ") << stringifyCombine(kind);
  return mlir::success();
}

inline mlir::LogicalResult verifyReduction(mlir::Operation *op, Combine kind, mlir::Type element) {
  if (kind == Combine::Exchange || element.getIntOrFloatBitWidth() < 32)
    return op->emitOpError("reduces f32, i32 or i64, and not by exchange");
  return verifyCombine(op, kind, element);
}

inline mlir::LogicalResult verifyAtomic(mlir::Operation *op, Combine kind, mlir::Type value,
                                        mlir::Value expected) {
  mlir::Type element = mlir::getElementTypeOrSelf(value);
  if (element.isInteger(1) || bytesOf(element) > kWordBytes)
    return op->emitOpError("works on elements of 8 to 32 bits");
  if (expected && (kind != Combine::Exchange || expected.getType() != value))
    return op->emitOpError("takes an expected element only for an exchange");
  return verifyCombine(op, kind, element);
}

} // namespace iron

#endif
