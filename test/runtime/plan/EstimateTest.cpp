// Choosing among rivals and families, with no device.

#include "Support.h"
#include "iron/Manifest/Targets.h"
#include "plan/Plan.h"

#include <cmath>

namespace iron::rt::test {
namespace {

// On nvidia, a workgroup of `fill` takes 1 us for one element, or 2 for four. `either` is one
// launch of all of its output, or two of an element each.
constexpr const char *manifestText = R"json({"format_version": 2, "entries": [
 {"name": "fill",
  "parameters": [{"name": "y", "kind": "tensor", "role": "out", "dtype": "f32", "shape": ["N"]}],
  "variants": [
   {"tier": "plain", "family": "nvidia", "tuning": {"B": 1}, "requirements": {},
    "workgroup_size": [64, 1, 1], "grid": ["N"], "bindings": ["y"], "arguments": [], "module": "m",
    "estimate": {"busy": "1000000", "alone": "0", "resident": 1, "cores": 8, "launch": 3000000,
                 "byte": 0}},
   {"tier": "plain", "family": "nvidia", "tuning": {"B": 4}, "requirements": {}, "rival": true,
    "workgroup_size": [64, 1, 1], "grid": ["cdiv(N, 4)"], "bindings": ["y"], "arguments": [],
    "module": "m",
    "estimate": {"busy": "2000000", "alone": "0", "resident": 1, "cores": 8, "launch": 3000000,
                 "byte": 0}},
   {"tier": "plain", "family": "amd-rdna2", "tuning": {"B": 2}, "requirements": {},
    "workgroup_size": [64, 1, 1], "grid": ["cdiv(N, 2)"], "bindings": ["y"], "arguments": [],
    "module": "m",
    "estimate": {"busy": "1", "alone": "0", "resident": 1, "cores": 8, "launch": 0, "byte": 0}}]},
 {"name": "either",
  "parameters": [{"name": "y", "kind": "tensor", "role": "out", "dtype": "f32", "shape": ["N"]}],
  "variants": [
   {"scratch": [], "steps": [{"entry": "fill", "arguments": [
     {"name": "y", "tensor": "y", "offset": "0", "shape": ["N"], "strides": ["1"]}]}]},
   {"rival": true, "checks": [{"condition": "N % 2 == 0", "message": "N must be even"}],
    "scratch": [], "steps": [{"entry": "fill", "arguments": [
     {"name": "y", "tensor": "y", "offset": "0", "shape": ["1"], "strides": ["1"]}]},
     {"entry": "fill", "arguments": [
     {"name": "y", "tensor": "y", "offset": "1", "shape": ["1"], "strides": ["1"]}]}]}]}]})json";

class Estimates : public testing::Test {
protected:
  Plan planOf(const char *entry, int64_t size, const Veto &veto = {}) const {
    Argument arguments[] = {{"y", fakeTensor(0, "f32", {size})}};
    return makePlan(manifest, Request(manifest.entry(entry), arguments, device), true, veto);
  }

  Manifest manifest = readManifest(writeManifest(readManifest(manifestText)));
  DeviceDescription device = resolveProfile("nvidia");
};

TEST_F(Estimates, TheQuickestRivalRunsAndSaysWhy) {
  EXPECT_EQ(planOf("fill", 8).index, 0u);
  EXPECT_NEAR(planOf("fill", 8).seconds, 4e-6, 1e-12);
  EXPECT_EQ(planOf("fill", 32).explanation,
            "fill on nvidia: chose plain\n  plain      with B=1 is estimated to take 40% longer");
}

TEST_F(Estimates, ADeviceWithMoreCoresTakesSmallerWorkgroups) {
  EXPECT_EQ(planOf("fill", 128).index, 1u);
  device.cores = 128;
  EXPECT_EQ(planOf("fill", 128).index, 0u);
  EXPECT_EQ(readTarget(writeDeviceDescription(device)).cores, 128u);
}

TEST_F(Estimates, ADeviceTakesItsOwnFamilysVariantsThoughOthersComeFirst) {
  device = resolveProfile("amd-rdna2");
  EXPECT_EQ(planOf("fill", 32).index, 2u);
  EXPECT_TRUE(
      contains(planOf("fill", 32).explanation, "was made for nvidia; the device is of amd-rdna2"));
  device = resolveProfile("apple");
  EXPECT_EQ(planOf("fill", 32).index, 1u);
}

TEST_F(Estimates, OnlyTheWinnerIsPutToTheVetoAndGivesWayIfItFails) {
  const Variant *winner = &manifest.entry("fill").variants[1];
  Argument arguments[] = {{"y", fakeTensor(0, "f32", {32})}};
  Request call(manifest.entry("fill"), arguments, device);
  std::vector<const Variant *> asked;
  auto refuseWinner = [&](const Variant &variant) -> std::string {
    asked.push_back(&variant);
    return &variant == winner ? "does not compile" : "";
  };
  EXPECT_EQ(selectVariant(call, refuseWinner), 0u);
  EXPECT_EQ(asked, (std::vector{winner, winner - 1}));
}

TEST_F(Estimates, OneThatOverflowsDisplacesNothingAndIsNotDisplaced) {
  for (size_t index : {0, 1}) {
    manifest = readManifest(manifestText);
    if (std::optional<Estimate> &estimate = manifest.entries[0].variants[index].estimate)
      estimate->busy = Expression("N * 9000000000000000000");
    EXPECT_EQ(planOf("fill", 32).index, 0u);
    EXPECT_EQ(std::isnan(planOf("fill", 32).seconds), index == 0);
  }
}

TEST_F(Estimates, AnOpPaysForEachLaunchAndPassesOverAPathThatWouldRefuse) {
  EXPECT_EQ(planOf("either", 64).index, 0u);
  EXPECT_TRUE(contains(planOf("either", 64).explanation, "path 2     is estimated to take 14%"));
  EXPECT_EQ(planOf("either", 1024).index, 1u);
  EXPECT_EQ(planOf("either", 1025).index, 0u);
}

TEST_F(Estimates, AMalformedOneIsRefused) {
  auto edited = [](std::string_view from, std::string_view to) {
    std::string text = manifestText;
    return text.replace(text.find(from), from.size(), to);
  };
  EXPECT_ERROR(readManifest(edited(R"("resident": 1)", R"("resident": 0)")), BAD_BUNDLE,
               "no resident workgroups");
  EXPECT_ERROR(readManifest(edited(R"("busy": "1000000")", R"("busy": "Q")")), BAD_BUNDLE,
               "reads Q");
}

} // namespace
} // namespace iron::rt::test
