// Variants that are specialised, tuned for shapes or for a vendor, or pending, with no device.

#include "Support.h"
#include "iron/Manifest/Files.h"
#include "iron/Manifest/Targets.h"
#include "plan/Plan.h"

#include <filesystem>

namespace iron::rt::test {
namespace {

using Arguments = std::vector<Argument>;
using Indices = std::vector<uint32_t>;

constexpr const char *parameters = R"json([
  {"name": "y", "kind": "tensor", "role": "out", "dtype": "f32", "shape": ["batch(M)", "N"]},
  {"name": "b", "kind": "tensor", "role": "in", "dtype": "B", "shape": ["R"], "optional": true},
  {"name": "act", "kind": "const", "values": ["none", "relu", "gelu", 0.5]}])json";
const std::string anySetting = R"json("specializations": [
  {"name": "b", "values": [true, false]}, {"name": "act", "values": ["relu", "none", 0.5]}])json";
const std::string smallShapes = R"json("shapes": [
  [{"size": "M", "max": 4}], [{"size": "M", "min": 8, "max": 9}, {"size": "M * N", "max": 90}]])json";
const std::string passOn = R"json("scratch": [], "steps": [{"entry": "k", "arguments": [
  {"name": "y", "tensor": "y", "offset": "0", "shape": ["M", "N"], "strides": ["N", "1"]},
  {"name": "b", "tensor": "b", "offset": "0", "shape": ["R * R // R"], "strides": ["1"]},
  {"name": "act", "expression": "act"}]}])json";

/// The kernel `k` and the op `op`, from their variants' fields. It is written out and read again.
Manifest manifestOf(const std::vector<std::string> &kernel,
                    const std::vector<std::string> &op = {}) {
  auto withModule = [](const std::string &fields) {
    return concat(R"json({"tier": "plain", "requirements": {}, "workgroup_size": [1, 1, 1],
      "grid": [], "bindings": ["y", "b"], "arguments": ["R", "offset(b)"], "module": "m", )json",
                  fields, "}");
  };
  auto braced = [](const std::string &fields) { return concat("{", fields, "}"); };
  Manifest manifest = readManifest(concat(
      R"({"format_version": 2, "entries": [{"name": "k", "parameters": )", parameters,
      R"(, "variants": [)", join(kernel, ", ", withModule), R"(]}, {"name": "op", )",
      R"("parameters": )", parameters, R"(, "variants": [)", join(op, ", ", braced), "]}]}"));
  Manifest again = readManifest(writeManifest(manifest));
  for (size_t i : {0, 1})
    EXPECT_TRUE(again.entries[i].variants == manifest.entries[i].variants);
  return again;
}

Argument y(int64_t m, int64_t n = 10) { return {"y", fakeTensor(0, "f32", {m, n})}; }
Argument b(int64_t r) { return {"b", fakeTensor(1, "f16", {r})}; }
Argument act(Value value) { return {"act", std::move(value)}; }

Plan plan(const Manifest &manifest, const char *entry, const Arguments &arguments,
          const char *profile = "floor") {
  DeviceDescription device = resolveProfile(profile);
  return makePlan(manifest, Request(manifest.entry(entry), arguments, device), /*explain=*/true);
}

/// "k 1", or "" if the body needs no pending variant.
std::string pendingIn(const std::function<void()> &body) {
  try {
    body();
  } catch (const PendingVariant &pending) {
    return concat(pending.entry, " ", pending.index);
  }
  return "";
}

TEST(Specialization, AValuesIndexIsItsPlaceInTheVariantsList) {
  Manifest manifest = manifestOf({R"("constants": {"act": "gelu", "b": false})", anySetting});
  auto indices = [&](const Arguments &call) {
    return plan(manifest, "k", call).steps.at(0).kernel.indices;
  };
  EXPECT_EQ(indices({y(1)}), (Indices{1, 1}));
  EXPECT_EQ(indices({y(1), b(3), act("relu")}), (Indices{0, 0}));
  EXPECT_EQ(indices({y(1), act(0.5)}), (Indices{1, 2}));
  EXPECT_EQ(indices({y(1), act("gelu")}), Indices{});
}

TEST(Specialization, AConstantNarrowsItAndKeepsItsIndices) {
  Manifest manifest = manifestOf({anySetting + R"(, "constants": {"act": 0.5})", anySetting});
  EXPECT_EQ(plan(manifest, "k", {y(1)}).index, 1u);
  Plan narrow = plan(manifest, "k", {y(1), act(0.5)});
  EXPECT_EQ(narrow.index, 0u);
  EXPECT_EQ(narrow.steps.at(0).kernel.indices, (Indices{1, 2}));
}

TEST(Specialization, AValueThatTheBundleLacksIsNamed) {
  Manifest manifest = manifestOf({anySetting}, {anySetting + ", " + passOn});
  for (const char *entry : {"k", "op"}) {
    EXPECT_ERROR(plan(manifest, entry, {y(1), act("gelu")}), NO_VARIANT,
                 "the call has act=gelu, b=false, but the bundle has only act=relu|none|0.5, "
                 "b=true|false");
    EXPECT_ERROR(plan(manifest, entry, {y(1), act("tanh")}), INVALID_ARGUMENT,
                 R"(act is "tanh", but the bundle has only "none", "relu")");
  }
}

TEST(Specialization, WhatOnlyAnAbsentTensorBindsIsHarmless) {
  Manifest manifest = manifestOf({anySetting + R"json(, "constants": {"B": "f16"},
    "rules": ["stride(b, 0) == 1", "offset(b) % 8 == 0", "R % 2 == 0"],
    "checks": [{"condition": "not present(b) or N % R == 0", "message": "R must divide N"}],
    "cost": {"flops": "N + present(b) * 100", "bytes": "R"})json"});
  EXPECT_EQ(plan(manifest, "k", {y(1)}).flops, 10);
  EXPECT_EQ(plan(manifest, "k", {y(1), b(2)}).flops, 110);
  EXPECT_ERROR(plan(manifest, "k", {y(1), b(4)}), INVALID_ARGUMENT, "R must divide N");

  Arguments call = {y(1)};
  const Entry &entry = manifest.entry("k");
  LaunchPlan launch = planLaunch(Request(entry, call, builtInProfiles()[0]), entry.variants[0]);
  EXPECT_EQ(wordsOf(launch, 0), (Indices{0, 0}));
  EXPECT_EQ(launch.accesses.size(), 1u);
  call.push_back({"B", Value("f16")});
  EXPECT_ERROR(BoundArguments(entry, call).expected("b"), INVALID_ARGUMENT, "no argument gives R");
}

TEST(Specialization, AnOpPassesConstsAndAbsenceOn) {
  Manifest manifest = manifestOf({anySetting}, {R"json("rules": ["present(b) and R > 9"],
    "scratch": [], "steps": [], )json" + anySetting,
                                                anySetting + ", " + passOn});
  auto indices = [&](const Arguments &call) {
    return plan(manifest, "op", call).steps.at(0).kernel.indices;
  };
  EXPECT_EQ(indices({y(1), act(0.5)}), (Indices{1, 2}));
  EXPECT_EQ(indices({y(1), b(3), act("relu")}), (Indices{0, 0}));
  EXPECT_EQ(plan(manifest, "op", {y(1), b(10)}).index, 0u);
}

TEST(Specialization, MustNameASettingOnce) {
  auto listing = [](const char *list) { return concat(R"("specializations": )", list); };
  const std::pair<std::string, const char *> cases[] = {
      {listing(R"([{"name": "y", "values": [true]}])"), "neither a const nor an optional tensor"},
      {listing(R"([{"name": "b", "values": [1]}])"), "only true and false"},
      {listing(R"([{"name": "act", "values": []}])"), "must list values, each once"},
      {listing(R"([{"name": "act", "values": ["a", "a"]}])"), "must list values, each once"},
      {listing(R"([{"name": "b", "values": [true]}, {"name": "b", "values": [true]}])"),
       "more than one specialisation"},
      {R"json("rules": ["present(y)"])json", "reads present(y)"},
      {R"json("shapes": [[{"size": "stride(y, 0)"}]])json", "reads stride(y, 0)"},
      {R"("shapes": [[{"size": "M", "min": 0.5}]])", "expected an integer"}};
  for (const auto &row : cases)
    EXPECT_ERROR(manifestOf({row.first}), BAD_BUNDLE, row.second);
}

TEST(Shapes, OneBoxMustHold) {
  Manifest manifest = manifestOf({smallShapes, smallShapes, R"("rules": [])"});
  for (auto [m, n, index] :
       {std::array{4, 99, 0}, {5, 1, 2}, {8, 1, 0}, {9, 10, 0}, {9, 11, 2}, {10, 1, 2}})
    EXPECT_EQ(plan(manifest, "k", {y(m, n)}).index, static_cast<size_t>(index)) << m << "x" << n;
  EXPECT_EQ(plan(manifest, "k", {y(5)}).explanation,
            "k on floor: chose plain\n  plain      is tuned for other shapes");
}

TEST(Shapes, OnlyAnUntunedVariantsChecksHoldForEveryCall) {
  auto check = [](const char *condition) {
    return concat(R"("checks": [{"message": "no", "condition": ")", condition, "\"}]");
  };
  Manifest manifest = manifestOf({smallShapes + ", " + check("N == 8"), check("N % 2 == 0")});
  EXPECT_EQ(plan(manifest, "k", {y(5, 6)}).index, 1u);
  EXPECT_ERROR(plan(manifest, "k", {y(5, 7)}), INVALID_ARGUMENT, "no (N is 7)");
  EXPECT_ERROR(plan(manifest, "k", {y(1, 6)}), INVALID_ARGUMENT, "no (N is 6)");
}

TEST(Shapes, AnOpsVariantMayBeForOneVendor) {
  std::string tuned = smallShapes + R"(, "requirements": {"vendor_id": 4318}, )" + passOn;
  Manifest manifest = manifestOf({anySetting}, {tuned, tuned, passOn});
  EXPECT_EQ(plan(manifest, "op", {y(1)}, "nvidia").index, 0u);
  EXPECT_TRUE(contains(plan(manifest, "op", {y(5)}, "nvidia").explanation,
                       "chose path 3\n  path 1     is tuned for other shapes\n  step 1"));
  EXPECT_TRUE(
      contains(plan(manifest, "op", {y(1)}, "amd-rdna3").explanation,
               "chose path 3\n  path 1     is tuned for another vendor's devices\n  step 1"));
}

const std::string pending = R"("pending": true)";

TEST(Pending, IsReportedOnlyIfSelectionReachesIt) {
  Manifest manifest = manifestOf(
      {pending + ", " + smallShapes, R"("rules": ["N > 1"])", pending},
      {pending + R"(, "shapes": [[]], "rules": ["M == 7"], "scratch": [], "steps": [])", passOn});
  auto needed = [&](const char *entry, Argument output) {
    return pendingIn([&] { plan(manifest, entry, {output}); });
  };
  EXPECT_EQ(needed("k", y(1)), "k 0");
  EXPECT_EQ(needed("k", y(5)), "");
  EXPECT_EQ(needed("k", y(5, 1)), "k 2");
  EXPECT_EQ(needed("op", y(7)), "op 0");
  EXPECT_EQ(needed("op", y(5)), "");
  EXPECT_EQ(needed("op", y(1)), "k 0");
}

TEST(Pending, TheVariantWhoseChecksHoldForEveryCallIsAlwaysNeeded) {
  Manifest manifest = manifestOf({smallShapes, pending});
  EXPECT_EQ(pendingIn([&] { plan(manifest, "k", {y(1)}); }), "k 1");
}

TEST(Pending, AKernelThatFitNoTargetSendsAnOpToItsNextPath) {
  Manifest manifest = manifestOf({}, {passOn, R"("scratch": [], "steps": [])"});
  EXPECT_ERROR(plan(manifest, "k", {y(1)}), NO_VARIANT, "the entry has no variants");
  EXPECT_EQ(plan(manifest, "op", {y(1)}).index, 1u);
}

TEST(Layers, PlanningIncludesNothingOfTheDevice) {
  for (const auto &file : std::filesystem::directory_iterator(IRON_CHECKOUT "/runtime/src/plan"))
    for (const char *above : {"\"device/", "\"api/", "<vulkan/"})
      EXPECT_FALSE(contains(readFile(file.path().string()), above)) << file.path();
}

} // namespace
} // namespace iron::rt::test
