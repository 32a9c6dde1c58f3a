// The launch ABI, with no device.

#include "Support.h"
#include "device/launch/Pipeline.h"
#include "iron/Manifest/Targets.h"
#include "plan/LaunchPlan.h"

#include <random>

namespace iron::rt::test {
namespace {

LaunchPlan plan(const char *name, const std::vector<Argument> &arguments,
                const char *profile = "floor") {
  const Entry &entry = testBundle().manifest.entry(name);
  DeviceDescription device = resolveProfile(profile);
  Request call(entry, arguments, device);
  return planLaunch(call, entry.variants[call.instance() ? selectVariant(call) : 0]);
}

LaunchPlan planAxpy(const Tensor &x, const Tensor &y, const char *profile = "floor") {
  return plan("axpy", {{"x", x}, {"y", y}, {"a", Value(1.0)}}, profile);
}

TEST(Plan, BindsFromTheAlignmentBelowTheLowestByte) {
  LaunchPlan launch = planAxpy(fakeTensor(0, "f32", {10}, {-3}, 600), fakeTensor(1, "f32", {10}));
  EXPECT_EQ(launch.bindings[0].range.begin, 256u);
  EXPECT_EQ(launch.bindings[0].range.end, 604u);
  EXPECT_EQ(wordsOf(launch, 0), (std::vector<uint32_t>{10, 86, -3u, 0, 1, 0, 0x3f800000}));
}

TEST(Plan, NormalisesStridesThatDoNotMatter) {
  LaunchPlan launch = plan("linear",
                           {{"x", fakeTensor(0, "f16", {1, 1}, {77, INT64_MIN}, 18)},
                            {"w", fakeTensor(1, "f16", {3, 1}, {5, 9})},
                            {"y", fakeTensor(2, "f16", {1, 3})}},
                           "nvidia");
  EXPECT_EQ(wordsOf(launch, 0), (std::vector<uint32_t>{1, 3, 1, 1, 0, 1, 0, 5, 1, 0, 0, 1}));
  EXPECT_EQ(launch.bindings[2].range.end, 8u);
}

TEST(Plan, RefusesTensorsPastTheirBufferOrALimit) {
  Tensor y = fakeTensor(1, "f32", {10}), small = fakeTensor(0, "f32", {10}, {}, 4);
  small.bufferSize = 43;
  EXPECT_ERROR(planAxpy(small, y), INVALID_ARGUMENT,
               "x leaves its buffer: it covers bytes 4 to 44, and the buffer has 43");
  EXPECT_ERROR(planAxpy(fakeTensor(0, "f32", {10}, {-1}, 32), y), INVALID_ARGUMENT,
               "covers bytes -4 to 36");
  EXPECT_ERROR(planAxpy(fakeTensor(0, "f32", {10}, {}, -4), y), INVALID_ARGUMENT,
               "leaves its buffer");
  EXPECT_ERROR(planAxpy(fakeTensor(0, "f32", {10}, {}, 2), y), INVALID_ARGUMENT, "not a multiple");
  EXPECT_ERROR(planAxpy(fakeTensor(0, "f32", {10}, {1 << 23}), y), NO_VARIANT,
               "maxStorageBufferRange of 134217728");
  for (int64_t stride : {int64_t{1} << 31, INT64_MAX, INT64_MIN})
    EXPECT_ERROR(planAxpy(fakeTensor(0, "f32", {10}, {stride}), y, "nvidia"), UNSUPPORTED,
                 "2147483647");
  Tensor broadcast = fakeTensor(0, "f32", {int64_t{1} << 31}, {0});
  EXPECT_ERROR(planAxpy(broadcast, broadcast), UNSUPPORTED, "an axis of more than 2147483647");
}

TEST(Plan, RefusesOffsetsThatWouldWrap) {
  auto rows = [](int64_t count) {
    Entry entry = testBundle().manifest.entry("linear");
    entry.variants[0].constants["T"] = std::string("i8");
    std::vector<Argument> arguments = {{"x", fakeTensor(0, "i8", {count, 1})},
                                       {"w", fakeTensor(1, "i8", {16, 1})},
                                       {"y", fakeTensor(2, "i8", {count, 16}, {65536, 1})}};
    selectVariant(Request(entry, arguments, resolveProfile("nvidia")));
  };
  EXPECT_NO_THROW(rows(32768));
  EXPECT_ERROR(rows(32769), NO_VARIANT, "y, which spans more than 2147483647 elements");
}

TEST(Statistics, LoseNvidiasGarbage) {
  VkPipelineExecutableStatisticKHR statistic = {
      .name = "Local Memory Size",
      .format = VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR,
      .value = {.u64 = 68719476736 + 24}};
  EXPECT_EQ(toJson(readStatistic({.driverId = 4}, statistic)), "24");
  EXPECT_EQ(toJson(readStatistic({.driverId = 3}, statistic)), "68719476760");
}

TEST(Plan, RefusesAnOutputThatOverlapsItself) {
  EXPECT_ERROR(planAxpy(fakeTensor(0, "f32", {4}), fakeTensor(1, "f32", {4}, {0})),
               INVALID_ARGUMENT, "y may overlap itself");
}

TEST(Plan, FindsOverlapsExactly) {
  std::mt19937 random(1);
  auto between = [&](int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random() % (high - low + 1));
  };
  int overlapping = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    int64_t m = between(1, 4), n = between(1, 4), k = between(1, 4), step = between(1, 3);
    Tensor x = fakeTensor(0, "f32", {m, k}, {between(-9, 9), between(-3, 3)}, 4 * between(50, 60));
    Tensor y = fakeTensor(0, "f32", {m, n}, {n * step + between(0, 3), -step}, 4 * between(50, 60));
    auto at = [](const Tensor &t, int64_t i, int64_t j) {
      return t.byteOffset + 4 * (i * t.strides[0] + j * t.strides[1]);
    };
    bool overlaps = false;
    for (int64_t i = 0; i < m * k; ++i)
      for (int64_t j = 0; j < m * n; ++j)
        overlaps |= at(x, i / k, i % k) == at(y, j / n, j % n);
    overlapping += overlaps;
    auto launch = [&] {
      plan("linear", {{"x", x}, {"w", fakeTensor(1, "f32", {n, k})}, {"y", y}});
    };
    ASSERT_EQ(bool(throws(launch, IRON_ERROR_INVALID_ARGUMENT, "y overlaps x")), overlaps) << trial;
  }
  EXPECT_GT(overlapping, 500);
  EXPECT_LT(overlapping, 2500);
}

TEST(Plan, CutsOnlyGridsWhoseKernelTakesABase) {
  Tensor big = fakeTensor(0, "u32", {65536, 2, 1});
  LaunchPlan launch = plan("visit", {{"y", big}});
  ASSERT_EQ(launch.dispatches.size(), 2u);
  EXPECT_EQ(launch.dispatches[1].groups, (std::array<uint32_t, 3>{1, 2, 1}));
  EXPECT_EQ(wordsOf(launch, 1), (std::vector<uint32_t>{2, 1, 65535, 0, 0}));
  EXPECT_EQ(plan("visit", {{"y", big}}, "nvidia").dispatches.size(), 1u);
  EXPECT_ERROR(plan("undeclared_feature",
                    {{"x", fakeTensor(0, "bf16", {65536})}, {"y", fakeTensor(1, "bf16", {65536})}}),
               UNSUPPORTED, "takes no grid_base(0)");
}

TEST(Plan, PutsBarriersOnlyAtHazards) {
  HazardTracker hazards;
  auto needsBarrier = [&](int from, int to, uint64_t offset = 0) {
    return hazards.needsBarrierBefore(
        planAxpy(fakeTensor(from, "f32", {4}), fakeTensor(to, "f32", {4}, {}, offset)));
  };
  EXPECT_FALSE(needsBarrier(0, 1));
  EXPECT_FALSE(needsBarrier(0, 2)) << "read after read";
  EXPECT_FALSE(needsBarrier(0, 2, 16)) << "other bytes";
  EXPECT_TRUE(needsBarrier(1, 3)) << "read after write";
  EXPECT_TRUE(needsBarrier(0, 1)) << "write after read";
  EXPECT_TRUE(needsBarrier(0, 1)) << "write after write";
  EXPECT_FALSE(needsBarrier(2, 3)) << "already behind a barrier";
}

TEST(Plan, KeepingLoopsRolledChangesOnlyTheirControl) {
  const std::vector<uint32_t> &before = testBundle().modules.at("modules/linear.spv");
  std::vector<uint32_t> after = before;
  keepLoopsRolled(after);
  auto [was, now] = std::ranges::mismatch(before, after);
  ASSERT_NE(was, before.end());
  EXPECT_EQ(was[-3], 4u << 16 | 246);
  EXPECT_EQ(*was, 1u);
  EXPECT_EQ(*now, 2u);
  EXPECT_TRUE(std::equal(was + 1, before.end(), now + 1));
}

} // namespace
} // namespace iron::rt::test
