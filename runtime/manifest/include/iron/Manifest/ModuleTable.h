// A module's large constant tables. Drivers copy a constant array for each thread, or take minutes
// to compile one, so the module reads them from a buffer, and carries its words as text.

#ifndef IRON_MANIFEST_MODULETABLE_H
#define IRON_MANIFEST_MODULETABLE_H

#include <cstdint>
#include <span>
#include <vector>

namespace iron::rt {

/// The instructions that carry `table`, for a module's debug section.
std::vector<uint32_t> tableInstructions(std::span<const uint32_t> table);

/// Whether a whole instruction is one of those.
bool carriesTable(std::span<const uint32_t> instruction);

/// Removes them from a module that has passed `checkModule`, and returns their words.
std::vector<uint32_t> takeTable(std::vector<uint32_t> &module);

} // namespace iron::rt

#endif // IRON_MANIFEST_MODULETABLE_H
