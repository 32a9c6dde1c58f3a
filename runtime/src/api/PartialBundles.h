// Bundles with pending variants. Only Python's bindings have any, so this is outside the C API.

#ifndef IRON_RUNTIME_API_PARTIALBUNDLES_H
#define IRON_RUNTIME_API_PARTIALBUNDLES_H

#include "iron/runtime.h"

#include <optional>
#include <string>
#include <utility>

namespace iron::rt {

/// As iron_bundle_load_memory, which refuses pending variants.
iron_status loadPartialBundle(std::string_view bytes, iron_bundle **bundle);
/// The entry and index of the pending variant that made this thread's latest failure, if one did.
std::optional<std::pair<std::string, size_t>> lastPendingVariant();

} // namespace iron::rt

#endif // IRON_RUNTIME_API_PARTIALBUNDLES_H
