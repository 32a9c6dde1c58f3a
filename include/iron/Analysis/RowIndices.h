// Gathers and scatters that move whole rows.

#ifndef IRON_ANALYSIS_ROWINDICES_H
#define IRON_ANALYSIS_ROWINDICES_H

#include "iron/Dialect/Dialect.h"

namespace iron {

/// Whether `op` is a gather or a scatter whose tile's rows are sure to lie along the tensor's, as
/// in `x[pages[:, None], start + iron.arange(n)]`. Along the tile's last axis, the last index then
/// counts up by one, and the others stay as they are.
bool indexesRows(mlir::Operation *op);

/// Whether `tile` is read from a tensor a row at a time, by a load or by such a gather.
bool isLoaded(mlir::Value tile);
/// Whether `tile` is written to one in that way.
bool isStored(mlir::Value tile);

} // namespace iron

#endif
