// Launches and batches through the C API, on lavapipe under validation.

#include "Support.h"
#include "iron/Manifest/Targets.h"

#include <numeric>
#include <thread>

namespace iron::rt::test {
namespace {

using Floats = std::vector<float>;

Floats ramp(size_t size) {
  Floats values(size);
  std::iota(values.begin(), values.end(), 0.0f);
  return values;
}

class Launch : public OnDevice {
protected:
  const iron_call *axpy(iron_buffer *x, iron_buffer *y, int64_t size, int64_t a = 1) {
    return call("axpy",
                {tensor("x", x, "f32", {size}), tensor("y", y, "f32", {size}), number("a", a)});
  }
};

TEST_F(Launch, RunsOnViewsAndTouchesNothingElse) {
  for (const char *profile : {"", "floor"}) {
    reopen("", profile);
    // x is transposed, w is reversed, and y is a window; none starts on an aligned byte.
    Floats in = ramp(300), expected(400, -1);
    iron_buffer *inputs = upload(in), *output = upload(expected);
    ASSERT_OK(iron_launch(
        device, call("linear", {tensor("y", output, "f32", {9, 11}, {20, 1}, 4 * 67),
                                tensor("x", inputs, "f32", {9, 7}, {1, 9}, 4 * 3),
                                tensor("w", inputs, "f32", {11, 7}, {-7, -1}, 4 * 201)})));
    for (int m = 0; m < 9; ++m)
      for (int n = 0; n < 11; ++n) {
        double sum = 0;
        for (int k = 0; k < 7; ++k)
          sum += in[3 + m + 9 * k] * in[201 - 7 * n - k];
        expected[67 + 20 * m + n] = static_cast<float>(sum);
      }
    EXPECT_EQ(download<float>(output), expected) << profile;
  }
}

TEST_F(Launch, TakesEmptyTensors) {
  iron_buffer *y = upload(Floats(6, 1));
  ASSERT_OK(iron_launch(device, axpy(y, y, 0)));
  EXPECT_EQ(download<float>(y), Floats(6, 1));
  ASSERT_OK(iron_launch(device, call("linear", {tensor("x", allocate(0), "f32", {2, 0}),
                                                tensor("w", nullptr, "f32", {3, 0}),
                                                tensor("y", y, "f32", {2, 3})})));
  EXPECT_EQ(download<float>(y), Floats(6, 0));
  ASSERT_OK(iron_launch(device, call("visit", {tensor("y", y, "u32", {4, 0, 4})})));
  EXPECT_EQ(download<uint32_t>(y), std::vector<uint32_t>(6));
}

TEST_F(Launch, RunsEachGroupOfACutGridOnce) {
  for (size_t axis = 0; axis < 3; ++axis) {
    std::vector<int64_t> shape = {1, 1, 1};
    shape[axis] = 65537;
    shape[(axis + 1) % 3] = 2;
    std::vector<uint32_t> expected(2 * 65537);
    iron_buffer *y = upload(expected);
    ASSERT_OK(iron_launch(device, call("visit", {tensor("y", y, "u32", shape)})));
    std::iota(expected.begin(), expected.end(), 1);
    EXPECT_TRUE(download<uint32_t>(y) == expected) << axis;
  }
}

TEST_F(Launch, SpillsEachLaunchsOwnArguments) {
  // Enough to fill several descriptor pools and pages of arguments.
  constexpr int count = 4200;
  iron_buffer *y = allocate(count * 256);
  iron_batch *batch = nullptr;
  ASSERT_OK(iron_batch_create(device, &batch));
  for (int i = 0; i < count; ++i)
    ASSERT_OK(iron_batch_add(
        batch, call("echo", {tensor("y", y, "i32", {38}, {}, i * 256), number("n", i)})));
  ASSERT_OK(iron_batch_run(batch, nullptr));
  iron_batch_release(batch);
  std::vector<int32_t> words = download<int32_t>(y);
  for (int i = 0; i < count; ++i)
    for (int word = 0; word < 38; ++word)
      ASSERT_EQ(words[i * 64 + word], word == 37 ? -i : word) << i;
}

TEST_F(Launch, OrdersABatchAndRunsItAgain) {
  iron_buffer *a = upload(Floats(1000, 1)), *b = upload(Floats(1000, 0));
  iron_batch *batch = nullptr;
  ASSERT_OK(iron_batch_create(device, &batch));
  for (int i = 0; i < 5; ++i) {
    ASSERT_OK(iron_batch_add(batch, axpy(a, b, 1000)));
    ASSERT_OK(iron_batch_add(batch, axpy(b, a, 1000)));
  }
  EXPECT_FAILS(iron_batch_add(batch, axpy(a, a, 1000)), INVALID_ARGUMENT, "y overlaps x");
  double seconds = 0;
  ASSERT_OK(iron_batch_run(batch, &seconds));
  EXPECT_GT(seconds, 0);
  EXPECT_LT(seconds, 600);
  EXPECT_EQ(download<float>(a), Floats(1000, 89)) << "Fibonacci's 11th";
  ASSERT_OK(iron_batch_add(batch, axpy(a, b, 1000)));
  ASSERT_OK(iron_batch_run(batch, nullptr));
  EXPECT_EQ(download<float>(b), Floats(1000, 17711)) << "Fibonacci's 22nd";
  iron_batch_release(batch);
}

TEST_F(Launch, ABatchKeepsWhatItNeeds) {
  iron_buffer *x = upload(ramp(8)), *y = upload(Floats(8));
  iron_batch *batch = nullptr;
  ASSERT_OK(iron_batch_create(device, &batch));
  ASSERT_OK(iron_batch_add(batch, axpy(x, y, 8)));
  iron_buffer_release(std::exchange(buffers[0], nullptr));
  iron_bundle_release(std::exchange(bundle, nullptr));
  iron_device_release(std::exchange(device, nullptr));
  ASSERT_OK(iron_batch_run(batch, nullptr));
  iron_batch_release(batch);
  EXPECT_EQ(download<float>(y), ramp(8));
}

TEST_F(Launch, ACheckNeedsNoBuffersAndRunsNothing) {
  iron_buffer *y = allocate(256);
  ASSERT_OK(iron_check_call(device, call("lanes", {tensor("y", y, "i32", {64})})));
  EXPECT_EQ(download<int32_t>(y), std::vector<int32_t>(64));
  ASSERT_OK(iron_check_call(device, call("lanes", {tensor("y", nullptr, "i32", {64})})));
  EXPECT_FAILS(iron_check_call(device, call("lanes", {tensor("y", nullptr, "f32", {64})})),
               INVALID_ARGUMENT, "f32");
}

TEST_F(Launch, SaysWhichVariantRan) {
  iron_buffer *y = allocate(256);
  const iron_call *lanes = call("lanes", {tensor("y", y, "i32", {64})});
  ASSERT_OK(iron_launch(device, lanes));
  EXPECT_EQ(download<int32_t>(y), std::vector<int32_t>(64, 8));
  iron_selection *selection = nullptr;
  ASSERT_OK(iron_select(device, lanes, &selection));
  const iron_selection_info &info = *iron_selection_get_info(selection);
  EXPECT_EQ(info.index, 1u);
  EXPECT_EQ(info.rule_count, 1u);
  EXPECT_STREQ(info.tier, "subgroup");
  EXPECT_STREQ(info.target, "lavapipe");
  EXPECT_TRUE(contains(info.explanation, "needs subgroup width 16; the device has 8"));
  const char *statistics = nullptr;
  ASSERT_OK(iron_selection_statistics(selection, &statistics));
  EXPECT_EQ(statistics[0], '{');
  iron_selection_release(selection);
}

TEST_F(Launch, RunsFragmentsUnlessTheTierForbids) {
  ASSERT_OK(iron_launch(device, call("fragment", {tensor("y", allocate(256), "f32", {64})})));
  EXPECT_EQ(download<float>(buffers[0]), Floats(64, 48));
  reopen("plain", "");
  EXPECT_FAILS(iron_launch(device, call("fragment", {tensor("y", allocate(256), "f32", {64})})),
               NO_VARIANT, "above the tier asked for, plain");
}

TEST_F(Launch, ValidationCatchesAFeatureThatTheProfileLacks) {
  auto launch = [&] {
    return iron_launch(
        device, call("undeclared_feature", {tensor("x", upload<uint16_t>({1, 2, 3}), "bf16", {3}),
                                            tensor("y", allocate(6), "bf16", {3})}));
  };
  ASSERT_OK(launch());
  EXPECT_EQ(download<uint16_t>(buffers[1]), (std::vector<uint16_t>{3, 2, 1}));
  reopen("", "floor");
  // More often than the layer repeats a message by default.
  for (int i = 0; i < 12; ++i)
    EXPECT_FAILS(launch(), VALIDATION, "storageBuffer16BitAccess");
}

TEST_F(Launch, TheRuntimeChecksTheLimitsOfAProfile) {
  DeviceDescription profile = resolveProfile("floor");
  profile.name = "tiny";
  profile.limits["maxStorageBufferRange"] = 1024;
  profile.limits["maxMemoryAllocationSize"] = 1 << 24;
  profile.limits["maxComputeWorkGroupInvocations"] = 38;
  reopen("", writeDeviceDescription(profile).c_str());
  iron_buffer *x = allocate(2048), *y = allocate(2048), *large = nullptr;
  ASSERT_OK(iron_launch(device, call("echo", {tensor("y", y, "i32", {38}), number("n", 1)})));
  EXPECT_FAILS(iron_launch(device, axpy(x, y, 257)), NO_VARIANT, "maxStorageBufferRange of 1024");
  EXPECT_FAILS(iron_launch(device, axpy(x, y, 256)), NO_VARIANT,
               "under the profile tiny: no variant fits\n"
               "  plain      needs maxComputeWorkGroupInvocations 64; the device has 38");
  EXPECT_FAILS(iron_buffer_create(device, 1 << 25, &large), OUT_OF_MEMORY,
               "maxMemoryAllocationSize");
}

TEST_F(Launch, QueriesAnOutputWithoutBuffers) {
  iron_tensor_info info = {sizeof info};
  ASSERT_OK(iron_entry_query(
      call("linear", {tensor("x", nullptr, "f16", {3, 5}), tensor("w", nullptr, "f16", {7, 5})}),
      "y", &info));
  EXPECT_STREQ(info.dtype, "f16");
  EXPECT_EQ(std::vector(info.shape, info.shape + info.rank), (std::vector<int64_t>{3, 7}));
  EXPECT_EQ(info.byte_size, 42u);
}

TEST_F(Launch, RefusesMalformedCalls) {
  iron_buffer *foreign = allocate(256);
  reopen("", "");
  auto launch = [&](iron_argument y) { return iron_launch(device, call("lanes", {y})); };
  EXPECT_FAILS(launch(tensor("y", foreign, "i32", {64})), INVALID_ARGUMENT, "another device");
  EXPECT_FAILS(launch(tensor("y", nullptr, "i32", {64})), INVALID_ARGUMENT, "y has no buffer");
  EXPECT_FAILS(launch(tensor("y", nullptr, "f64", {64})), INVALID_ARGUMENT, "unknown dtype f64");
  EXPECT_FAILS(launch(tensor("y", nullptr, "i32", std::vector<int64_t>(9))), INVALID_ARGUMENT,
               "9 axes");
  EXPECT_FAILS(launch({}), INVALID_ARGUMENT, "iron_argument has struct_size 0");
  EXPECT_FAILS(iron_launch(device, nullptr), INVALID_ARGUMENT, "iron_call is NULL");
}

TEST_F(Launch, TakesStructsFromANewerHeader) {
  struct Newer {
    iron_argument argument;
    size_t extra = 0;
  } arguments[] = {{tensor("y", allocate(152), "i32", {38})}, {number("n", 5)}};
  for (Newer &newer : arguments)
    newer.argument.struct_size = sizeof newer;
  iron_call newer = {sizeof newer, bundle, "echo", 2, &arguments[0].argument};
  ASSERT_OK(iron_launch(device, &newer));
  EXPECT_EQ(download<int32_t>(buffers[0])[37], -5);
  arguments[1].extra = 1;
  EXPECT_FAILS(iron_launch(device, &newer), UNSUPPORTED, "newer runtime");
}

TEST_F(Launch, ThreadsRaceOnFirstUse) {
  iron_buffer *x = upload(Floats(500, 1));
  std::vector<const iron_call *> work;
  for (int i = 0; i < 6; ++i)
    work.push_back(axpy(x, upload(Floats(500)), 500, i));
  std::vector<std::jthread> threads;
  for (int i = 0; i < 6; ++i)
    threads.emplace_back([&, i] {
      for (int round = 1; round <= 20; ++round) {
        ASSERT_OK(iron_launch(device, work[i]));
        ASSERT_EQ(download<float>(buffers[i + 1]), Floats(500, static_cast<float>(i * round)));
      }
    });
}

} // namespace
} // namespace iron::rt::test
