// Checking calls and choosing variants, with no device.

#include "plan/Selection.h"
#include "Support.h"
#include "iron/Manifest/Targets.h"

namespace iron::rt::test {
namespace {

using Arguments = std::vector<Argument>;

Arguments linearCall(int64_t k = 64, const char *dtype = "f16") {
  return {{"x", fakeTensor(0, dtype, {4, k})},
          {"w", fakeTensor(1, dtype, {6, k})},
          {"y", fakeTensor(2, dtype, {4, 6})}};
}

/// `linear` in f16, with a variant for some built-in profiles as the compiler would make it.
Entry familyEntry() {
  Entry entry = testBundle().manifest.entry("linear");
  Variant base = entry.variants[0];
  entry.variants.clear();
  for (const char *name :
       {"nvidia", "amd-rdna3", "intel-xe2", "lavapipe", "lavapipe-16", "floor"}) {
    DeviceDescription target = resolveProfile(name);
    Variant &variant = entry.variants.emplace_back(base);
    variant.tier = tierName(std::min(target.tier(), Tier::Coopmat));
    variant.target = target.name;
    variant.constants["T"] = "f16";
    variant.workgroupSize = {128, 1, 1};
    variant.requirements.subgroupSize = target.preferredSubgroupSize;
    variant.requirements.limits["maxComputeSharedMemorySize"] =
        target.limit("maxComputeSharedMemorySize");
    if (target.tier() >= Tier::Coopmat) {
      variant.requirements.fragments = {target.fragments[0]};
      variant.rules.emplace_back("K % 8 == 0");
    }
  }
  return entry;
}

std::string explain(const Entry &entry, const DeviceDescription &device, const Arguments &call) {
  Request placed(entry, call, device);
  return explainSelection(placed, selectVariant(placed));
}

TEST(Selection, ExplainsEachEarlierVariantOnce) {
  EXPECT_EQ(explain(familyEntry(), resolveProfile("intel-xe2"), linearCall(63)),
            "linear (f16) on intel-xe2: chose subgroup\n"
            "  coopmat    needs 16x16x16 f16 fragments; the device lists 8x16x16\n"
            "  coopmat    needs K % 8 == 0; K is 63\n"
            "  coopmat    needs subgroup width 8; the device has 16 to 32");
  EXPECT_TRUE(contains(explain(familyEntry(), resolveProfile("amd-rdna3"), linearCall()),
                       "needs maxComputeSharedMemorySize 49152; the device has 32768"));
}

TEST(Selection, TakesCoopmat2OnlyWhereTheDeviceHasIt) {
  Entry entry = familyEntry();
  entry.variants[0].tier = "coopmat2";
  EXPECT_EQ(explain(entry, resolveProfile("nvidia"), linearCall()),
            "linear (f16) on nvidia: chose coopmat2");
  EXPECT_EQ(explain(entry, resolveProfile("amd-rdna3"), linearCall()),
            "linear (f16) on amd-rdna3: chose coopmat\n"
            "  coopmat2   needs VK_NV_cooperative_matrix2");
}

TEST(Selection, PrefersTheDevicesWidthWithinATier) {
  Entry entry = familyEntry();
  // nvidia's variant, as the subgroup tier would have it.
  entry.variants[0].tier = "subgroup";
  entry.variants[0].requirements.fragments.clear();
  entry.variants[0].requirements.limits.clear();
  DeviceDescription xe2 = limitToTier(resolveProfile("intel-xe2"), Tier::Subgroup, "is off");
  auto chosen = [&] {
    return entry.variants[selectVariant(Request(entry, linearCall(), xe2))].target;
  };
  EXPECT_EQ(chosen(), "lavapipe-16");
  EXPECT_TRUE(
      contains(explain(entry, xe2, linearCall()), "has subgroup width 32; the device prefers 16"));
  std::erase_if(entry.variants, [](const Variant &v) { return v.target == "lavapipe-16"; });
  EXPECT_EQ(chosen(), "nvidia") << "another width still beats a lower tier";
}

TEST(Selection, PassesOverWhatItDoesNotKnow) {
  Entry entry = familyEntry();
  entry.variants.insert(entry.variants.begin(), 4, entry.variants.back());
  entry.variants[0].tier = "coopmat9";
  entry.variants[1].requirements.unknown = {"warp_drive"};
  entry.variants[2].requirements.features = {"shaderFloat4"};
  entry.variants[3].requirements.limits["maxWarp"] = 1;
  std::string text = explain(entry, resolveProfile("nvidia"), linearCall());
  for (const char *part :
       {"chose coopmat\n", "coopmat9   is a tier", "warp_drive", "shaderFloat4", "maxWarp"})
    EXPECT_TRUE(contains(text, part));
}

TEST(Selection, SaysWhyNothingFits) {
  Entry entry = familyEntry();
  entry.variants.back().workgroupSize = {128, 2, 1};
  DeviceDescription floor = resolveProfile("floor");
  EXPECT_ERROR(explain(entry, floor, linearCall()), NO_VARIANT,
               "linear (f16) on floor: no variant fits\n"
               "  coopmat    needs VK_KHR_cooperative_matrix\n"
               "  subgroup   needs subgroup operations\n"
               "  plain      needs maxComputeWorkGroupInvocations 256; the device has 128");
  EXPECT_ERROR(explain(entry, floor, linearCall(8, "i8")), NO_VARIANT,
               "the call has T=i8, but the bundle has only T=f16");
}

TEST(Call, NamesEachMismatch) {
  const Entry &entry = testBundle().manifest.entry("linear");
  auto bindWith = [&](Argument second) {
    Arguments call = linearCall();
    call[1] = second;
    BoundArguments(entry, call).requireAll();
  };
  EXPECT_ERROR(bindWith({"w", fakeTensor(1, "f16", {6, 65})}), INVALID_ARGUMENT,
               "linear: K is 64 in x and 65 in w");
  EXPECT_ERROR(bindWith({"w", fakeTensor(1, "f32", {6, 64})}), INVALID_ARGUMENT,
               "T is f16 in x and f32 in w");
  EXPECT_ERROR(bindWith({"w", fakeTensor(1, "f16", {6})}), INVALID_ARGUMENT,
               "w must have shape [N, K], but has shape [6]");
  EXPECT_ERROR(bindWith({"w", fakeTensor(1, "f16", {-6, 64})}), INVALID_ARGUMENT, "negative");
  EXPECT_ERROR(bindWith({"w", Value(1.5)}), INVALID_ARGUMENT, "w must be a tensor");
  EXPECT_ERROR(bindWith({"v", Value(1.5)}), INVALID_ARGUMENT,
               "no parameter is named v; there are x, w, y");
  EXPECT_ERROR(bindWith(linearCall()[0]), INVALID_ARGUMENT, "x is passed twice");
  EXPECT_ERROR(bindWith({"T", Value("f16")}), INVALID_ARGUMENT, "the argument w is missing");
}

TEST(Call, ChecksScalarsConstsAndFixedAxes) {
  auto bind = [](const char *entry, const Arguments &call) {
    return BoundArguments(testBundle().manifest.entry(entry), call);
  };
  EXPECT_ERROR(bind("echo", {{"n", Value(int64_t{1} << 31)}}), INVALID_ARGUMENT,
               "does not fit i32");
  EXPECT_ERROR(bind("echo", {{"n", Value(1.5)}}), INVALID_ARGUMENT, "dtype i32, but got 1.5");
  EXPECT_ERROR(bind("echo", {{"y", fakeTensor(0, "i32", {3})}}), INVALID_ARGUMENT,
               "axis 0 of y must be 38, but is 3");
  EXPECT_ERROR(bind("echo", {{"y", fakeTensor(0, "u32", {38})}}), INVALID_ARGUMENT,
               "y must be i32, but is u32");
  EXPECT_ERROR(bind("axpy", {{"mode", Value("sub")}}), INVALID_ARGUMENT,
               "mode is \"sub\", but the bundle has only \"add\", 2");
  EXPECT_EQ(*bind("axpy", {}).constant("mode"), Value("add"));
  EXPECT_EQ(*bind("axpy", {{"mode", Value(2.0)}}).constant("mode"), Value(int64_t{2}));
}

TEST(Call, WorksOutAnOutput) {
  Entry entry = testBundle().manifest.entry("linear");
  entry.parameters[2].shape[1] = Expression("N // 2 - 1");
  Arguments call = linearCall();
  EXPECT_ERROR(BoundArguments(entry, call), INVALID_ARGUMENT, "must be N // 2 - 1 = 2, but is 6");
  call.pop_back();
  Tensor output = BoundArguments(entry, call).expected("y");
  EXPECT_STREQ(output.dtype->name, "f16");
  EXPECT_EQ(output.shape, (decltype(output.shape){4, 2}));
  call.pop_back();
  EXPECT_ERROR(BoundArguments(entry, call).expected("y"), INVALID_ARGUMENT, "no argument gives N");
}

} // namespace
} // namespace iron::rt::test
