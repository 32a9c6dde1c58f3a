// How long a launch should take. The compiler keeps variants by this, and the runtime picks one.

#ifndef IRON_MANIFEST_ESTIMATE_H
#define IRON_MANIFEST_ESTIMATE_H

#include "iron/Manifest/Manifest.h"

namespace iron::rt {

/// On a device of `cores`, or if that is 0 on a usual one of the variant's family. NaN if the
/// variant has no estimate, or if it cannot be worked out for this call.
double estimateSeconds(const Variant &variant, const Scope &call, uint32_t cores);

} // namespace iron::rt

#endif // IRON_MANIFEST_ESTIMATE_H
