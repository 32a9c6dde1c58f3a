#include "iron/Link/Targets.h"

#include "iron/Manifest/Files.h"
#include "iron/Manifest/Targets.h"

#include "llvm/Support/FormatVariadic.h"

#include <nlohmann/json.hpp>

namespace iron {
namespace {

constexpr uint32_t kAmd = 0x1002, kIntel = 0x8086, kMesa = 0x10005;

struct Family {
  std::string_view name;
  uint32_t vendor;
};

/// Newer ones come first, since a variant can tell devices apart only by their vendor and features.
constexpr Family kFamilies[] = {
    {"nvidia", 0x10DE},    {"amd-rdna4", kAmd},     {"amd-rdna3", kAmd}, {"amd-rdna2", kAmd},
    {"intel-xe2", kIntel}, {"intel-arc-a", kIntel}, {"lavapipe", kMesa}, {"lavapipe-16", kMesa},
    {"lavapipe-4", kMesa}, {"mali", 0x13B5},        {"apple", 0x106B},   {"adreno", 0x5143}};

std::string familyOf(const rt::DeviceDescription &device, uint32_t width) {
  switch (device.vendorId) {
  case kAmd:
    if (device.fragments.empty())
      return "amd-rdna2";
    return std::ranges::count(device.fragments, "bf16", &rt::FragmentShape::a) ? "amd-rdna4"
                                                                               : "amd-rdna3";
  case kIntel:
    return width >= 16 ? "intel-xe2" : "intel-arc-a";
  case kMesa:
    return width == 4 || width == 16 ? "lavapipe-" + std::to_string(width) : "lavapipe";
  default:
    const Family *known = std::ranges::find(kFamilies, device.vendorId, &Family::vendor);
    return known == std::end(kFamilies) ? llvm::formatv("vendor-{0:x4}", device.vendorId).str()
                                        : std::string(known->name);
  }
}

/// Whether a target is an open device's own description, and not a Vulkan Profiles report.
bool isOpenDevice(const std::string &target) {
  std::string text = target.starts_with('{') ? target : rt::readFile(target);
  nlohmann::json json = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  return json.is_object() && !json.contains("capabilities");
}

FamilyMember memberFor(const std::string &target, const rt::DeviceDescription &device,
                       size_t index) {
  if (!isOpenDevice(target))
    return {index, familyOf(device, device.minSubgroupSize), std::nullopt,
            std::max(device.tier(), rt::Tier::Coopmat)};
  rt::Tier tier = rt::Tier::Plain;
  for (rt::Tier higher : {rt::Tier::Subgroup, rt::Tier::Coopmat, rt::Tier::Coopmat2})
    if (!device.withheldTiers.contains(higher))
      tier = higher;
  return {index, familyOf(device, device.preferredSubgroupSize), tier, tier};
}

} // namespace

LinkTargets::LinkTargets(const std::vector<std::string> &targets) {
  for (const std::string &target : targets) {
    size_t first = devices.size();
    llvm::append_range(devices, rt::resolveTarget(target));
    if (target != "vulkan" && !std::ranges::count(kFamilies, target, &Family::name)) {
      if (devices.back().vendorId != 0)
        members.push_back(memberFor(target, devices.back(), first));
      continue;
    }
    for (const Family &family : kFamilies)
      for (size_t index = first; index < devices.size(); ++index)
        if (devices[index].name == family.name)
          members.push_back({index, devices[index].name});
  }
}

} // namespace iron
