// The levels of `precision="fast"`, which iron-narrow-dots carries out.

#ifndef IRON_TRANSFORMS_NARROWING_H
#define IRON_TRANSFORMS_NARROWING_H

#include "iron/Dialect/Dialect.h"

namespace iron {

/// Whether the types of `kernel`'s dots leave any work for `level` itself on `target`.
bool mayNarrow(KernelOp kernel, TargetAttr target, Narrowing level);

} // namespace iron

#endif
