#include "iron/Link/Targets.h"

#include "iron/Manifest/Files.h"
#include "iron/Manifest/Targets.h"

#include <nlohmann/json.hpp>

namespace iron {
namespace {

/// Newer ones come first, so that a device with no table of its own takes the nearest.
constexpr std::string_view kFamilies[] = {"nvidia",     "amd-rdna4",   "amd-rdna3", "amd-rdna2",
                                          "intel-xe2",  "intel-arc-a", "lavapipe",  "lavapipe-16",
                                          "lavapipe-4", "mali",        "apple",     "adreno"};

/// Whether a target is an open device's own description, and not a Vulkan Profiles report.
bool isOpenDevice(const std::string &target) {
  std::string text = target.starts_with('{') ? target : rt::readFile(target);
  nlohmann::json json = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  return json.is_object() && !json.contains("capabilities");
}

FamilyMember memberFor(const std::string &target, const rt::DeviceDescription &device,
                       size_t index) {
  if (!isOpenDevice(target))
    return {index, rt::familyOf(device), std::nullopt, std::max(device.tier(), rt::Tier::Coopmat)};
  rt::Tier tier = rt::Tier::Plain;
  for (rt::Tier higher : {rt::Tier::Subgroup, rt::Tier::Coopmat, rt::Tier::Coopmat2})
    if (!device.withheldTiers.contains(higher))
      tier = higher;
  return {index, rt::familyOf(device), tier, tier};
}

} // namespace

LinkTargets::LinkTargets(const std::vector<std::string> &targets) {
  for (const std::string &target : targets) {
    size_t first = devices.size();
    llvm::append_range(devices, rt::resolveTarget(target));
    if (target != "vulkan" && !std::ranges::count(kFamilies, target)) {
      if (devices.back().vendorId != 0)
        members.push_back(memberFor(target, devices.back(), first));
      continue;
    }
    for (std::string_view family : kFamilies)
      for (size_t index = first; index < devices.size(); ++index)
        if (devices[index].name == family)
          members.push_back({index, devices[index].name});
  }
}

} // namespace iron
