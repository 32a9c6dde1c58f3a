#include "iron/Manifest/Types.h"
#include "iron/Manifest/Text.h"

#include <array>
#include <charconv>

namespace iron::rt {

static constexpr std::array tierNames = {"plain", "subgroup", "coopmat", "coopmat2"};

const char *tierName(Tier tier) { return tierNames[static_cast<size_t>(tier)]; }

std::optional<Tier> parseTier(std::string_view name) {
  for (size_t i = 0; i < tierNames.size(); ++i)
    if (name == tierNames[i])
      return static_cast<Tier>(i);
  return std::nullopt;
}

const DType *findDType(std::string_view name) {
  using enum DType::Kind;
  static constexpr DType dtypes[] = {
      {"f32", Float, 4},    {"f16", Float, 2},  {"bf16", Float, 2},   {"i8", Signed, 1},
      {"u8", Unsigned, 1},  {"i16", Signed, 2}, {"u16", Unsigned, 2}, {"i32", Signed, 4},
      {"u32", Unsigned, 4}, {"i64", Signed, 8}, {"u64", Unsigned, 8}, {"bool", Bool, 1}};
  for (const DType &dtype : dtypes)
    if (name.starts_with(dtype.name[0]) && name == dtype.name)
      return &dtype;
  return nullptr;
}

std::string toText(const Value &value) {
  const auto *text = std::get_if<std::string>(&value);
  return text ? *text : toJson(value);
}

std::string VulkanVersion::text() const { return concat(majorVersion, ".", minorVersion); }

std::optional<VulkanVersion> VulkanVersion::parse(std::string_view text) {
  VulkanVersion version;
  const char *end = text.data() + text.size();
  auto first = std::from_chars(text.data(), end, version.majorVersion);
  if (first.ec != std::errc() || first.ptr == end || *first.ptr != '.')
    return std::nullopt;
  auto second = std::from_chars(first.ptr + 1, end, version.minorVersion);
  if (second.ec != std::errc() || (second.ptr != end && *second.ptr != '.'))
    return std::nullopt;
  return version;
}

} // namespace iron::rt
