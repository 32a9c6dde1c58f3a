// What one use of a device must not see of another: freed memory, a forked child, an interrupt.

#include "Support.h"
#include "api/Api.h"

#include <cstring>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace iron::rt::test {
namespace {

constexpr size_t words = 1 << 14;

class Process : public OnDevice {
protected:
  Context &context() { return device->shared->context; }
  const iron_call *lanes(iron_buffer *y) { return call("lanes", {tensor("y", y, "i32", {64})}); }

  /// A new buffer, where a released one held all ones.
  iron_buffer *reused() {
    upload(std::vector<int32_t>(words, -1));
    iron_buffer_release(buffers.back());
    buffers.pop_back();
    return allocate(words * 4);
  }
  static size_t nonZeros(iron_buffer *buffer) {
    return words - std::ranges::count(download<int32_t>(buffer), 0);
  }

  void interruptAlways(bool stops) {
    iron_interrupt_check always = [](void *) { return 1; };
    std::this_thread::sleep_for(Interrupts::period);
    ASSERT_OK(iron_device_set_interrupt_check(device, stops ? always : nullptr, nullptr));
  }
};

TEST_F(Process, ANewBufferIsZerosWhateverUsesItFirst) {
  iron_host_buffer *host = nullptr;
  for (bool maps : {true, false}) {
    context().mapsTensors = maps;
    auto fresh = [&] {
      iron_buffer *buffer = reused();
      if (!maps)
        buffer->shared->memory.mapped = nullptr;
      return buffer;
    };
    EXPECT_EQ(nonZeros(fresh()), 0u);

    const int32_t one = 1;
    ASSERT_OK(iron_buffer_upload(fresh(), 8, &one, sizeof one));
    EXPECT_EQ(nonZeros(buffers.back()), 1u);

    ASSERT_OK(iron_launch(device, lanes(fresh())));
    size_t written = nonZeros(buffers.back());
    EXPECT_TRUE(written > 0 && written <= 64);

    iron_batch *batch = nullptr;
    ASSERT_OK(iron_batch_create(device, &batch));
    ASSERT_OK(iron_batch_add(batch, lanes(fresh())));
    ASSERT_OK(iron_batch_run(batch, nullptr));
    iron_batch_release(batch);
    EXPECT_EQ(nonZeros(buffers.back()), written);

    void *data = nullptr;
    ASSERT_OK(iron_host_buffer_create(device, words * 4, &host));
    ASSERT_OK(iron_buffer_start_upload(fresh(), 0, host, 0, words * 2));
    EXPECT_EQ(nonZeros(buffers.back()), 0u);
    ASSERT_OK(iron_buffer_start_download(fresh(), 0, host, 0, words * 4));
    ASSERT_OK(iron_host_buffer_access(host, &data));
    EXPECT_EQ(std::ranges::count(std::span(static_cast<int32_t *>(data), words), 0), words);
    std::memset(data, 0xff, words * 4);
    iron_host_buffer_release(host);
  }
}

TEST_F(Process, MemoryThatIsUploadedOrUninitializedIsNotFilled) {
  context().vk.vkCmdFillBuffer = [](auto...) { ADD_FAILURE(); };
  ASSERT_OK(iron_buffer_create_uninitialized(device, words * 4, &buffers.emplace_back()));
  ASSERT_OK(iron_launch(device, lanes(buffers.back())));
  ASSERT_OK(iron_launch(device, lanes(upload(std::vector<int32_t>(words)))));
}

TEST_F(Process, AForkedChildLeavesTheDeviceAlone) {
  const std::vector<int32_t> sevens(64, 7), zeros(64);
  iron_buffer *y = upload(sevens);
  if (pid_t child = fork()) {
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
    EXPECT_EQ(download<int32_t>(y), sevens);
    return;
  }
  alarm(30);
  iron_device *other = nullptr;
  iron_buffer *made = nullptr;
  EXPECT_FAILS(iron_buffer_upload(y, 0, zeros.data(), 256), NO_DEVICE, "forked");
  EXPECT_FAILS(iron_buffer_create(device, 4, &made), NO_DEVICE, "forked");
  EXPECT_FAILS(iron_launch(device, lanes(y)), NO_DEVICE, "forked");
  EXPECT_FAILS(iron_device_wait(device), NO_DEVICE, "forked");
  EXPECT_FAILS(iron_device_open(nullptr, &other), NO_DEVICE, "forked");
  iron_buffer_release(y);
  iron_device_release(device);
  _exit(HasFailure());
}

TEST_F(Process, AnInterruptedWaitLosesNothing) {
  iron_buffer *y = allocate(256);
  iron_batch *batch = nullptr;
  ASSERT_OK(iron_batch_create(device, &batch));
  ASSERT_OK(iron_batch_add(batch, lanes(y)));
  ASSERT_OK(iron_launch(device, lanes(y)));
  interruptAlways(true);
  EXPECT_FAILS(iron_device_wait(device), INTERRUPTED, "interrupted");
  EXPECT_FAILS(iron_batch_run(batch, nullptr), INTERRUPTED, "interrupted");
  interruptAlways(false);
  EXPECT_EQ(download<int32_t>(y)[0], 8);
  ASSERT_OK(iron_batch_run(batch, nullptr));
  iron_batch_release(batch);
}

TEST_F(Process, AnInterruptLeavesTheDriversCompileRunning) {
  static std::atomic<bool> isHeld;
  static PFN_vkCreateComputePipelines make;
  isHeld = true;
  make = std::exchange(context().vk.vkCreateComputePipelines, [](auto... arguments) {
    isHeld.wait(true);
    return make(arguments...);
  });
  iron_buffer *y = allocate(256);
  interruptAlways(true);
  EXPECT_FAILS(iron_launch(device, lanes(y)), INTERRUPTED, "interrupted");
  EXPECT_FAILS(iron_device_wait(device), INTERRUPTED, "interrupted");
  interruptAlways(false);
  isHeld = false;
  isHeld.notify_all();
  ASSERT_OK(iron_launch(device, lanes(y)));
  EXPECT_EQ(download<int32_t>(y)[0], 8);
}

} // namespace
} // namespace iron::rt::test
