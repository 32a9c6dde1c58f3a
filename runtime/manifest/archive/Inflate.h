// Decompression, written here so that the runtime is one library with nothing to ship beside it.

#ifndef IRON_MANIFEST_INFLATE_H
#define IRON_MANIFEST_INFLATE_H

#include <span>
#include <string_view>

namespace iron::rt {

/// Whether `packed` starts with a DEFLATE stream (RFC 1951) that exactly fills `out`.
bool inflate(std::string_view packed, std::span<char> out);

} // namespace iron::rt

#endif // IRON_MANIFEST_INFLATE_H
