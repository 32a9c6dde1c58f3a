#include "iron/Manifest/Quirks.h"

#include <algorithm>

namespace iron::rt {
namespace {

using Device = DeviceDescription;

enum Vendor : uint32_t {
  AnyVendor = 0,
  Amd = 0x1002,
  Nvidia = 0x10DE,
  Arm = 0x13B5,
  Intel = 0x8086
};
enum Driver : uint32_t {
  AnyDriver = 0,
  AmdProprietary = 1,
  AmdOpenSource = 2,
  IntelMesa = 6,
  Lavapipe = 13,
  MoltenVk = 14
};

enum class Effect : uint8_t {
  BrokenFragments,
  BrokenSubgroups,
  FlushedF16Denormals,
  SlowFragments,
  SlowBf16Fragments,
  SlowUnrolling
};

struct Quirk {
  Vendor vendor;
  Driver driver;
  bool (*matches)(const Device &);
  Effect effect;
  /// Follows a tier's name in explanations.
  const char *reason;

  bool appliesTo(const Device &device) const {
    return (vendor == AnyVendor || vendor == device.vendorId) &&
           (driver == AnyDriver || driver == device.driverId) && matches(device);
  }
};

bool idBetween(const Device &device, uint32_t first, uint32_t last) {
  return device.deviceId >= first && device.deviceId <= last;
}

bool always(const Device &) { return true; }
bool isCpu(const Device &device) { return device.type == "cpu"; }
bool isWide(const Device &device) { return device.maxSubgroupSize >= 16; }
bool isTuring(const Device &d) {
  return idBetween(d, 0x1E00, 0x1FFF) || idBetween(d, 0x2180, 0x21FF);
}
/// Panther Lake and Wildcat Lake.
bool isXe3(const Device &d) { return idBetween(d, 0xB080, 0xB0FF) || idBetween(d, 0xFD80, 0xFD8F); }
/// Xe2 dropped width 8.
bool isBeforeXe2(const Device &device) { return device.minSubgroupSize == 8; }
/// Mali's id starts with its architecture's number.
bool isMaliG715(const Device &device) { return device.deviceId >> 28 == 11; }
bool isBeforeRdna3(const Device &device) {
  constexpr uint32_t integrated[] = {0x13C0, 0x1435, 0x1506, 0x15D8, 0x15DD, 0x15E7,
                                     0x1636, 0x1638, 0x163F, 0x164C, 0x164E, 0x1681};
  return idBetween(device, 0x6600, 0x743F) || idBetween(device, 0x1300, 0x131F) ||
         idBetween(device, 0x9830, 0x98EF) || std::ranges::count(integrated, device.deviceId);
}

constexpr const char *emulated = "is slow: this driver emulates fragments before RDNA3";

constexpr Quirk quirks[] = {
    {AnyVendor, Lavapipe, isWide, Effect::BrokenFragments, "crashes lavapipe at subgroup width 16"},
    {Intel, IntelMesa, isXe3, Effect::BrokenFragments,
     "is unsafe: on Xe3, Mesa's fragment loads can ignore their offset"},
    {Amd, MoltenVk, always, Effect::BrokenSubgroups, "gives wrong results on AMD under MoltenVK"},
    {AnyVendor, MoltenVk, always, Effect::FlushedF16Denormals, ""},
    {Amd, AmdProprietary, isBeforeRdna3, Effect::SlowFragments, emulated},
    {Amd, AmdOpenSource, isBeforeRdna3, Effect::SlowFragments, emulated},
    {Intel, AnyDriver, isBeforeXe2, Effect::SlowFragments, "is slow on Intel before Xe2"},
    {Arm, AnyDriver, isMaliG715, Effect::SlowFragments, "is slow on Mali-G715"},
    {Nvidia, AnyDriver, isTuring, Effect::SlowBf16Fragments, ""},
    // lavapipe takes over a minute to compile an unrolled 128x128 matmul.
    {AnyVendor, AnyDriver, isCpu, Effect::SlowUnrolling, ""},
};

} // namespace

Device applyQuirks(Device device, bool keepSlowPaths) {
  for (const Quirk &quirk : quirks) {
    if (!quirk.appliesTo(device))
      continue;
    switch (quirk.effect) {
    case Effect::BrokenFragments:
      device = limitToTier(device, Tier::Subgroup, quirk.reason);
      break;
    case Effect::BrokenSubgroups:
      device = limitToTier(device, Tier::Plain, quirk.reason);
      break;
    case Effect::FlushedF16Denormals:
      device.features.erase("shaderDenormPreserveFloat16");
      break;
    case Effect::SlowFragments:
      if (!keepSlowPaths)
        device = limitToTier(device, Tier::Subgroup, quirk.reason);
      break;
    case Effect::SlowBf16Fragments:
      if (!keepSlowPaths) {
        device.features.erase("shaderBFloat16CooperativeMatrix");
        std::erase_if(device.fragments, [](const auto &shape) { return shape.a == "bf16"; });
      }
      break;
    case Effect::SlowUnrolling:
      break;
    }
  }
  return device;
}

bool keepsLoopsRolled(const Device &device) {
  return std::ranges::any_of(quirks, [&](const Quirk &quirk) {
    return quirk.effect == Effect::SlowUnrolling && quirk.appliesTo(device);
  });
}

} // namespace iron::rt
