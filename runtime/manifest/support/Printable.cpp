#include "iron/Manifest/Printable.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <optional>

namespace iron::rt {
namespace {

struct Character {
  uint32_t code;
  size_t bytes;
};

/// Nothing, unless `text` starts with well-formed UTF-8.
std::optional<Character> firstCharacter(std::string_view text) {
  auto lead = static_cast<uint8_t>(text[0]);
  size_t bytes = std::countl_one(lead);
  if (bytes == 0)
    return Character{lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size())
    return std::nullopt;
  uint32_t code = lead & (0x7fU >> bytes);
  for (char next : text.substr(1, bytes - 1)) {
    if ((next & 0xc0) != 0x80)
      return std::nullopt;
    code = code << 6 | (next & 0x3f);
  }
  constexpr uint32_t least[] = {0x80, 0x800, 0x10000};
  if (code < least[bytes - 2] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
    return std::nullopt;
  return Character{code, bytes};
}

/// C0, DEL and C1, Unicode's line breaks, and what changes the direction of text.
bool isControl(uint32_t code) {
  constexpr std::pair<uint32_t, uint32_t> ranges[] = {
      {0x00, 0x08},     {0x0b, 0x1f},     {0x7f, 0x9f},    {0x061c, 0x061c},
      {0x200e, 0x200f}, {0x2028, 0x202e}, {0x2066, 0x2069}};
  return std::ranges::any_of(
      ranges, [&](auto range) { return range.first <= code && code <= range.second; });
}

} // namespace

std::string printable(std::string_view text) {
  auto isPlain = [](char c) { return (c >= ' ' && c <= '~') || c == '\n'; };
  if (std::ranges::all_of(text, isPlain))
    return std::string(text);
  std::string shown;
  while (!text.empty()) {
    std::optional<Character> first = firstCharacter(text);
    size_t bytes = first ? first->bytes : 1;
    if (first && !isControl(first->code)) {
      shown += text.substr(0, bytes);
    } else {
      char escape[12];
      std::snprintf(escape, sizeof escape, first ? "\\u%04x" : "\\x%02x",
                    first ? first->code : static_cast<uint8_t>(text[0]));
      shown += escape;
    }
    text.remove_prefix(bytes);
  }
  return shown;
}

} // namespace iron::rt
