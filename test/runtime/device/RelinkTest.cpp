// Specialised pipelines, partial bundles and shared scratch, on lavapipe under validation.

#include "Support.h"
#include "api/Api.h"
#include "api/PartialBundles.h"

#include <filesystem>

namespace iron::rt::test {
namespace {

using Ints = std::vector<int32_t>;

class Relinked : public OnDevice {
protected:
  void SetUp() override {
    OnDevice::SetUp();
    compiles = 0;
    static PFN_vkCreateComputePipelines make;
    make = std::exchange(device->shared->context.vk.vkCreateComputePipelines, [](auto... all) {
      ++compiles;
      return make(all...);
    });
  }

  void load() {
    iron_bundle_release(bundle);
    ASSERT_OK(loadPartialBundle(writeBundle(made), &bundle));
  }
  Entry &entry(const char *name) {
    return *std::ranges::find(made.manifest.entries, name, &Entry::name);
  }

  const iron_call *picking(const char *mode, bool withB) {
    std::vector arguments = {tensor("y", y = allocate(12), "i32", {3}), number("mode", 0)};
    arguments[1].kind = IRON_ARGUMENT_STRING;
    arguments[1].string_value = mode;
    if (withB)
      arguments.push_back(tensor("b", upload(Ints{5, 7}), "i32", {2}));
    return call("pick", arguments);
  }
  Ints pick(const char *mode, bool withB) {
    EXPECT_TRUE(succeeded(iron_launch(device, picking(mode, withB))));
    return download<int32_t>(y);
  }

  Bundle made = testBundle();
  iron_buffer *y = nullptr;
  static inline size_t compiles;
};

TEST_F(Relinked, EachSettingGetsAPipelineAndAFileOfItsOwn) {
  ScratchFolder folder;
  device->shared->context.cache.emplace(folder.path, "drivers", "driver");
  EXPECT_TRUE(contains(explain(picking("c", true)), "chose plain"));
  EXPECT_EQ(compiles, 1u);
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(pick("c", true), (Ints{0, 1, 7}));
    EXPECT_EQ(pick("a", true), (Ints{1, 1, 7}));
    EXPECT_EQ(pick("a", false), (Ints{1, 0, 0}));
  }
  EXPECT_EQ(compiles, 3u);
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(folder / "drivers")), 3);
}

TEST_F(Relinked, PipelinesOutlastTheirBundleButNotAChangeOfCode) {
  EXPECT_EQ(pick("a", true), (Ints{1, 1, 7}));
  load();
  EXPECT_EQ(pick("b", true), (Ints{2, 1, 7}));
  EXPECT_EQ(pick("a", true), (Ints{1, 1, 7}));
  EXPECT_EQ(compiles, 2u);

  ++made.modules.at("modules/pick.spv")[2]; // The generator's version.
  load();
  EXPECT_EQ(pick("a", true), (Ints{1, 1, 7}));
  EXPECT_EQ(compiles, 3u);
}

TEST_F(Relinked, AModuleMustHaveNoConstantThatItsVariantDoesNotSet) {
  entry("pick").variants[0].specializations.pop_back();
  load();
  EXPECT_FAILS(iron_launch(device, picking("a", true)), BAD_BUNDLE,
               "has specialisation constant 1, and the manifest lists 1");
}

TEST_F(Relinked, APendingVariantIsNamedBeforeAnythingRuns) {
  std::vector<Variant> &variants = entry("pick").variants;
  variants.push_back({.tier = "plain", .constants = {{"mode", "d"}}, .isPending = true});
  load();
  EXPECT_EQ(pick("a", false), (Ints{1, 0, 0}));
  EXPECT_FAILS(iron_launch(device, picking("d", false)), NO_VARIANT, "pending");
  EXPECT_EQ(lastPendingVariant(), (std::pair<std::string, size_t>{"pick", 1}));
  EXPECT_EQ(download<int32_t>(y), (Ints{0, 0, 0}));
  EXPECT_FAILS(iron_launch(device, picking("e", false)), INVALID_ARGUMENT, "has only");
  EXPECT_FALSE(lastPendingVariant());

  std::string bytes = writeBundle(made);
  iron_bundle *refused = nullptr;
  EXPECT_FAILS(iron_bundle_load_memory(bytes.data(), bytes.size(), &refused), BAD_BUNDLE,
               "entry pick has a variant that was never compiled");
}

/// `twice` adds x to y through each of two scratch tensors in turn, which share their bytes.
class SharedScratch : public Relinked, public testing::WithParamInterface<int64_t> {};

TEST_P(SharedScratch, StartsAsZerosInEachLifeAndSlice) {
  auto adding = [](const char *x, const char *y, const char *count = "N") {
    auto view = [&](const char *source) {
      return TensorView{source, Expression("0"), {Expression(count)}, {Expression("1")}};
    };
    return Step{"axpy", {{"x", view(x)}, {"y", view(y)}, {"a", Value(1.0)}}};
  };
  // The step that starts the life of t has an empty grid.
  Recipe recipe = {
      {{"s", "f32", {Expression("N")}, {0, 1}}, {"t", "f32", {Expression("N")}, {2, 4}}},
      {adding("x", "s"), adding("s", "y"), adding("x", "t", "0"), adding("x", "t"),
       adding("t", "y")}};
  std::vector parameters = {entry("axpy").parameters[0], entry("axpy").parameters[1]};
  for (Parameter &parameter : parameters)
    parameter.shape = {Expression("batch(N)")};
  made.manifest.entries.push_back({"twice", parameters, {{.tier = "plain", .recipe = recipe}}});
  load();

  // x is broadcast, so each row is a slice.
  constexpr int64_t columns = 1024;
  int64_t rows = GetParam();
  y = allocate(rows * columns * 4);
  const iron_call *twice =
      call("twice", {tensor("x", upload(std::vector(columns, 1.f)), "f32", {columns}),
                     tensor("y", y, "f32", {rows, columns})});
  int runs = rows == 1 ? 3 : 1;
  for (int run = 0; run < runs; ++run)
    ASSERT_OK(iron_launch(device, twice));
  EXPECT_EQ(download<float>(y), std::vector(rows * columns, 2.f * static_cast<float>(runs)));

  iron_tensor_info info = {sizeof info};
  ASSERT_OK(iron_entry_query(twice, IRON_SCRATCH, &info));
  EXPECT_EQ(info.byte_size, rows * columns * 4u);
}

// The last is too long to be planned at once.
INSTANTIATE_TEST_SUITE_P(Rows, SharedScratch, testing::Values(1, 3, 830));

} // namespace
} // namespace iron::rt::test
