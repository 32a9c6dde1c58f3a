// Variants repeat most of their fields, so a manifest may store each once, in its list "shared".

#ifndef IRON_MANIFEST_SHAREDFIELDS_H
#define IRON_MANIFEST_SHAREDFIELDS_H

#include "Json.h"

namespace iron::rt {

/// Replaces each list or object that several variants have by its position in "shared".
void shareFields(Json &manifest);
/// Refuses a position that is not there, and fields that would be too large if written out.
void checkSharedFields(const JsonNode &manifest);

} // namespace iron::rt

#endif // IRON_MANIFEST_SHAREDFIELDS_H
