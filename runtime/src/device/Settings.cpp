#include "device/Settings.h"
#include "iron/Manifest/DiskCache.h"
#include "iron/Manifest/Files.h"
#include "iron/Manifest/Quirks.h"
#include "iron/Manifest/Targets.h"
#include "iron/Manifest/Text.h"

#include <algorithm>
#include <charconv>

namespace iron::rt {

static std::string setting(const char *option, const char *variable) {
  return option ? option : readEnvironment(variable);
}

static bool readFlag(const char *variable) {
  std::string value = readEnvironment(variable);
  if (!value.empty() && value != "0" && value != "1")
    fail(IRON_ERROR_INVALID_ARGUMENT, variable, " must be 0 or 1, not \"", value, "\"");
  return value == "1";
}

static uint64_t readCount(const char *variable) {
  std::string value = readEnvironment(variable);
  uint64_t count = 0;
  const char *end = value.data() + value.size();
  auto number = std::from_chars(value.data(), end, count);
  if (!value.empty() && (number.ec != std::errc() || number.ptr != end || count == 0))
    fail(IRON_ERROR_INVALID_ARGUMENT, variable, " must be a positive integer, not \"", value, "\"");
  return count;
}

static std::string lowerCase(std::string text) {
  for (char &c : text)
    if (c >= 'A' && c <= 'Z')
      c = static_cast<char>(c - 'A' + 'a');
  return text;
}

Tier readTier(std::string_view name, const char *source) {
  if (std::optional<Tier> tier = parseTier(name))
    return *tier;
  fail(IRON_ERROR_INVALID_ARGUMENT, source, " must be plain, subgroup, coopmat or coopmat2, not \"",
       name, "\"");
}

Settings Settings::resolve(const iron_device_options &options) {
  Settings settings;
  settings.device = setting(options.device, "IRON_DEVICE");
  if (std::string name = setting(options.tier, "IRON_TIER"); !name.empty())
    settings.tier = readTier(name, options.tier ? "the tier" : "IRON_TIER");
  if (std::string name = setting(options.profile, "IRON_PROFILE"); !name.empty()) {
    try {
      settings.profile = resolveProfile(name);
    } catch (const Error &error) {
      fail(error.status(), options.profile ? "" : "IRON_PROFILE: ", error.what());
    }
  }
  settings.validate = options.validate == IRON_SWITCH_DEFAULT ? readFlag("IRON_VALIDATE")
                                                              : options.validate != IRON_SWITCH_OFF;
  settings.workBudget = options.work_budget ? options.work_budget : readCount("IRON_WORK_BUDGET");
  settings.cacheFolder = options.cache_dir ? options.cache_dir : defaultCacheFolder();
  settings.forceUnrolling = readFlag("IRON_DEBUG_UNROLL");
  return settings;
}

DeviceDescription Settings::restrict(const DeviceDescription &reported) const {
  DeviceDescription result = applyQuirks(reported, /*keepSlowPaths=*/tier.has_value());
  if (profile) {
    result = limitToProfile(result, *profile);
    result.name += " under the profile " + profile->name;
  }
  if (!tier)
    return result;
  return limitToTier(result, *tier, concat("is above the tier asked for, ", tierName(*tier)));
}

size_t Settings::pick(std::span<const std::string> names) const {
  size_t index = 0;
  const char *end = device.data() + device.size();
  auto number = std::from_chars(device.data(), end, index);
  if (number.ec == std::errc() && number.ptr == end && index < names.size())
    return index;
  // A short number is only ever an index, while a longer one may be a model, such as 4090.
  bool isIndex = number.ec == std::errc() && number.ptr == end && device.size() < 3;
  std::string listing;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!isIndex && lowerCase(names[i]).find(lowerCase(device)) != std::string::npos)
      return i;
    listing += concat("\n  ", i, "  ", names[i]);
  }
  fail(IRON_ERROR_NO_DEVICE, "no device matches \"", device, "\"; the devices are:", listing);
}

} // namespace iron::rt
