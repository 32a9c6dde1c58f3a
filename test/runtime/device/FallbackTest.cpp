// A driver that will not compile some variants, by replacing entries of its function table.

#include "Support.h"
#include "api/Api.h"

namespace iron::rt::test {
namespace {

/// `axpy` with two variants, of which the first adds twice as much, and `twice`, an op that calls
/// `first_only` by its first path and `axpy` by its second.
class Fallback : public OnDevice {
protected:
  void SetUp() override {
    OnDevice::SetUp();
    Bundle made = testBundle();
    std::vector<Entry> &entries = made.manifest.entries;
    Entry &axpy = *std::ranges::find(entries, "axpy", &Entry::name);
    axpy.variants.push_back(axpy.variants[0]);
    axpy.variants[0].arguments.back() = Expression("1073741824"); // The bits of 2.0.
    // Variants of one module would share a pipeline.
    renameModule(made, axpy.variants[1], "modules/second.spv");
    Entry firstOnly = axpy;
    firstOnly.name = "first_only";
    firstOnly.variants.pop_back();
    renameModule(made, firstOnly.variants[0], "modules/first.spv");
    Entry op = {.name = "twice", .parameters = axpy.parameters};
    op.variants = {pathThrough("axpy", "first_only"), pathThrough("axpy", "axpy")};
    entries.insert(entries.end(), {firstOnly, op});
    std::string bytes = writeBundle(made);
    iron_bundle_release(bundle);
    ASSERT_OK(iron_bundle_load_memory(bytes.data(), bytes.size(), &bundle));

    x = upload(std::vector(64, 1.f));
    y = upload(std::vector(64, 0.f));
    answers.clear();
    compiles = 0;
    real = vk();
    vk().vkCreateComputePipelines = [](auto... arguments) {
      size_t turn = compiles++;
      return turn < answers.size() && answers[turn] ? answers[turn].value_or(VK_SUCCESS)
                                                    : real.vkCreateComputePipelines(arguments...);
    };
  }

  static Variant pathThrough(const char *first, const char *second) {
    auto whole = [](const char *name) {
      return StepArgument{name,
                          TensorView{name, Expression("0"), {Expression("N")}, {Expression("1")}}};
    };
    std::vector<StepArgument> arguments = {whole("x"), whole("y"), {"a", Expression("a")}};
    return {.recipe = Recipe{.steps = {{first, arguments}, {second, arguments}}}};
  }

  DeviceFunctions &vk() { return device->shared->context.vk; }
  const iron_call *adding(const char *entry = "axpy") {
    return call(entry, {tensor("x", x, "f32", {64}), tensor("y", y, "f32", {64}), number("a", 1)});
  }
  float sum() { return download<float>(y)[63]; }

  iron_buffer *x = nullptr, *y = nullptr;
  /// What each compile in turn returns without making a pipeline. The driver does the others.
  static inline std::vector<std::optional<VkResult>> answers;
  static inline size_t compiles;
  static inline DeviceFunctions real;
};

class Refusal : public Fallback,
                public testing::WithParamInterface<std::pair<VkResult, const char *>> {};

TEST_P(Refusal, FallsToTheNextVariantAndIsExplained) {
  answers = {GetParam().first};
  for (int i = 0; i < 4; ++i)
    ASSERT_OK(iron_launch(device, adding()));
  EXPECT_EQ(sum(), 4);
  EXPECT_TRUE(contains(explain(adding()), concat("\n  plain      cannot compile modules/axpy.spv: ",
                                                 GetParam().second)));
  EXPECT_EQ(compiles, 2u);
}

INSTANTIATE_TEST_SUITE_P(Results, Refusal,
                         testing::Values(std::pair{VK_ERROR_UNKNOWN, "the driver returned"},
                                         std::pair{VK_SUCCESS, "the driver made nothing"},
                                         std::pair{VK_INCOMPLETE, "the driver made nothing"}));

TEST_F(Fallback, SelectionAgreesWithALaterLaunch) {
  answers = {VK_ERROR_UNKNOWN};
  EXPECT_TRUE(contains(explain(adding()), "cannot compile"));
  ASSERT_OK(iron_launch(device, adding()));
  EXPECT_EQ(sum(), 1);
}

TEST_F(Fallback, AModuleThatDoesNotLoadIsARefusalToo) {
  vk().vkCreateShaderModule = [](auto... arguments) {
    return compiles++ == 0 ? VK_SUCCESS : real.vkCreateShaderModule(arguments...);
  };
  iron_batch *batch = nullptr;
  ASSERT_OK(iron_batch_create(device, &batch));
  ASSERT_OK(iron_batch_add(batch, adding()));
  ASSERT_OK(iron_batch_run(batch, nullptr));
  iron_batch_release(batch);
  EXPECT_EQ(sum(), 1);
  EXPECT_TRUE(contains(explain(adding()), "cannot load modules/axpy.spv: the driver made nothing"));
}

TEST_F(Fallback, AnOpsStepFallsBack) {
  answers = {VK_ERROR_UNKNOWN};
  ASSERT_OK(iron_launch(device, adding("twice")));
  EXPECT_EQ(sum(), 1 + 2);
}

TEST_F(Fallback, AnOpTakesItsNextPath) {
  answers = {std::nullopt, VK_ERROR_UNKNOWN};
  ASSERT_OK(iron_launch(device, adding("twice")));
  EXPECT_EQ(sum(), 2 + 2);
  std::string text = explain(adding("twice"));
  EXPECT_TRUE(contains(text, "chose path 2\n  path 1     step 2: first_only"));
  EXPECT_TRUE(contains(text, "cannot compile"));
}

TEST_F(Fallback, WithNoVariantLeftTheCallSaysWhyAndChangesNothing) {
  answers = {VK_ERROR_INITIALIZATION_FAILED, VK_SUCCESS};
  for (const char *entry : {"axpy", "twice"}) {
    EXPECT_FAILS(iron_launch(device, adding(entry)), NO_VARIANT, "INITIALIZATION_FAILED");
    EXPECT_TRUE(contains(iron_last_error(), "the driver made nothing"));
  }
  EXPECT_EQ(sum(), 0);
  ASSERT_OK(iron_launch(device, adding("first_only")));
  EXPECT_EQ(sum(), 2);
}

TEST_F(Fallback, ALackOfMemoryIsTriedAgainAtDoublingIntervals) {
  constexpr VkResult lack = VK_ERROR_OUT_OF_HOST_MEMORY;
  answers = {lack, std::nullopt, lack, lack};
  const iron_call *same = adding();
  for (int i = 0; i < 7; ++i)
    ASSERT_OK(iron_launch(device, same));
  EXPECT_EQ(compiles, 4u);
  EXPECT_EQ(sum(), 7);
  ASSERT_OK(iron_launch(device, same));
  EXPECT_EQ(sum(), 7 + 2);
}

TEST_F(Fallback, ALackOfMemoryForTheLastVariantIsTriedAgainAtOnce) {
  answers.assign(5, VK_ERROR_OUT_OF_DEVICE_MEMORY);
  for (int i = 0; i < 5; ++i)
    EXPECT_FAILS(iron_launch(device, adding("first_only")), OUT_OF_MEMORY, "cannot compile");
  ASSERT_OK(iron_launch(device, adding("first_only")));
  EXPECT_EQ(sum(), 2);
}

TEST_F(Fallback, ALostDeviceEndsTheCall) {
  answers = {VK_ERROR_DEVICE_LOST};
  EXPECT_FAILS(iron_launch(device, adding()), DEVICE_LOST, "the device was lost");
  EXPECT_EQ(compiles, 1u);
}

} // namespace
} // namespace iron::rt::test
