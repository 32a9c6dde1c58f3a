// What each family, and each real device's report, gets from a bundle built for `vulkan`.
// No device is involved.

#include "Support.h"
#include "device/Settings.h"
#include "iron/Manifest/Files.h"
#include "iron/Manifest/Targets.h"
#include "plan/Selection.h"

#include <cstdlib>
#include <filesystem>

namespace iron::rt::test {
namespace {

namespace fs = std::filesystem;

std::vector<Argument> linearCall(int64_t k, const char *dtype = "f16") {
  return {{"x", fakeTensor(0, dtype, {256, k})},
          {"w", fakeTensor(1, dtype, {256, k})},
          {"y", fakeTensor(2, dtype, {256, 256})}};
}

class Families : public testing::Test {
protected:
  void SetUp() override {
    if (!fs::exists(IRON_COMPILE))
      GTEST_SKIP() << "iron-compile is not built";
  }

  static const Entry &linear() {
    static const Bundle bundle = [] {
      ScratchFolder folder;
      std::string command = concat("'" IRON_COMPILE "' '" IRON_CHECKOUT "/test/Inputs/linear.mlir'",
                                   " --target vulkan -o '", folder / "k.vkpack", "'");
      EXPECT_EQ(std::system(command.c_str()), 0);
      return readBundle(readFile(folder / "k.vkpack"));
    }();
    return bundle.manifest.entry("linear");
  }

  /// For aligned and ragged calls, `device` gets its highest tier at its own width. A plain product
  /// uses nothing of coopmat2, so its variants stop at coopmat.
  static void expectASuitedVariant(const DeviceDescription &device) {
    for (int64_t k : {64, 63}) {
      Request call(linear(), linearCall(k), device);
      size_t index = selectVariant(call);
      const Variant &variant = linear().variants[index];
      SCOPED_TRACE(explainSelection(call, index));
      EXPECT_EQ(variant.tier, tierName(std::min(device.tier(), Tier::Coopmat)));
      EXPECT_EQ(variant.requirements.subgroupSize, device.preferredSubgroupSize);
      EXPECT_EQ(variant.rules.empty(), k == 63);
      EXPECT_EQ(variant.target == "floor", device.name == "floor");
    }
  }
};

TEST_F(Families, EveryProfileGetsASuitedVariant) {
  for (const DeviceDescription &profile : resolveTarget("vulkan"))
    expectASuitedVariant(profile);
}

TEST_F(Families, EachSetOfRivalsHasSomeGpusChoice) {
  std::set<size_t> chosen;
  for (const DeviceDescription &profile : resolveTarget("vulkan"))
    for (int64_t k : {64, 63})
      chosen.insert(selectVariant(Request(linear(), linearCall(k), profile)));
  for (size_t index = 0; index < linear().variants.size(); ++index) {
    const Variant &variant = linear().variants[index];
    size_t end = index + 1;
    while (end < linear().variants.size() && linear().variants[end].isRival)
      ++end;
    EXPECT_TRUE(variant.isRival || chosen.lower_bound(index) != chosen.lower_bound(end) ||
                variant.usesAddresses())
        << variant.tier << " for " << variant.target;
  }
}

TEST_F(Families, EachProfileGetsItsOwnVariantsThoughItHasRoomForAnothers) {
  for (DeviceDescription device : resolveTarget("vulkan")) {
    device.limits["maxComputeSharedMemorySize"] = 65536;
    EXPECT_EQ(familyOf(device), device.name);
    EXPECT_EQ(linear().variants[selectVariant(Request(linear(), linearCall(64), device))].family,
              device.name);
  }
}

TEST_F(Families, LavapipeRunsWhatWasMadeForAnother) {
  for (const char *name : {"lavapipe", "lavapipe-16", "lavapipe-4"}) {
    DeviceDescription device = resolveProfile(name);
    size_t index = selectVariant(Request(linear(), linearCall(63), device));
    EXPECT_EQ(linear().variants[index].target,
              device.preferredSubgroupSize == 16 ? "mali" : "floor");
  }
}

TEST_F(Families, ATargetHeldToSubgroupsKeepsItsWidth) {
  for (const char *name : {"nvidia", "amd-rdna4", "intel-xe2"})
    expectASuitedVariant(Settings{.tier = Tier::Subgroup}.restrict(resolveProfile(name)));
}

TEST_F(Families, IntelKeepsItsTierWith32KiBOfSharedMemory) {
  for (const char *name : {"intel-xe2", "intel-arc-a"}) {
    DeviceDescription device = resolveProfile(name);
    device.limits["maxComputeSharedMemorySize"] = 32768;
    expectASuitedVariant(device);
  }
}

TEST_F(Families, EveryProfileHeldToPlainStillHasAVariant) {
  for (const DeviceDescription &profile : builtInProfiles()) {
    DeviceDescription device = Settings{.tier = Tier::Plain}.restrict(profile);
    EXPECT_EQ(linear().variants[selectVariant(Request(linear(), linearCall(63), device))].tier,
              "plain");
  }
}

TEST_F(Families, EveryReportGetsASuitedVariant) {
  const char *folder = std::getenv("IRON_TEST_REPORTS");
  if (!folder)
    GTEST_SKIP() << "IRON_TEST_REPORTS names no folder of Vulkan Profiles reports";
  int count = 0;
  for (const fs::directory_entry &file : fs::directory_iterator(folder)) {
    if (file.path().extension() != ".json")
      continue;
    SCOPED_TRACE(file.path().string());
    DeviceDescription device = resolveProfile(file.path().string());
    EXPECT_GE(device.tier(), Tier::Subgroup);
    expectASuitedVariant(device);
    ++count;
  }
  EXPECT_GT(count, 0);
}

DeviceDescription listing(const char *profile, uint32_t driver, uint32_t id, const char *dtype) {
  DeviceDescription device = resolveProfile(profile);
  device.driverId = driver;
  device.deviceId = id;
  device.features.insert("cooperativeMatrix");
  device.fragments.push_back({16, 16, 16, dtype, dtype, "f32"});
  return device;
}

TEST(Hazard, ListedButSlow) {
  struct Case {
    const char *profile;
    uint32_t driver, id;
    const char *dtype;
    bool isSlow;
  };
  for (Case row : {Case{"intel-arc-a", 6, 0x56A0, "f16", true},
                   {"intel-arc-a", 5, 0x56A0, "f16", true},
                   {"amd-rdna2", 1, 0x73FF, "f16", true},
                   {"amd-rdna2", 1, 0x164D, "f16", true},
                   {"amd-rdna2", 2, 0x13FE, "f16", true},
                   {"amd-rdna3", 1, 0x73F0, "f16", false},
                   {"amd-rdna3", 1, 0x164F, "f16", false},
                   {"mali", 9, 0xB8A20000, "f16", true},
                   {"nvidia", 4, 0x1F02, "bf16", true},
                   {"nvidia", 4, 0x1F02, "f16", false},
                   {"nvidia", 4, 0x2330, "bf16", false},
                   {"amd-rdna3", 1, 0x747E, "f16", false},
                   {"intel-xe2", 5, 0xE20B, "f16", false},
                   {"mali", 9, 0xC8700000, "f16", false}}) {
    DeviceDescription reported = listing(row.profile, row.driver, row.id, row.dtype);
    Entry entry = testBundle().manifest.entry("linear");
    entry.variants[0].constants["T"] = row.dtype;
    entry.variants.push_back(entry.variants[0]);
    entry.variants[0].tier = "coopmat";
    entry.variants[0].requirements.fragments = {reported.fragments.back()};
    auto explain = [&](const Settings &settings) {
      DeviceDescription device = settings.restrict(reported);
      Request call(entry, linearCall(64, row.dtype), device);
      return explainSelection(call, selectVariant(call));
    };
    EXPECT_TRUE(
        contains(explain({}), row.isSlow ? "chose plain\n  coopmat    is slow" : "chose coopmat"));
    EXPECT_TRUE(contains(explain({.tier = Tier::Coopmat}), "chose coopmat"));
  }
}

} // namespace
} // namespace iron::rt::test
