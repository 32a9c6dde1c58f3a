// iron/runtime.hpp, and programs that end without tidying up.

#include "Support.h"
#include "iron/runtime.hpp"

namespace {

using iron::rt::test::contains;
using Floats = std::array<float, 4>;

struct Program {
  static iron::Device open() {
    iron_device_options options = iron::rt::test::lavapipeOptions();
    return iron::Device::open(&options);
  }
  iron::Buffer holding(const Floats &values) {
    iron::Buffer buffer = device.createBuffer(sizeof values);
    buffer.upload(0, values.data(), sizeof values);
    return buffer;
  }
  Floats result() const {
    Floats values{};
    y.download(0, values.data(), sizeof values);
    return values;
  }

  iron::Device device = open();
  iron::Bundle bundle = iron::Bundle::loadFile(TEST_BUNDLE);
  iron::Buffer x = holding({1, 2, 3, 4}), y = holding({});
  iron::Call axpy = iron::Call(bundle, "axpy")
                        .tensor("x", x, "f32", {4}, {-1}, 12)
                        .tensor("y", y, "f32", {4})
                        .value("a", 0.5F)
                        .value("mode", "add");
};

TEST(Wrapper, LaunchesAndReplays) {
  Program program;
  EXPECT_STREQ(program.device.select(program.axpy).info().tier, "plain");
  program.device.launch(program.axpy);
  EXPECT_EQ(program.result(), (Floats{2, 1.5, 1, 0.5}));

  iron::Batch batch = program.device.createBatch();
  batch.add(iron::Call(program.axpy).value("a", 2U));
  batch.add(iron::Call(program.axpy).value("a", -1));
  iron::Device moved = std::move(program.device);
  batch.submit();
  EXPECT_GT(batch.run(), 0);
  moved.wait();
  EXPECT_EQ(program.result(), (Floats{10, 7.5, 5, 2.5}));
}

TEST(Wrapper, CopiesThroughHostBuffers) {
  Program program;
  iron::HostBuffer host = program.device.createHostBuffer(2 * sizeof(Floats));
  host.access<Floats>()[1] = {2, 4, 6, 8};
  program.x.startUpload(0, host, sizeof(Floats), sizeof(Floats));
  program.device.launch(program.axpy);
  program.y.startDownload(0, host, 0, sizeof(Floats));
  EXPECT_EQ(*host.access<Floats>(), (Floats{4, 3, 2, 1}));
  EXPECT_THROW(program.x.startUpload(0, host, 17, 16), iron::Error);
  EXPECT_GE(program.device.queryMemory().allocated, 2 * sizeof(Floats));
}

TEST(Wrapper, ThrowsTheStatusAndTheMessage) {
  Program program;
  try {
    program.device.launch(program.axpy.tensor("y", program.y, "f32", {3}));
    ADD_FAILURE() << "no error";
  } catch (const iron::Error &error) {
    EXPECT_EQ(error.status(), IRON_ERROR_INVALID_ARGUMENT);
    EXPECT_TRUE(contains(error.what(), "N is 4 in x and 3 in y"));
  }
  EXPECT_THROW(program.axpy.tensor("y", program.y, "f32", {2, 2}, {1}), iron::Error);
  EXPECT_THROW(iron::Bundle::loadMemory("no", 2), iron::Error);
}

class Exit : public testing::Test {
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

TEST_F(Exit, WithLiveObjectsAndQueuedLaunches) {
  auto leave = [] {
    static auto *program = new Program;
    program->device.launch(program->axpy);
    program->device.wait();
    program->device.launch(program->axpy);
    std::exit(7);
  };
  EXPECT_EXIT(leave(), testing::ExitedWithCode(7), "^$");
}

TEST_F(Exit, WithNoDriver) {
  auto leave = [] {
    setenv("VK_DRIVER_FILES", "/no/such/driver.json", 1);
    iron_device *device = nullptr;
    std::exit(iron_device_open(nullptr, &device));
  };
  EXPECT_EXIT(leave(), testing::ExitedWithCode(IRON_ERROR_NO_DEVICE), "");
}

} // namespace
