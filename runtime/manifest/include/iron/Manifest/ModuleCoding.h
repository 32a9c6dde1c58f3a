// A lossless coding of SPIR-V in which like code has like bytes, whatever its IDs, so that deflate
// finds the repeats within and between modules. docs/bundle-format.md specifies it.

#ifndef IRON_MANIFEST_MODULECODING_H
#define IRON_MANIFEST_MODULECODING_H

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace iron::rt {

/// Throws Error unless the words are a header and whole instructions.
std::string encodeModule(std::span<const uint32_t> words);
/// Throws Error if `code` is damaged.
std::vector<uint32_t> decodeModule(std::string_view code);

} // namespace iron::rt

#endif // IRON_MANIFEST_MODULECODING_H
