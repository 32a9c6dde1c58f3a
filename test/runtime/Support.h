// What the runtime's tests share.

#ifndef IRON_TEST_RUNTIME_SUPPORT_H
#define IRON_TEST_RUNTIME_SUPPORT_H

#include "iron/Manifest/Bundle.h"
#include "iron/Manifest/Text.h"
#include "plan/LaunchPlan.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>

namespace iron::rt::test {

testing::AssertionResult contains(const std::string &text, const std::string &part);
/// Whether `body` throws an Error with this status, whose message has `part`.
testing::AssertionResult throws(const std::function<void()> &body, iron_status status,
                                const std::string &part);
/// The same, for the result of a C function.
testing::AssertionResult failed(iron_status result, iron_status status, const std::string &part);
testing::AssertionResult succeeded(iron_status result);

#define EXPECT_ERROR(statement, status, part)                                                      \
  EXPECT_TRUE(throws([&] { (void)(statement); }, IRON_ERROR_##status, part))
#define EXPECT_FAILS(call, status, part) EXPECT_TRUE(failed(call, IRON_ERROR_##status, part))
#define ASSERT_OK(call) ASSERT_TRUE(succeeded(call))

/// The bundle of shaders/.
const Bundle &testBundle();
/// Gives a variant a copy of its module, and so a pipeline of its own.
inline void renameModule(Bundle &bundle, Variant &variant, const std::string &name) {
  bundle.modules[name] = bundle.modules.at(variant.module);
  variant.module = name;
}

/// For host-only tests: a tensor in made-up buffer number `buffer`, of 1 TiB.
Tensor fakeTensor(int buffer, const char *dtype, std::vector<int64_t> shape,
                  std::vector<int64_t> strides = {}, uint64_t byteOffset = 0);

/// The arguments of one dispatch; none if there is no such dispatch.
inline std::vector<uint32_t> wordsOf(const LaunchPlan &plan, size_t dispatch) {
  if (dispatch >= plan.dispatches.size())
    return {};
  return {plan.dispatches[dispatch].words.begin(), plan.dispatches[dispatch].words.end()};
}

class ScratchFolder {
public:
  ScratchFolder();
  ~ScratchFolder();
  std::string operator/(const std::string &name) const { return path + "/" + name; }

  std::string path;
};

/// lavapipe at width 8 under validation, whatever the environment says.
iron_device_options lavapipeOptions(const char *tier = "", const char *profile = "");

/// A device and the test bundle, through the C API.
class OnDevice : public testing::Test {
protected:
  void SetUp() override;
  void TearDown() override;
  void reopen(const char *tier, const char *profile);

  iron_buffer *allocate(uint64_t size);
  template <typename T>
  iron_buffer *upload(const std::vector<T> &values) {
    iron_buffer *buffer = allocate(values.size() * sizeof(T));
    EXPECT_TRUE(succeeded(iron_buffer_upload(buffer, 0, values.data(), values.size() * sizeof(T))));
    return buffer;
  }
  template <typename T>
  static std::vector<T> download(iron_buffer *buffer) {
    std::vector<T> values(iron_buffer_size(buffer) / sizeof(T));
    EXPECT_TRUE(
        succeeded(iron_buffer_download(buffer, 0, values.data(), values.size() * sizeof(T))));
    return values;
  }

  iron_argument tensor(const char *name, iron_buffer *buffer, const char *dtype,
                       std::vector<int64_t> shape, std::vector<int64_t> strides = {},
                       uint64_t byteOffset = 0);
  static iron_argument number(const char *name, int64_t value);
  /// Valid until the test ends.
  const iron_call *call(const char *entry, std::vector<iron_argument> arguments);
  /// Which variant the call gets, and why.
  std::string explain(const iron_call *launch);

  iron_device *device = nullptr;
  iron_bundle *bundle = nullptr;
  std::vector<iron_buffer *> buffers;

private:
  std::deque<std::vector<int64_t>> axes;
  std::deque<std::vector<iron_argument>> argumentLists;
  std::deque<iron_call> calls;
};

} // namespace iron::rt::test

#endif // IRON_TEST_RUNTIME_SUPPORT_H
