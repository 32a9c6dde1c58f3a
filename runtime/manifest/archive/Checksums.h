// The sums that show whether a bundle is as it was written.

#ifndef IRON_MANIFEST_CHECKSUMS_H
#define IRON_MANIFEST_CHECKSUMS_H

#include <cstdint>
#include <string>
#include <string_view>

namespace iron::rt {

/// ZIP's.
uint32_t crc32(std::string_view bytes);
/// 64 hex digits.
std::string sha256(std::string_view bytes);
/// Fletcher's two sums of 32-bit words, modulo 2^64, as 32 hex digits. It runs at memory's speed.
std::string fletcher(std::string_view bytes);

} // namespace iron::rt

#endif // IRON_MANIFEST_CHECKSUMS_H
