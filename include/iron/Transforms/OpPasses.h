// The passes over `iron.op`. OpPasses.td describes them.

#ifndef IRON_TRANSFORMS_OPPASSES_H
#define IRON_TRANSFORMS_OPPASSES_H

#include "iron/Dialect/HostOps.h"
#include "mlir/Pass/Pass.h"

namespace iron {

#define GEN_PASS_DECL
#include "iron/Transforms/OpPasses.h.inc"

#define GEN_PASS_REGISTRATION
#include "iron/Transforms/OpPasses.h.inc"

} // namespace iron

#endif
