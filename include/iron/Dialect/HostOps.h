// `iron.op`, and the ops that only its body holds.

#ifndef IRON_DIALECT_HOSTOPS_H
#define IRON_DIALECT_HOSTOPS_H

#include "iron/Dialect/Dialect.h"

#define GET_OP_CLASSES
#include "iron/Dialect/HostOps.h.inc"

namespace iron {

/// What `tensor` is a view of, or else itself.
mlir::Value sourceOf(mlir::Value tensor);

} // namespace iron

#endif
