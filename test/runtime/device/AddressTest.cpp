// Tensors that no binding can hold, and views that no binding starts at.

#include "Support.h"
#include "api/Api.h"
#include "iron/Manifest/Files.h"
#include "iron/Manifest/Targets.h"

#include <filesystem>
#include <numeric>

namespace iron::rt::test {
namespace {

std::string manifest(const std::string &bindings) {
  return R"json({"format_version": 1, "entries": [{"name": "next", "parameters": [
    {"name": "x", "kind": "tensor", "role": "in", "dtype": "u8", "shape": ["batch(M)", "N"]},
    {"name": "y", "kind": "tensor", "role": "out", "dtype": "u8", "shape": ["batch(M)", "N"]}],
    "variants": [
     {"tier": "plain", "requirements": {}, "rules": ["N == 0"], "workgroup_size": [1, 1, 1],
      "grid": ["0"], "bindings": ["x", "y"], "arguments": [], "module": "modules/addressed.spv"},
     {"tier": "plain", "requirements": {"features": ["bufferDeviceAddress", "shaderInt64"]},
      "workgroup_size": [64, 1, 1], "grid": ["cdiv(M, 64)"], "module": "modules/addressed.spv",
      "arguments": ["M", "N",
        "address(x)", "address(x) // 4294967296", "offset(x)", "stride(x, 0)", "stride(x, 1)",
        "address(y)", "address(y) // 4294967296", "offset(y)", "stride(y, 0)", "stride(y, 1)"],
      "bindings": )json" +
         bindings + "}]}]}";
}

using Bytes = std::vector<uint8_t>;

class Address : public OnDevice {
protected:
  const iron_call *next(iron_argument x, iron_argument y) {
    addressed.shared = std::make_shared<Bundle>(readManifest(manifest("[]")), modules());
    iron_call &made = nextCalls.emplace_back(*call("next", {x, y}));
    made.bundle = &addressed;
    return &made;
  }
  static decltype(Bundle::modules) modules() {
    std::string path = "modules/addressed.spv";
    std::string bytes = readFile(std::filesystem::path(TEST_BUNDLE).replace_filename(path));
    std::vector<uint32_t> words(bytes.size() / 4);
    std::ranges::copy(bytes, reinterpret_cast<char *>(words.data()));
    return {{path, words}};
  }

  iron_bundle addressed;
  std::deque<iron_call> nextCalls;
};

TEST_F(Address, ReachesSlicesOfAReversedMisalignedView) {
  Bytes values(200), expected(40, 0);
  std::iota(values.begin(), values.end(), 0);
  iron_buffer *x = upload(values), *y = upload(expected);
  ASSERT_OK(iron_launch(device, next(tensor("x", x, "u8", {2, 3, 5}, {-77, 11, -2}, 141),
                                     tensor("y", y, "u8", {2, 3, 5}, {}, 7))));
  for (int i = 0; i < 30; ++i)
    expected[7 + i] = 141 - 77 * (i / 15) + 11 * (i / 5 % 3) - 2 * (i % 5) + 1;
  EXPECT_EQ(download<uint8_t>(y), expected);
}

TEST_F(Address, TakesOverPastTheBindingRange) {
  constexpr int64_t stride = (1 << 27) + 3;
  iron_buffer *wide = allocate(stride + 2), *y = allocate(4);
  iron_argument rows = tensor("y", wide, "u8", {2, 2}, {stride, 1});
  const iron_call *write = next(tensor("x", upload(Bytes{1, 2, 3, 4}), "u8", {2, 2}), rows);
  EXPECT_TRUE(contains(explain(write), "binds y, which spans 134217736 bytes, past the device's "
                                       "maxStorageBufferRange of 134217728"));
  ASSERT_OK(iron_launch(device, write));
  rows.name = "x";
  ASSERT_OK(iron_launch(device, next(rows, tensor("y", y, "u8", {2, 2}))));
  EXPECT_EQ(download<uint8_t>(y), (Bytes{3, 4, 5, 6}));
}

TEST_F(Address, AFloorDeviceNamesTheLimitAndTheFeature) {
  reopen("", "floor");
  iron_argument x = tensor("x", allocate((1 << 27) + 1), "u8", {2, 1}, {1 << 27, 1});
  EXPECT_FAILS(iron_launch(device, next(x, tensor("y", allocate(2), "u8", {2, 1}))), NO_VARIANT,
               "maxStorageBufferRange of 134217728\n  plain      needs bufferDeviceAddress");
}

TEST_F(Address, WorksWithTheInstanceAndDeviceHeldToVulkan11) {
  DeviceDescription profile = resolveProfile("lavapipe");
  profile.vulkan = {1, 1};
  reopen("", writeDeviceDescription(profile).c_str());
  const Context &context = device->shared->context;
  EXPECT_EQ(context.instance->version.text(), "1.1");
  EXPECT_EQ(context.physical.extensions.version.text(), "1.1");
  iron_buffer *y = allocate(3), *lanes = allocate(256);
  ASSERT_OK(iron_launch(device, next(tensor("x", upload(Bytes{5, 6, 7}), "u8", {1, 3}),
                                     tensor("y", y, "u8", {1, 3}))));
  EXPECT_EQ(download<uint8_t>(y), (Bytes{6, 7, 8}));
  ASSERT_OK(iron_launch(device, call("lanes", {tensor("y", lanes, "i32", {64})})));
  EXPECT_EQ(download<int32_t>(lanes), std::vector<int32_t>(64, 8));
}

TEST_F(Address, ASmallViewFarIntoABufferIsBoundAtAnyAlignment) {
  DeviceDescription profile = resolveProfile("floor");
  ASSERT_EQ(profile.limit("minStorageBufferOffsetAlignment"), 256u);
  reopen("", "floor");
  std::vector<float> values(256), sums(256);
  std::iota(values.begin(), values.end(), 1.0f);
  iron_buffer *large = allocate(161 << 20);
  for (uint64_t offset : {160 << 20, (160 << 20) + 4, (160 << 20) + 252}) {
    ASSERT_OK(iron_buffer_upload(large, offset, values.data(), 1024));
    ASSERT_OK(iron_launch(
        device, call("axpy", {tensor("x", upload(values), "f32", {256}),
                              tensor("y", large, "f32", {256}, {}, offset), number("a", 2)})));
    ASSERT_OK(iron_buffer_download(large, offset, sums.data(), 1024));
    for (size_t i = 0; i < 256; ++i)
      ASSERT_EQ(sums[i], 3 * values[i]) << offset;
  }
}

TEST(AddressManifest, AVariantBindsOrAddressesButNotBoth) {
  EXPECT_ERROR(readManifest(manifest(R"(["x"])")), BAD_BUNDLE, "reads an address has bindings");
}

} // namespace
} // namespace iron::rt::test
