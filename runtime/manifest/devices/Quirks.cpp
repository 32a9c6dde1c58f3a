#include "iron/Manifest/Quirks.h"

#include <algorithm>

namespace iron::rt {
namespace {

using Device = DeviceDescription;
using Effect = Quirk::Effect;

enum Vendor : uint32_t {
  AnyVendor = 0,
  Amd = 0x1002,
  Nvidia = 0x10DE,
  Arm = 0x13B5,
  Qualcomm = 0x5143,
  Intel = 0x8086
};
enum Driver : uint32_t {
  AnyDriver = 0,
  AmdProprietary = 1,
  AmdOpenSource = 2,
  Radv = 3,
  NvidiaProprietary = 4,
  IntelWindows = 5,
  IntelMesa = 6,
  QualcommProprietary = 8,
  ArmProprietary = 9,
  Lavapipe = 13,
  MoltenVk = 14,
  Turnip = 18,
  PanVk = 20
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
/// Panther Lake, Wildcat Lake, and Nova Lake's Xe3 parts.
bool isXe3(const Device &d) {
  return idBetween(d, 0xB080, 0xB0FF) || idBetween(d, 0xFD80, 0xFD8F) ||
         idBetween(d, 0xD740, 0xD74F);
}
/// Xe2 dropped width 8.
bool isBeforeXe2(const Device &device) { return device.minSubgroupSize == 8; }
/// Mali's id starts with its architecture's number.
bool isMaliG715(const Device &device) { return device.deviceId >> 28 == 11; }

bool isRdna3(const Device &device) {
  constexpr uint32_t integrated[] = {0x1114, 0x150E, 0x1586, 0x15BF, 0x15C8,
                                     0x164F, 0x1900, 0x1901, 0x1902};
  constexpr uint32_t amongRdna2[] = {0x73A8, 0x73C4, 0x73C5, 0x73C8, 0x73F0};
  return idBetween(device, 0x7440, 0x749F) || std::ranges::count(integrated, device.deviceId) ||
         std::ranges::count(amongRdna2, device.deviceId);
}

bool isBeforeRdna3(const Device &device) {
  constexpr uint32_t integrated[] = {0x13C0, 0x13DB, 0x13F9, 0x13FA, 0x13FB, 0x13FC, 0x13FE,
                                     0x1435, 0x143F, 0x1506, 0x15D8, 0x15D9, 0x15DD, 0x15E7,
                                     0x1636, 0x1638, 0x163F, 0x164C, 0x164D, 0x164E, 0x1681};
  return (idBetween(device, 0x6600, 0x743F) && !isRdna3(device)) ||
         idBetween(device, 0x1300, 0x131F) || idBetween(device, 0x9830, 0x98EF) ||
         std::ranges::count(integrated, device.deviceId);
}

/// Under MoltenVK only Apple's own GPUs go down to quads. Reports often lack the vendor.
bool isAppleGpu(const Device &d) { return d.minSubgroupSize == 4 && d.maxSubgroupSize == 32; }

constexpr const char *emulated = "is slow: this driver emulates fragments before RDNA3";

// Two known facts need no row, since the way round them is taken on every device: Intel picks its
// own width unless it is pinned, and MoltenVK needs portability enumeration.
constexpr Quirk quirks[] = {
    {AnyVendor, Lavapipe, isWide, Effect::BrokenFragments, "crashes lavapipe at subgroup width 16"},
    {AnyVendor, Lavapipe, isWide, Effect::BrokenAddresses},
    {Intel, IntelMesa, isXe3, Effect::BrokenFragments,
     "is unsafe: on Xe3, Mesa's fragment loads can ignore their offset"},
    {Amd, Radv, isRdna3, Effect::BrokenBf16Fragments,
     "needs bf16 fragments; on RDNA3, RADV's only float fragments are f16"},
    {Amd, MoltenVk, always, Effect::BrokenSubgroups, "gives wrong results on AMD under MoltenVK"},
    {AnyVendor, MoltenVk, always, Effect::FlushedF16Denormals},
    {AnyVendor, MoltenVk, isAppleGpu, Effect::OnlyWidestInCompute},
    {AnyVendor, NvidiaProprietary, always, Effect::GarbledLocalMemorySize},
    {Amd, AmdProprietary, isBeforeRdna3, Effect::SlowFragments, emulated},
    {Amd, AmdOpenSource, isBeforeRdna3, Effect::SlowFragments, emulated},
    {Intel, AnyDriver, isBeforeXe2, Effect::SlowFragments, "is slow on Intel before Xe2"},
    {Arm, AnyDriver, isMaliG715, Effect::SlowFragments, "is slow on Mali-G715"},
    {Nvidia, AnyDriver, isTuring, Effect::SlowBf16Fragments,
     "is slow in bf16: Turing emulates those fragments"},
    // lavapipe takes over a minute to compile an unrolled 128x128 matmul.
    {AnyVendor, AnyDriver, isCpu, Effect::SlowUnrolling},
};

void withholdBf16Fragments(Device &device, const char *reason) {
  device.features.erase("shaderBFloat16CooperativeMatrix");
  if (std::erase_if(device.fragments, [](const auto &shape) { return shape.a == "bf16"; }))
    device.withheldFragments["bf16"] = reason;
}

} // namespace

DriverVersion unpackDriverVersion(const Device &device) {
  uint32_t packed = device.driverVersion;
  if (device.driverId == NvidiaProprietary)
    return {packed >> 22, packed >> 14 & 0xff, packed >> 6 & 0xff};
  if (device.driverId == IntelWindows)
    return {packed >> 14, packed & 0x3fff, 0};
  return {packed >> 22, packed >> 12 & 0x3ff, packed & 0xfff};
}

uint32_t vendorOfDriver(uint32_t driverId) {
  switch (driverId) {
  case AmdProprietary:
  case AmdOpenSource:
  case Radv:
    return Amd;
  case NvidiaProprietary:
    return Nvidia;
  case IntelWindows:
  case IntelMesa:
    return Intel;
  case QualcommProprietary:
  case Turnip:
    return Qualcomm;
  case ArmProprietary:
  case PanVk:
    return Arm;
  default:
    return AnyVendor;
  }
}

bool Quirk::appliesTo(const Device &device) const {
  return (vendorId == AnyVendor || vendorId == device.vendorId) &&
         (driverId == AnyDriver || driverId == device.driverId) &&
         (!fixedIn || unpackDriverVersion(device) < *fixedIn) && matches(device);
}

bool hasQuirk(const Device &device, Effect effect) {
  return std::ranges::any_of(quirks, [&](const Quirk &quirk) {
    return quirk.effect == effect && quirk.appliesTo(device);
  });
}

Device applyQuirks(Device device, bool keepSlowPaths) {
  for (const Quirk &quirk : quirks) {
    bool isSlow =
        quirk.effect == Effect::SlowFragments || quirk.effect == Effect::SlowBf16Fragments;
    if (!quirk.appliesTo(device) || (isSlow && keepSlowPaths))
      continue;
    switch (quirk.effect) {
    case Effect::BrokenFragments:
    case Effect::SlowFragments:
      device = limitToTier(device, Tier::Subgroup, quirk.reason);
      break;
    case Effect::BrokenAddresses:
      device.features.erase("bufferDeviceAddress");
      break;
    case Effect::BrokenBf16Fragments:
    case Effect::SlowBf16Fragments:
      withholdBf16Fragments(device, quirk.reason);
      break;
    case Effect::BrokenSubgroups:
      device = limitToTier(device, Tier::Plain, quirk.reason);
      break;
    case Effect::FlushedF16Denormals:
      device.features.erase("shaderDenormPreserveFloat16");
      break;
    // Those that take nothing away are asked after with hasQuirk.
    case Effect::GarbledLocalMemorySize:
    case Effect::OnlyWidestInCompute:
    case Effect::SlowUnrolling:
      break;
    }
  }
  return device;
}

} // namespace iron::rt
