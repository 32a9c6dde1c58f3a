// The const that every entry takes without listing it.

#ifndef IRON_MANIFEST_PRECISION_H
#define IRON_MANIFEST_PRECISION_H

namespace iron::rt {

/// Only a variant that gives up precision has this constant, so the others serve either value.
inline constexpr const char *precisionName = "precision";
inline constexpr const char *exactPrecision = "exact", *fastPrecision = "fast";

} // namespace iron::rt

#endif // IRON_MANIFEST_PRECISION_H
