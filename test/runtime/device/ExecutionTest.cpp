// When launches are submitted, in what pieces, and what happens when a submission fails.

#include "Support.h"
#include "api/Api.h"
#include "device/memory/HostBuffer.h"

#include <thread>

namespace iron::rt::test {
namespace {

class Execution : public OnDevice {
protected:
  /// Counts submissions, and makes the one numbered `failing`, from 1, return `result`.
  void watchSubmissions(int failing = 0, VkResult result = VK_SUCCESS) {
    static PFN_vkQueueSubmit submit;
    static std::pair<int, VkResult> fault;
    submissions = 0;
    fault = {failing, result};
    submit = std::exchange(device->shared->context.vk.vkQueueSubmit, [](auto... arguments) {
      return ++submissions == fault.first ? fault.second : submit(arguments...);
    });
  }

  void reopenWithBudget(uint64_t budget) {
    iron_device_release(device);
    iron_device_options options = lavapipeOptions();
    options.work_budget = budget;
    ASSERT_OK(iron_device_open(&options, &device));
  }

  /// y += a * x.
  const iron_call *axpy(iron_buffer *x, iron_buffer *y, int64_t a = 1, int64_t count = 64) {
    return call("axpy",
                {tensor("x", x, "f32", {count}), tensor("y", y, "f32", {count}), number("a", a)});
  }
  iron_buffer *filled(float value) { return upload(floats(value)); }
  static std::vector<float> floats(float value) { return std::vector(64, value); }

  /// What `visit` leaves in zeros, if each group runs `times` times.
  static std::vector<uint32_t> visited(size_t count, uint32_t times = 1) {
    std::vector<uint32_t> values(count);
    for (uint32_t i = 0; i < count; ++i)
      values[i] = (i + 1) * times;
    return values;
  }

  static inline std::atomic<int> submissions;
};

TEST_F(Execution, LaunchesGatherUntilAFlushOrAWait) {
  iron_buffer *x = filled(1), *y = filled(0), *z = filled(0);
  watchSubmissions();
  for (int i = 0; i < 10; ++i) {
    ASSERT_OK(iron_launch(device, axpy(x, y)));
    ASSERT_OK(iron_launch(device, axpy(y, z)));
  }
  EXPECT_EQ(submissions, 0);
  ASSERT_OK(iron_device_flush(device));
  ASSERT_OK(iron_device_wait(device));
  EXPECT_EQ(submissions, 1);
  EXPECT_EQ(download<float>(z), floats(55));
}

TEST_F(Execution, CopiesKeepTheirPlaceAmongLaunches) {
  iron_buffer *x = filled(1), *y = filled(0);
  ASSERT_OK(iron_launch(device, axpy(x, y)));
  ASSERT_OK(iron_buffer_upload(x, 0, floats(10).data(), 256));
  ASSERT_OK(iron_launch(device, axpy(x, y)));
  EXPECT_EQ(download<float>(y), floats(11));
}

TEST_F(Execution, AQueuedLaunchKeepsItsMemoryAndNoLonger) {
  iron_buffer *y = filled(0), *x = filled(3);
  std::weak_ptr storage = x->shared->storage;
  ASSERT_OK(iron_launch(device, axpy(x, y)));
  iron_buffer_release(std::exchange(buffers.back(), nullptr));
  iron_bundle_release(std::exchange(bundle, nullptr));
  EXPECT_FALSE(storage.expired());
  EXPECT_EQ(download<float>(y), floats(3));
  EXPECT_TRUE(storage.expired());
}

TEST_F(Execution, ARememberedCallIsNeverTakenForAnother) {
  iron_buffer *y = filled(0);
  for (float value : {1.f, 2.f, 4.f}) { // Each is likely to get the address of the one before.
    const iron_call *launch = axpy(filled(value), y);
    for (int time = 0; time < 3; ++time)
      ASSERT_OK(iron_launch(device, launch));
    ASSERT_OK(iron_device_wait(device));
    iron_buffer_release(std::exchange(buffers.back(), nullptr));
  }
  iron_buffer *x = filled(1);
  for (int a : {10, 10, 20, 20})
    ASSERT_OK(iron_launch(device, axpy(x, y, a)));
  ASSERT_OK(iron_launch(device, axpy(x, y, 20, 1)));
  EXPECT_FAILS(iron_launch(device, axpy(x, y, 20, 65)), INVALID_ARGUMENT, "buffer");
  std::vector<float> expected = floats(81);
  expected[0] = 101;
  EXPECT_EQ(download<float>(y), expected);
}

TEST_F(Execution, MoreCallsThanAreRememberedAllRun) {
  constexpr int count = LaunchCache::maxDispatchesHeld + 300;
  iron_buffer *x = filled(1), *y = filled(0);
  for (int a = 1; a <= count; ++a)
    for (int time = 0; time < 2; ++time) // A call is remembered once it has come twice.
      ASSERT_OK(iron_launch(device, axpy(x, y, a)));
  EXPECT_EQ(download<float>(y), floats(count * (count + 1.f)));
}

TEST_F(Execution, DescriptorsArePushedOnlyWhereTheDeviceCan) {
  static PFN_vkAllocateDescriptorSets allocate;
  static int sets;
  for (bool canPush : {true, false}) {
    reopenWithBudget(0);
    Context &context = device->shared->context;
    ASSERT_TRUE(context.physical.extensions.lists(pushExtension));
    if (!canPush)
      context.physical.extensions.listed.erase(pushExtension);
    sets = 0;
    allocate = std::exchange(context.vk.vkAllocateDescriptorSets, [](auto... arguments) {
      ++sets;
      return allocate(arguments...);
    });
    // Enough to fill a pool. The arguments of echo spill into a uniform buffer.
    constexpr int count = 600;
    iron_buffer *x = filled(1), *y = filled(0), *words = upload(std::vector<int32_t>(38));
    for (int a = 1; a <= count; ++a)
      ASSERT_OK(iron_launch(device, axpy(x, y, a)));
    ASSERT_OK(iron_launch(device, call("echo", {tensor("y", words, "i32", {38}), number("n", 7)})));
    EXPECT_EQ(download<float>(y), floats(count * (count + 1.f) / 2));
    EXPECT_EQ(download<int32_t>(words)[37], -7);
    EXPECT_EQ(sets, canPush ? 0 : count + 1);
  }
}

TEST_F(Execution, OnlyACallThatComesAgainIsRemembered) {
  LaunchCache cache;
  EXPECT_FALSE(cache.find("call").isFamiliar);
  EXPECT_TRUE(cache.find("call").isFamiliar);
  int mistaken = 0;
  for (int i = 0; i < 100000; ++i)
    mistaken += cache.find(std::to_string(i)).isFamiliar;
  EXPECT_LT(mistaken, 2000);
}

TEST_F(Execution, SelectionNeedsNoBuffersButALaunchDoes) {
  iron_selection *selection = nullptr;
  ASSERT_OK(iron_select(device, axpy(nullptr, nullptr), &selection));
  EXPECT_STREQ(iron_selection_get_info(selection)->tier, "plain");
  iron_selection_release(selection);
  EXPECT_FAILS(iron_launch(device, axpy(nullptr, nullptr)), INVALID_ARGUMENT, "x has no buffer");
}

TEST_F(Execution, ABatchReplaysInOrderWithLaunchesAndIsTimed) {
  iron_buffer *x = filled(1), *y = filled(0), *z = filled(0);
  iron_batch *batch = nullptr;
  ASSERT_OK(iron_batch_create(device, &batch));
  ASSERT_OK(iron_batch_add(batch, axpy(y, z)));
  EXPECT_FAILS(iron_batch_wait(batch, nullptr), INVALID_ARGUMENT, "has not been submitted");
  for (int i = 0; i < 3; ++i) {
    ASSERT_OK(iron_launch(device, axpy(x, y)));
    ASSERT_OK(iron_batch_submit(batch));
  }
  double seconds = 0;
  ASSERT_OK(iron_batch_wait(batch, &seconds));
  EXPECT_GT(seconds, 0);
  ASSERT_OK(iron_batch_submit(batch));
  iron_batch_release(batch);
  EXPECT_EQ(download<float>(z), floats(1 + 2 + 3 + 3));
}

TEST_F(Execution, Watchdog) {
  constexpr size_t count = 7 * 5 * 3;
  // The pieces are planes, rows, parts of rows and single groups.
  for (auto [groups, pieces] : {std::pair{105, 1}, {40, 3}, {7, 15}, {4, 30}, {1, 105}}) {
    reopenWithBudget(groups * 4 * static_cast<uint64_t>(flopsPerByte));
    iron_buffer *y = upload(std::vector<uint32_t>(count));
    const iron_call *visit = call("visit", {tensor("y", y, "u32", {7, 5, 3})});
    watchSubmissions();
    ASSERT_OK(iron_launch(device, visit));
    ASSERT_OK(iron_device_wait(device));
    EXPECT_EQ(submissions, pieces);

    iron_batch *batch = nullptr;
    ASSERT_OK(iron_batch_create(device, &batch));
    ASSERT_OK(iron_batch_add(batch, visit));
    ASSERT_OK(iron_batch_run(batch, nullptr));
    iron_batch_release(batch);
    EXPECT_EQ(submissions, 2 * pieces);
    EXPECT_EQ(download<uint32_t>(y), visited(count, 2));
  }
}

TEST_F(Execution, LaunchesOfFewWorkgroupsFillTheBudgetSooner) {
  // axpy's one workgroup moves 512 bytes.
  reopenWithBudget(64 * 512 * static_cast<uint64_t>(flopsPerByte));
  iron_buffer *x = filled(1), *y = filled(0);
  watchSubmissions();
  for (int i = 0; i < 6; ++i)
    ASSERT_OK(iron_launch(device, axpy(x, y)));
  EXPECT_EQ(download<float>(y), floats(6));
  EXPECT_EQ(submissions, 3);
}

TEST_F(Execution, ALargeCopyGoesInPieces) {
  constexpr uint64_t size = HostBuffer::maxCopyBytes + 8;
  iron_buffer *buffer = allocate(size);
  iron_host_buffer *host = nullptr;
  void *data = nullptr;
  ASSERT_OK(iron_host_buffer_create(device, size + 4, &host));
  ASSERT_OK(iron_host_buffer_access(host, &data));
  static_cast<char *>(data)[size + 3] = 7;
  watchSubmissions();
  ASSERT_OK(iron_buffer_start_upload(buffer, 0, host, 4, size));
  EXPECT_EQ(submissions, 2);
  char last = 0;
  ASSERT_OK(iron_buffer_download(buffer, size - 1, &last, 1));
  EXPECT_EQ(last, 7);
  iron_host_buffer_release(host);
}

TEST_F(Execution, DeviceLost) {
  const iron_call *launch = axpy(filled(1), filled(0));
  iron_batch *batch = nullptr;
  ASSERT_OK(iron_batch_create(device, &batch));
  ASSERT_OK(iron_batch_add(batch, launch));
  watchSubmissions(3, VK_ERROR_DEVICE_LOST);
  for (int i = 0; i < 2; ++i) {
    ASSERT_OK(iron_launch(device, launch));
    ASSERT_OK(iron_device_flush(device));
  }
  ASSERT_OK(iron_launch(device, launch));
  float value = 0;
  iron_buffer *buffer = nullptr;
  EXPECT_FAILS(iron_device_wait(device), DEVICE_LOST, "the device was lost");
  EXPECT_FAILS(iron_launch(device, launch), DEVICE_LOST, "the device was lost");
  EXPECT_FAILS(iron_batch_run(batch, nullptr), DEVICE_LOST, "the device was lost");
  EXPECT_FAILS(iron_buffer_download(buffers[0], 0, &value, 4), DEVICE_LOST, "the device was lost");
  EXPECT_FAILS(iron_buffer_create(device, 4, &buffer), DEVICE_LOST, "the device was lost");
  EXPECT_EQ(submissions, 3);
  iron_batch_release(batch);
}

TEST_F(Execution, LaunchesLostForLackOfMemoryAreNeverTakenAsDone) {
  iron_buffer *y = filled(0);
  const iron_call *launch = axpy(filled(1), y);
  watchSubmissions(1, VK_ERROR_OUT_OF_DEVICE_MEMORY);
  ASSERT_OK(iron_launch(device, launch));
  EXPECT_FAILS(iron_device_flush(device), OUT_OF_MEMORY, "out of device memory");
  float value = 0;
  EXPECT_FAILS(iron_buffer_download(y, 0, &value, 4), OUT_OF_MEMORY, "earlier launches failed");
  EXPECT_FAILS(iron_launch(device, launch), OUT_OF_MEMORY, "earlier launches failed");
}

TEST_F(Execution, Threads) {
  constexpr int threadCount = 6, trips = 60;
  iron_buffer *ones = filled(1), *total = filled(0);
  const iron_call *shared = axpy(ones, total);
  iron_batch *batch = nullptr;
  ASSERT_OK(iron_batch_create(device, &batch));
  iron_buffer *replayed = filled(0);
  ASSERT_OK(iron_batch_add(batch, axpy(ones, replayed)));
  std::vector<std::pair<iron_buffer *, const iron_call *>> own;
  for (int i = 0; i < threadCount; ++i) {
    iron_buffer *y = filled(0);
    own.emplace_back(y, axpy(ones, y));
  }
  std::vector<std::thread> threads;
  for (auto mine : own)
    threads.emplace_back([&, mine] {
      for (int trip = 1; trip <= trips; ++trip) {
        ASSERT_OK(iron_launch(device, shared));
        ASSERT_OK(iron_launch(device, mine.second));
        if (trip % 7 == 0)
          ASSERT_EQ(download<float>(mine.first), floats(trip));
        if (trip % 11 == 0)
          ASSERT_OK(iron_device_wait(device));
        if (trip % 15 == 0)
          ASSERT_OK(iron_batch_run(batch, nullptr));
      }
    });
  for (std::thread &thread : threads)
    thread.join();
  iron_batch_release(batch);
  EXPECT_EQ(download<float>(total), floats(threadCount * trips));
  EXPECT_EQ(download<float>(replayed), floats(threadCount * (trips / 15.f)));
}

} // namespace
} // namespace iron::rt::test
