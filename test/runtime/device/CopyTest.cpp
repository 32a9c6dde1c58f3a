// Uploads and downloads: mapped, staged, and beside kernels.

#include "Support.h"
#include "api/Api.h"

#include <cstring>
#include <numeric>
#include <thread>

namespace iron::rt::test {
namespace {

using Floats = std::vector<float>;

/// The parameter says whether tensors are mapped, as on unified memory.
class Copy : public OnDevice, public testing::WithParamInterface<bool> {
protected:
  void SetUp() override {
    OnDevice::SetUp();
    ASSERT_TRUE(context().mapsTensors);
    context().mapsTensors = GetParam();
  }
  void TearDown() override {
    std::ranges::for_each(hosts, iron_host_buffer_release);
    OnDevice::TearDown();
  }
  Context &context() { return device->shared->context; }

  static float *access(iron_host_buffer *host) {
    void *data = nullptr;
    EXPECT_TRUE(succeeded(iron_host_buffer_access(host, &data)));
    return static_cast<float *>(data);
  }
  iron_host_buffer *pin(const Floats &values) {
    EXPECT_TRUE(
        succeeded(iron_host_buffer_create(device, 4 * values.size(), &hosts.emplace_back())));
    std::ranges::copy(values, access(hosts.back()));
    return hosts.back();
  }
  const iron_call *add(iron_buffer *x, iron_buffer *y) {
    return call("axpy", {tensor("x", x, "f32", {2}), tensor("y", y, "f32", {2}), number("a", 1)});
  }

  /// Makes copies act as on a slow second queue: none runs until the host waits for it.
  void holdCopiesBack() {
    static DeviceFunctions real;
    static VkQueue queue;
    static std::set<VkCommandBuffer> copies;
    real = context().vk;
    copies.clear();
    context().vk.vkCmdCopyBuffer = [](VkCommandBuffer commands, auto... rest) {
      copies.insert(commands);
      real.vkCmdCopyBuffer(commands, rest...);
    };
    context().vk.vkQueueSubmit = [](VkQueue to, uint32_t, const VkSubmitInfo *info, VkFence fence) {
      queue = to;
      if (copies.contains(*info->pCommandBuffers)) {
        held.emplace_back(*info->pCommandBuffers, fence);
        return VK_SUCCESS;
      }
      kernelsBesideCopies += !held.empty();
      return real.vkQueueSubmit(to, 1, info, fence);
    };
    context().vk.vkWaitForFences = [](VkDevice on, uint32_t, const VkFence *fence, auto... rest) {
      for (; std::ranges::count(held, *fence, &Held::second); held.pop_front()) {
        VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                             .commandBufferCount = 1,
                             .pCommandBuffers = &held.front().first};
        real.vkQueueSubmit(queue, 1, &info, held.front().second);
      }
      return real.vkWaitForFences(on, 1, fence, rest...);
    };
    kernelsBesideCopies = 0;
  }

  using Held = std::pair<VkCommandBuffer, VkFence>;
  static inline std::deque<Held> held;
  static inline int kernelsBesideCopies;
  std::vector<iron_host_buffer *> hosts;
};

TEST_P(Copy, ALargeRaggedRangeArrivesAndOnlyStagingUsesTheQueue) {
  std::vector<uint32_t> words(9 * Staging::chunkBytes / 4 + 5), back(words.size());
  std::iota(words.begin(), words.end(), 1u);
  size_t size = 4 * words.size();
  iron_buffer *buffer = allocate(size + 4);
  static std::atomic<int> copies;
  static PFN_vkCmdCopyBuffer copy;
  copies = 0;
  copy = std::exchange(context().vk.vkCmdCopyBuffer, [](auto... arguments) {
    ++copies;
    copy(arguments...);
  });
  ASSERT_OK(iron_buffer_upload(buffer, 3, words.data(), size));
  ASSERT_OK(iron_buffer_download(buffer, 3, back.data(), size));
  EXPECT_EQ(std::memcmp(words.data(), back.data(), size), 0);
  EXPECT_EQ(copies, GetParam() ? 0 : 20);
}

TEST_P(Copy, OrderFollowsTheUseOfBuffers) {
  holdCopiesBack();
  iron_host_buffer *weights = pin({1, 2, 10, 20, 100, 200}), *sums = pin(Floats(6));
  iron_buffer *slots[] = {allocate(8), allocate(8)}, *y = upload(Floats{0, 0});
  ASSERT_OK(iron_buffer_start_upload(slots[0], 0, weights, 0, 8));
  for (uint64_t i = 0; i < 3; ++i) {
    if (i < 2)
      ASSERT_OK(iron_buffer_start_upload(slots[(i + 1) % 2], 0, weights, 8 * (i + 1), 8));
    ASSERT_OK(iron_launch(device, add(slots[i % 2], y)));
    ASSERT_OK(iron_buffer_start_download(y, 0, sums, 8 * i, 8));
  }
  EXPECT_GT(kernelsBesideCopies, 0);
  float *results = access(sums);
  EXPECT_EQ(Floats(results, results + 6), (Floats{1, 2, 11, 22, 111, 222}));
}

TEST_P(Copy, BatchesPlainCopiesWaitsAndReleasesSeeAStartedCopy) {
  holdCopiesBack();
  iron_host_buffer *host = pin({1, 2, 3, 4});
  iron_buffer *x = upload(Floats{0, 0}), *y = upload(Floats{0, 0});
  iron_batch *batch = nullptr;
  ASSERT_OK(iron_batch_create(device, &batch));
  ASSERT_OK(iron_batch_add(batch, add(x, y)));
  ASSERT_OK(iron_buffer_start_upload(x, 0, host, 0, 8));
  ASSERT_OK(iron_batch_run(batch, nullptr));
  iron_batch_release(batch);
  EXPECT_EQ(download<float>(y), (Floats{1, 2}));

  ASSERT_OK(iron_buffer_start_upload(x, 0, host, 8, 8));
  EXPECT_EQ(download<float>(x), (Floats{3, 4}));
  ASSERT_OK(iron_buffer_start_download(y, 0, host, 8, 8));
  ASSERT_OK(iron_buffer_upload(y, 0, Floats{7, 8}.data(), 8));
  EXPECT_EQ(access(host)[3], 2);

  ASSERT_OK(iron_buffer_start_upload(x, 0, host, 0, 8));
  ASSERT_OK(iron_device_wait(device));
  EXPECT_TRUE(held.empty());
  ASSERT_OK(iron_buffer_start_download(y, 0, host, 0, 8));
  iron_buffer_release(std::exchange(buffers[1], nullptr));
  EXPECT_TRUE(held.empty());
  ASSERT_OK(iron_buffer_start_upload(x, 0, host, 0, 8));
  iron_host_buffer_release(std::exchange(hosts[0], nullptr));
  EXPECT_TRUE(held.empty());
  EXPECT_EQ(download<float>(x), (Floats{7, 8}));
}

TEST_P(Copy, ThreadsStartMoreCopiesThanTheQueueHolds) {
  Floats values(100);
  std::iota(values.begin(), values.end(), 1.0f);
  std::vector<std::jthread> threads;
  for (int i = 0; i < 3; ++i)
    threads.emplace_back([&, from = pin(values), to = pin(Floats(100)), slot = allocate(4)] {
      for (uint64_t at = 0; at < 400; at += 4) {
        ASSERT_OK(iron_buffer_start_upload(slot, 0, from, at, 4));
        ASSERT_OK(iron_buffer_start_download(slot, 0, to, at, 4));
      }
      float *results = access(to);
      EXPECT_EQ(Floats(results, results + 100), values);
    });
}

TEST_P(Copy, WrongCopiesAreRefused) {
  iron_host_buffer *host = pin({1, 2});
  iron_buffer *buffer = allocate(16);
  EXPECT_FAILS(iron_buffer_start_upload(buffer, 12, host, 0, 8), INVALID_ARGUMENT,
               "cannot upload 8 bytes at offset 12 of a buffer of 16");
  EXPECT_FAILS(iron_buffer_start_download(buffer, 0, host, UINT64_MAX, 2), INVALID_ARGUMENT,
               "of a host buffer of 8");
  EXPECT_FAILS(iron_buffer_start_upload(buffer, 0, nullptr, 0, 0), INVALID_ARGUMENT,
               "host is NULL");
  ASSERT_OK(iron_buffer_start_upload(buffer, 16, host, 8, 0));
  ASSERT_OK(iron_buffer_upload(buffer, 16, nullptr, 0));
  reopen("", "");
  EXPECT_FAILS(iron_buffer_start_upload(allocate(8), 0, host, 0, 8), INVALID_ARGUMENT,
               "different devices");
}

INSTANTIATE_TEST_SUITE_P(, Copy, testing::Bool(),
                         [](const auto &info) { return info.param ? "Mapped" : "Staged"; });

} // namespace
} // namespace iron::rt::test
