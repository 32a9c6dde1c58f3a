// The levels of `precision="fast"`, which iron-narrow-dots carries out.

#ifndef IRON_TRANSFORMS_NARROWING_H
#define IRON_TRANSFORMS_NARROWING_H

#include "iron/Dialect/Dialect.h"

namespace iron {

/// The values of the choice `fast`. Each allows what those before it do.
enum class Narrowing : uint8_t { None, Operands, Sums };

inline Narrowing narrowingOf(KernelOp kernel) {
  return static_cast<Narrowing>(std::clamp<int64_t>(kernel.getChoice("fast").value_or(0), 0,
                                                    static_cast<int64_t>(Narrowing::Sums)));
}

inline void setNarrowing(KernelOp kernel, Narrowing level) {
  kernel.setChoice("fast", static_cast<int64_t>(level));
}

/// Whether the types of `kernel`'s dots leave any work for `level` itself on `target`.
bool mayNarrow(KernelOp kernel, TargetAttr target, Narrowing level);

} // namespace iron

#endif
