// The vocabulary that manifests and device descriptions share.

#ifndef IRON_MANIFEST_TYPES_H
#define IRON_MANIFEST_TYPES_H

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>

namespace iron::rt {

enum class Tier : uint8_t { Plain, Subgroup, Coopmat, Coopmat2 };

/// The next tier up from one that is not the highest.
constexpr Tier tierAbove(Tier tier) { return static_cast<Tier>(static_cast<int>(tier) + 1); }

/// What the `coopmat2` tier uses of VK_NV_cooperative_matrix2.
constexpr std::array coopmat2Features{"cooperativeMatrixReductions", "cooperativeMatrixConversions",
                                      "cooperativeMatrixPerElementOperations"};

const char *tierName(Tier tier);
std::optional<Tier> parseTier(std::string_view name);

struct DType {
  enum class Kind : uint8_t { Float, Signed, Unsigned, Bool };
  const char *name;
  Kind kind;
  unsigned bytes;
};

/// Null if `name` is not a dtype. Equal names give the same pointer.
const DType *findDType(std::string_view name);

/// A constant or a tuning value.
using Value = std::variant<bool, int64_t, double, std::string>;
using ValueMap = std::map<std::string, Value, std::less<>>;

std::string toJson(const Value &value);
std::string toJson(const ValueMap &values);
/// As toJson, but a string has no quotes.
std::string toText(const Value &value);

/// Vulkan's own member names, such as shaderFloat16, and subgroupBasic and its kin.
using FeatureSet = std::set<std::string, std::less<>>;
/// Vulkan's own member names. Array members end in X, Y or Z: maxComputeWorkGroupCountX.
using LimitMap = std::map<std::string, uint64_t, std::less<>>;

struct VulkanVersion {
  unsigned majorVersion = 1, minorVersion = 1;

  /// "1.1".
  std::string text() const;
  /// Ignores a patch number.
  static std::optional<VulkanVersion> parse(std::string_view text);
  auto operator<=>(const VulkanVersion &) const = default;
};

/// A subgroup-scope, non-saturating multiply-add whose result has the type of c.
struct FragmentShape {
  uint32_t m = 0, n = 0, k = 0;
  std::string a, b, c;

  bool operator==(const FragmentShape &) const = default;
};

} // namespace iron::rt

#endif // IRON_MANIFEST_TYPES_H
