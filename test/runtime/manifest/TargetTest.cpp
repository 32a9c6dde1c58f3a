#include "Support.h"
#include "device/Settings.h"
#include "device/WorkBudget.h"
#include "iron/Manifest/Files.h"
#include "iron/Manifest/Quirks.h"
#include "iron/Manifest/Targets.h"

namespace iron::rt::test {
namespace {

DeviceDescription withIds(const char *profile, uint32_t driver, uint32_t id) {
  DeviceDescription device = resolveProfile(profile);
  device.driverId = driver;
  device.deviceId = id;
  return device;
}

std::string report(const std::string &pinnableStages) {
  return R"({"profiles": {"P": {"api-version": "1.3.280", "label": "Card", "capabilities": ["d"]}},
    "capabilities": {"d": {
      "features": {"A": {"shaderFloat16": true, "shaderInt8": false, "subgroupSizeControl": true,
                         "computeFullSubgroups": true}},
      "properties": {
        "B": {"vendorID": 4098, "limits": {"maxComputeWorkGroupCount": [7, 8, 9],
                                           "maxComputeSharedMemorySize": 65536}},
        "C": {"driverID": "VK_DRIVER_ID_MESA_RADV", "minSubgroupSize": 32, "maxSubgroupSize": 64,
              "subgroupSupportedStages": ["VK_SHADER_STAGE_COMPUTE_BIT"],
              "subgroupSupportedOperations": ["VK_SUBGROUP_FEATURE_BASIC_BIT"],
              "requiredSubgroupSizeStages": [)" +
         pinnableStages + "]}}}}}";
}

TEST(Target, VulkanIsEveryFamilyOfGpusWithTheFloorLast) {
  std::vector<DeviceDescription> targets = resolveTarget("vulkan");
  EXPECT_EQ(targets.back().name, "floor");
  std::set<uint32_t> widths;
  for (const DeviceDescription &target : targets) {
    EXPECT_FALSE(target.name.starts_with("lavapipe"));
    widths.insert(target.preferredSubgroupSize);
    std::string json = writeDeviceDescription(target);
    EXPECT_EQ(writeDeviceDescription(resolveProfile(json)), json);
    EXPECT_EQ(applyQuirks(target).features, target.features) << target.name;
  }
  EXPECT_EQ(widths, (std::set<uint32_t>{0, 8, 16, 32, 64}));
}

TEST(Target, ReadsAVulkanProfilesReport) {
  ScratchFolder folder;
  writeFileAtomically(folder / "card.json", report("\"VK_SHADER_STAGE_COMPUTE_BIT\""));
  DeviceDescription device = resolveProfile(folder / "card.json");
  EXPECT_EQ(device.name, "Card");
  EXPECT_EQ(device.driverId, 3u);
  EXPECT_EQ(device.features, (FeatureSet{"shaderFloat16", "subgroupBasic"}));
  EXPECT_EQ(device.limit("maxComputeWorkGroupCountY"), 8u);
  EXPECT_EQ(device.limit("maxComputeSharedMemorySize"), 65536u);
  EXPECT_EQ(device.preferredSubgroupSize, 32u);
  EXPECT_EQ(device.tier(), Tier::Subgroup);
}

TEST(Target, AWidthThatCannotBePinnedMeansPlain) {
  DeviceDescription device = readTarget(report(""));
  EXPECT_EQ(device.tier(), Tier::Plain);
  EXPECT_TRUE(contains(device.whyNot(Tier::Subgroup), "can be pinned"));
}

TEST(Target, WithholdsFloatControlsThatCannotBeSetApart) {
  auto features = [](const char *denormals, const char *rounding) {
    std::string json = report("");
    json.insert(json.find("\"driverID\""),
                concat(R"("shaderDenormPreserveFloat16": true, "shaderRoundingModeRTEFloat16": true,
                  "shaderRoundingModeRTEFloat32": true,
                  "denormBehaviorIndependence": "VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_)",
                       denormals,
                       R"(", "roundingModeIndependence": "VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_)",
                       rounding, "\", "));
    FeatureSet found = readTarget(json).features;
    return std::array{found.contains("shaderDenormPreserveFloat16"),
                      found.contains("shaderRoundingModeRTEFloat16"),
                      found.contains("shaderRoundingModeRTEFloat32")};
  };
  EXPECT_EQ(features("32_BIT_ONLY", "32_BIT_ONLY"), (std::array{true, true, true}));
  EXPECT_EQ(features("ALL", "NONE"), (std::array{true, true, true}));
  EXPECT_EQ(features("NONE", "ALL"), (std::array{false, true, true}));
  EXPECT_EQ(features("NONE", "NONE"), (std::array{false, false, false}));
}

TEST(Target, AReportWithNoVendorGetsItsDrivers) {
  std::string json = report("");
  json.replace(json.find("vendorID"), 8, "unrelated");
  EXPECT_EQ(readTarget(json).vendorId, 0x1002u);
}

TEST(Target, WithoutMaxBufferSizeOnlyAllocationsAreBounded) {
  auto read = [](const char *fields) {
    std::string json = report("");
    json.insert(json.find("\"driverID\""), concat(R"("maxMemoryAllocationSize": 9000, )", fields));
    return readTarget(json).limit("maxBufferSize");
  };
  EXPECT_EQ(read(""), 9000u);
  EXPECT_EQ(read(R"("maxBufferSize": 4000, )"), 4000u);
  std::string json = writeDeviceDescription(resolveProfile("nvidia"));
  json.replace(json.find("maxBufferSize"), 3, "odd");
  EXPECT_EQ(readTarget(json).limit("maxBufferSize"), 0xFFE00000);
}

TEST(Target, TheWorkBudgetKeepsSlowDevicesUnderTwoSeconds) {
  struct Case {
    const char *name, *profile, *type;
    uint64_t memoryGiB;
    double gigaflops, share;
  };
  for (Case row : {Case{"Mali-G52 MC2", "mali", "integrated", 4, 80, 0.1},
                   {"UHD 600", "intel-arc-a", "integrated", 8, 125, 0.1},
                   {"Radeon 820M", "amd-rdna3", "integrated", 16, 700, 0.1},
                   {"GT 710", "floor", "discrete", 2, 366, 0.2},
                   {"RTX A400", "nvidia", "discrete", 4, 2700, 0.2},
                   {"RTX A1000", "nvidia", "discrete", 8, 6700, 0.2}}) {
    DeviceDescription device = resolveProfile(row.profile);
    device.type = row.type;
    EXPECT_LT(defaultWorkBudget(device, row.memoryGiB << 30) / (row.gigaflops * 1e9 * row.share), 2)
        << row.name;
  }
}

TEST(Target, RefusesNonsense) {
  EXPECT_ERROR(resolveTarget("nvidai"), INVALID_ARGUMENT, "neither a built-in profile (nvidia, ");
  EXPECT_ERROR(resolveTarget("{}"), INVALID_ARGUMENT, "\"name\" is missing");
  DeviceDescription device = resolveProfile("nvidia");
  device.preferredSubgroupSize = 24;
  EXPECT_ERROR(readTarget(writeDeviceDescription(device)), INVALID_ARGUMENT, "subgroup widths");
}

TEST(Quirks, DriverVersionsAreUnpackedAsTheirMakersPackThem) {
  auto unpack = [](uint32_t driver, uint32_t packed) {
    return unpackDriverVersion({.driverId = driver, .driverVersion = packed});
  };
  EXPECT_EQ(unpack(4, 551u << 22 | 61 << 14), (DriverVersion{551, 61, 0}));
  EXPECT_EQ(unpack(5, 101 << 14 | 6790), (DriverVersion{101, 6790, 0}));
  EXPECT_EQ(unpack(6, 26 << 22 | 1 << 12 | 3), (DriverVersion{26, 1, 3}));
}

TEST(Quirks, ARowEndsWithTheDriverThatMendsIt) {
  Quirk quirk = {0x8086,
                 5,
                 [](const DeviceDescription &) { return true; },
                 Quirk::Effect::BrokenFragments,
                 "",
                 DriverVersion{101, 6790, 0}};
  DeviceDescription device = withIds("intel-xe2", 5, 0xE20B);
  device.driverVersion = 101 << 14 | 6789;
  EXPECT_TRUE(quirk.appliesTo(device));
  ++device.driverVersion;
  EXPECT_FALSE(quirk.appliesTo(device));
}

TEST(Quirks, NamesPlayNoPart) {
  DeviceDescription device = withIds("nvidia", 4, 0x2330);
  device.name = "llvmpipe Intel Arc A770 Mali-G715 RTX 2070";
  EXPECT_EQ(writeDeviceDescription(applyQuirks(device)), writeDeviceDescription(device));
}

TEST(Quirks, RadvHasBf16FragmentsOnlyFromRdna4) {
  auto hasBf16 = [](uint32_t driver, uint32_t id) {
    return applyQuirks(withIds("amd-rdna4", driver, id), true)
        .has("shaderBFloat16CooperativeMatrix");
  };
  for (uint32_t rdna3 : {0x747E, 0x73F0, 0x164F, 0x1902})
    EXPECT_FALSE(hasBf16(3, rdna3));
  EXPECT_TRUE(hasBf16(3, 0x7550));
  EXPECT_TRUE(hasBf16(1, 0x747E));
}

TEST(Quirks, OnlyApplesGpusKeepAWidthUnderMoltenVk) {
  DeviceDescription device = resolveProfile("apple");
  setSubgroupSizes(device, {4, 32, /*canPin=*/false, /*canFill=*/true});
  EXPECT_EQ(device.minSubgroupSize, 32u);
  setSubgroupSizes(device, {8, 32, /*canPin=*/false, /*canFill=*/true});
  EXPECT_EQ(device.tier(), Tier::Plain);
}

TEST(Quirks, TuringLosesOnlyBf16Fragments) {
  DeviceDescription turing = applyQuirks(withIds("nvidia", 4, 0x1F02));
  EXPECT_EQ(turing.tier(), Tier::Coopmat2);
  EXPECT_EQ(std::ranges::count(turing.fragments, "bf16", &FragmentShape::a), 0);
  EXPECT_TRUE(applyQuirks(withIds("nvidia", 4, 0x2330)).has("shaderBFloat16CooperativeMatrix"));
}

TEST(Quirks, BrokenPathsStayOff) {
  DeviceDescription wide = resolveProfile("lavapipe");
  wide.minSubgroupSize = wide.maxSubgroupSize = 16;
  EXPECT_TRUE(contains(applyQuirks(wide, true).whyNot(Tier::Coopmat), "crashes"));
  EXPECT_EQ(applyQuirks(withIds("amd-rdna3", 14, 1), true).tier(), Tier::Plain);
  for (uint32_t xe3 : {0xB080, 0xFD80, 0xD740})
    EXPECT_EQ(applyQuirks(withIds("intel-xe2", 6, xe3), true).tier(), Tier::Subgroup);
  EXPECT_EQ(applyQuirks(withIds("intel-xe2", 6, 0xE20B)).tier(), Tier::Coopmat);
  EXPECT_TRUE(keepsLoopsRolled(wide));
  EXPECT_FALSE(keepsLoopsRolled(resolveProfile("nvidia")));
}

TEST(Profile, LeavesNoMoreThanBothHave) {
  DeviceDescription nvidia = resolveProfile("nvidia");
  DeviceDescription floor = limitToProfile(nvidia, resolveProfile("floor"));
  EXPECT_TRUE(floor.features.empty());
  EXPECT_EQ(floor.limit("maxComputeSharedMemorySize"), 16384u);
  EXPECT_EQ(floor.limit("minStorageBufferOffsetAlignment"), 256u);
  EXPECT_EQ(floor.whyNot(Tier::Subgroup), "is ruled out by the profile floor");
  EXPECT_EQ(limitToProfile(nvidia, resolveProfile("intel-xe2")).tier(), Tier::Subgroup);
  EXPECT_EQ(limitToProfile(nvidia, resolveProfile("lavapipe")).tier(), Tier::Plain);
}

TEST(Settings, PickADeviceByIndexOrName) {
  std::vector<std::string> names = {"Radeon RX 7800", "GeForce RTX 4090", "llvmpipe"};
  auto pick = [&](const char *text) { return Settings{.device = text}.pick(names); };
  EXPECT_EQ(pick(""), 0u);
  EXPECT_EQ(pick("2"), 2u);
  EXPECT_EQ(pick("geforce"), 1u);
  EXPECT_EQ(pick("4090"), 1u);
  EXPECT_ERROR(pick("7"), NO_DEVICE, "1  GeForce RTX 4090");
}

} // namespace
} // namespace iron::rt::test
