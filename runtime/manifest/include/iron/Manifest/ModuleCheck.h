// A driver may do anything with a module that does not fit its pipeline's layout, so a manifest's
// word is not taken for it.

#ifndef IRON_MANIFEST_MODULECHECK_H
#define IRON_MANIFEST_MODULECHECK_H

#include "iron/Manifest/Manifest.h"

#include <span>

namespace iron::rt {

/// Throws Error unless `code` has the entry point, workgroup size, bindings and argument blocks
/// that `variant` describes, and writes no `in` tensor. It takes any words, in one pass.
void checkModule(std::span<const uint32_t> code, const Entry &entry, const Variant &variant);

} // namespace iron::rt

#endif // IRON_MANIFEST_MODULECHECK_H
