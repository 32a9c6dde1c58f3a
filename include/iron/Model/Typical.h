// The sizes that a kernel's author expects it to get.

#ifndef IRON_MODEL_TYPICAL_H
#define IRON_MODEL_TYPICAL_H

#include "iron/Dialect/Dialect.h"

namespace iron {

struct TypicalRange {
  int64_t least, most;

  bool operator==(const TypicalRange &) const = default;
};

/// Of a dimension or a scalar, from the attribute `iron.typical = {M = array<i64: 1, 16>}`.
inline std::optional<TypicalRange> typicalRange(KernelOp kernel, llvm::StringRef name) {
  auto ranges = kernel->getAttrOfType<mlir::DictionaryAttr>("iron.typical");
  auto ends = ranges ? ranges.getAs<mlir::DenseI64ArrayAttr>(name) : nullptr;
  if (!ends || ends.size() != 2 || ends[0] < 0 || ends[0] > ends[1] || ends[1] > INT32_MAX)
    return std::nullopt;
  return TypicalRange{ends[0], ends[1]};
}

} // namespace iron

#endif
