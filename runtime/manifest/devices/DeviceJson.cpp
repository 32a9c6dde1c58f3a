// Device descriptions as JSON: Iron's own form, and Vulkan Profiles reports.

#include "Json.h"
#include "iron/Manifest/FloatControls.h"
#include "iron/Manifest/Quirks.h"
#include "iron/Manifest/Targets.h"

#include <bit>

namespace iron::rt {
namespace {

void verify(const DeviceDescription &device, const JsonNode &root) {
  for (const auto &[name, value] : device.limits)
    if (value == 0)
      root.refuse(name + " is 0");
  if (!std::has_single_bit(device.limit("minStorageBufferOffsetAlignment")))
    root.refuse("minStorageBufferOffsetAlignment is not a power of two");
  if (device.vulkan < VulkanVersion())
    root.refuse("Iron needs Vulkan 1.1, not " + device.vulkan.text());
  std::array widths = {device.minSubgroupSize, device.preferredSubgroupSize,
                       device.maxSubgroupSize};
  auto isWidth = [](uint32_t width) { return std::has_single_bit(width) && width <= 128; };
  if (!std::ranges::is_sorted(widths) || (widths[2] && !std::ranges::all_of(widths, isWidth)))
    root.refuse("subgroup widths must be powers of two up to 128, with min <= preferred <= max");
  for (const FragmentShape &shape : device.fragments)
    if (!shape.m || !shape.n || !shape.k || !findDType(shape.a) || !findDType(shape.b) ||
        !findDType(shape.c))
      root.refuse("a fragment is empty or has an unknown dtype: " + dumpJson(shape));
}

/// Before maintenance4, only its allocation bounds a buffer.
void assumeMaxBufferSize(DeviceDescription &device) {
  device.limits["maxBufferSize"] = device.limit("maxMemoryAllocationSize");
}

/// What the Vulkan Profiles format has no place for.
void readFragmentsAndReasons(const JsonNode &node, DeviceDescription &device) {
  node.readIfThere("cores", device.cores);
  node.readIfThere("fragments", device.fragments);
  if (auto withheld = node.find("withheld_tiers"))
    for (const auto &[name, reason] : withheld->members())
      if (auto tier = parseTier(name))
        device.withheldTiers[*tier] = reason.string();
  node.readIfThere("withheld_fragments", device.withheldFragments);
}

DeviceDescription readDescription(const JsonNode &root) {
  DeviceDescription device;
  device.name = root["name"].string();
  device.vulkan = root["vulkan"].as<VulkanVersion>();
  root.readIfThere("type", device.type);
  root.readIfThere("vendor_id", device.vendorId);
  root.readIfThere("device_id", device.deviceId);
  root.readIfThere("driver_id", device.driverId);
  root.readIfThere("driver_version", device.driverVersion);
  // Features and limits that only a newer Iron knows are of no use to this one.
  JsonNode features = root["features"], limits = root["limits"];
  for (const JsonNode &feature : features.items())
    if (knownFeatures().contains(feature.string()))
      device.features.insert(feature.string());
  for (auto &[name, value] : device.limits)
    limits.readIfThere(name, value);
  if (!limits.find("maxBufferSize"))
    assumeMaxBufferSize(device);
  if (auto widths = root.find("subgroup_size")) {
    device.minSubgroupSize = (*widths)["min"].as<uint32_t>();
    device.maxSubgroupSize = (*widths)["max"].as<uint32_t>();
    device.preferredSubgroupSize = (*widths)["preferred"].as<uint32_t>();
  }
  readFragmentsAndReasons(root, device);
  verify(device, root);
  return device;
}

/// Reads the one profile of a report. Vulkan repeats a member in core and extension structs, so
/// members are found by name alone.
class ReportReader {
public:
  explicit ReportReader(const JsonNode &root) : root(root) {}

  DeviceDescription read() {
    JsonNode profiles = root["profiles"], capabilities = root["capabilities"];
    auto named = profiles.members();
    if (named.size() != 1)
      profiles.refuse(
          concat("expected one profile, found ", named.size(),
                 root.find("devices") ? "; `iron devices INDEX --json` writes one" : ""));
    const JsonNode &profile = named[0].second;
    JsonNode used = profile["capabilities"];
    for (const JsonNode &name : used.items())
      if (!name.json->is_array()) // A list is a choice, so none of it is promised.
        collect(capabilities[name.string()]);

    device.name = named[0].first;
    profile.readIfThere("label", device.name);
    if (auto name = member("deviceName"))
      device.name = name->string();
    device.vulkan = profile["api-version"].as<VulkanVersion>();
    readIds();
    for (const std::string &feature : knownFeatures())
      if (isSet(feature))
        device.features.insert(feature);
    readLimits();
    readSubgroups();
    // Iron's own reports have been through the steps below already.
    if (auto devices = root.find("devices"))
      for (const JsonNode &notes : devices->items())
        if (notes["profile"].string() == named[0].first)
          return withNotes(notes);
    withholdTiedFloatControls(device.features, {isIndependent("denormBehaviorIndependence"),
                                                isIndependent("roundingModeIndependence")});
    verify(device, root);
    return applyQuirks(std::move(device));
  }

private:
  DeviceDescription withNotes(const JsonNode &notes) {
    device.name = notes["target"].string();
    device.driverId = notes["driver_id"].as<uint32_t>();
    device.preferredSubgroupSize = notes["preferred_subgroup_size"].as<uint32_t>();
    readFragmentsAndReasons(notes, device);
    verify(device, root);
    return std::move(device);
  }

  void collect(const JsonNode &capability) {
    for (const char *group : {"features", "properties"})
      if (auto structs = capability.find(group))
        for (const auto &[structName, fields] : structs->members()) {
          addFields(fields);
          if (auto limits = fields.find("limits"))
            addFields(*limits);
        }
  }

  void addFields(const JsonNode &fields) {
    for (const auto &[name, field] : fields.members())
      values.insert_or_assign(name, field);
  }

  std::optional<JsonNode> member(const std::string &name) const {
    auto found = values.find(name);
    if (found == values.end())
      return std::nullopt;
    return found->second;
  }

  bool isSet(const std::string &name) const {
    auto node = member(name);
    return node && *node->json == true;
  }

  bool hasFlag(const std::string &name, const std::string &flag) const {
    auto node = member(name);
    return node && node->json->is_array() && std::ranges::count(*node->json, Json(flag));
  }

  bool isIndependent(const std::string &name) const {
    auto node = member(name);
    // The enumerators are 32_BIT_ONLY, ALL and NONE, by name or by number.
    return node && (node->json->is_string() ? node->string().find("_NONE") == std::string::npos
                                            : node->as<uint32_t>() < 2);
  }

  uint32_t number(const std::string &name) const {
    auto node = member(name);
    return node ? node->as<uint32_t>() : 0;
  }

  void readIds() {
    device.vendorId = number("vendorID");
    device.deviceId = number("deviceID");
    device.driverVersion = number("driverVersion");
    // VkDriverId in order, from 1.
    static constexpr std::array drivers = {"AMD_PROPRIETARY",
                                           "AMD_OPEN_SOURCE",
                                           "MESA_RADV",
                                           "NVIDIA_PROPRIETARY",
                                           "INTEL_PROPRIETARY_WINDOWS",
                                           "INTEL_OPEN_SOURCE_MESA",
                                           "IMAGINATION_PROPRIETARY",
                                           "QUALCOMM_PROPRIETARY",
                                           "ARM_PROPRIETARY",
                                           "GOOGLE_SWIFTSHADER",
                                           "GGP_PROPRIETARY",
                                           "BROADCOM_PROPRIETARY",
                                           "MESA_LLVMPIPE",
                                           "MOLTENVK",
                                           "COREAVI_PROPRIETARY",
                                           "JUICE_PROPRIETARY",
                                           "VERISILICON_PROPRIETARY",
                                           "MESA_TURNIP",
                                           "MESA_V3DV",
                                           "MESA_PANVK"};
    if (auto driver = member("driverID"))
      for (uint32_t i = 0; i < drivers.size(); ++i)
        if (*driver->json == concat("VK_DRIVER_ID_", drivers[i]) || *driver->json == i + 1)
          device.driverId = i + 1;
    // vulkan.gpuinfo.org exports no vendor.
    if (!device.vendorId)
      device.vendorId = vendorOfDriver(device.driverId);
    if (auto type = member("deviceType"))
      for (auto [name, suffix] : {std::pair{"discrete", "DISCRETE_GPU"},
                                  {"integrated", "INTEGRATED_GPU"},
                                  {"virtual", "VIRTUAL_GPU"},
                                  {"cpu", "CPU"}})
        if (*type->json == concat("VK_PHYSICAL_DEVICE_TYPE_", suffix))
          device.type = name;
  }

  void readLimits() {
    for (auto &[name, value] : device.limits) {
      if (auto node = member(name))
        value = node->as<uint64_t>();
      else if (auto axes = member(name.substr(0, name.size() - 1)))
        if (auto items = axes->items();
            items.size() == 3 && name.back() >= 'X' && name.back() <= 'Z')
          value = items[name.back() - 'X'].as<uint64_t>();
    }
    if (!member("maxBufferSize"))
      assumeMaxBufferSize(device);
  }

  void readSubgroups() {
    const std::string compute = "VK_SHADER_STAGE_COMPUTE_BIT";
    for (auto [feature, bit] : {std::pair{"subgroupBasic", "BASIC"},
                                {"subgroupVote", "VOTE"},
                                {"subgroupArithmetic", "ARITHMETIC"},
                                {"subgroupBallot", "BALLOT"},
                                {"subgroupShuffle", "SHUFFLE"},
                                {"subgroupShuffleRelative", "SHUFFLE_RELATIVE"},
                                {"subgroupClustered", "CLUSTERED"}}) {
      std::string flag = concat("VK_SUBGROUP_FEATURE_", bit, "_BIT");
      if ((hasFlag("subgroupSupportedOperations", flag) || hasFlag("supportedOperations", flag)) &&
          (hasFlag("subgroupSupportedStages", compute) || hasFlag("supportedStages", compute)))
        device.features.insert(feature);
    }
    bool canPin = isSet("subgroupSizeControl") && hasFlag("requiredSubgroupSizeStages", compute);
    setSubgroupSizes(device, {number("minSubgroupSize"), number("maxSubgroupSize"), canPin,
                              isSet("computeFullSubgroups")});
  }

  const JsonNode &root;
  std::map<std::string_view, JsonNode> values;
  DeviceDescription device;
};

} // namespace

DeviceDescription readTarget(std::string_view text) {
  JsonDocument document(text, "the device description", IRON_ERROR_INVALID_ARGUMENT);
  JsonNode root = document.root();
  return root.find("capabilities") ? ReportReader(root).read() : readDescription(root);
}

std::string writeDeviceDescription(const DeviceDescription &device) {
  Json json = {{"name", device.name},
               {"type", device.type},
               {"vendor_id", device.vendorId},
               {"device_id", device.deviceId},
               {"driver_id", device.driverId},
               {"driver_version", device.driverVersion},
               {"cores", device.cores},
               {"vulkan", device.vulkan.text()},
               {"features", device.features},
               {"limits", device.limits},
               {"subgroup_size",
                {{"min", device.minSubgroupSize},
                 {"max", device.maxSubgroupSize},
                 {"preferred", device.preferredSubgroupSize}}},
               {"fragments", device.fragments},
               {"withheld_tiers", Json::object()},
               {"withheld_fragments", device.withheldFragments}};
  for (const auto &[tier, reason] : device.withheldTiers)
    json["withheld_tiers"][tierName(tier)] = reason;
  return dumpJson(json, 2);
}

} // namespace iron::rt
