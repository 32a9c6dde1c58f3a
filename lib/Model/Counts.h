// How often a part of a kernel runs, as a manifest expression. It is that of the first thread of
// the first workgroup, with whatever is read from memory at its bound.

#ifndef IRON_LIB_MODEL_COUNTS_H
#define IRON_LIB_MODEL_COUNTS_H

#include "iron/Dialect/Dialect.h"

#include <variant>

namespace iron {

class Counts {
public:
  /// A number, or else an expression that is fit to be an operand.
  using Count = std::variant<int64_t, std::string>;

  /// Nothing if the host cannot tell.
  std::optional<Count> valueOf(mlir::Value scalar) { return valueOf(scalar, 0); }
  Count tripsOf(mlir::scf::ForOp loop);

private:
  std::optional<Count> valueOf(mlir::Value scalar, int depth);
  std::optional<Count> workOut(mlir::Value scalar, int depth);

  llvm::DenseMap<mlir::Value, std::optional<Count>> known;
};

std::string textOf(const Counts::Count &count);
Counts::Count product(const Counts::Count &a, const Counts::Count &b);

} // namespace iron

#endif
