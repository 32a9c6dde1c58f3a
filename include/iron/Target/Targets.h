// From a device's description to the targets that the passes read.

#ifndef IRON_TARGET_TARGETS_H
#define IRON_TARGET_TARGETS_H

#include "iron/Dialect/Dialect.h"
#include "iron/Manifest/DeviceDescription.h"

namespace iron {

/// Null for a shape that Iron does not use on `device`.
FragmentShapeAttr fragmentShapeFor(mlir::MLIRContext *context, const rt::DeviceDescription &device,
                                   const rt::FragmentShape &shape);

/// What a variant of `tier` may use on `device`, which must have that tier.
TargetAttr targetFor(mlir::MLIRContext *context, const rt::DeviceDescription &device,
                     rt::Tier tier);

} // namespace iron

#endif
