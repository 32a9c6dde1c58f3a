// Devices and buffers, on lavapipe.

#include "Support.h"
#include "iron/Manifest/Targets.h"

#include <numeric>

namespace iron::rt::test {
namespace {

using Devices = OnDevice;

TEST_F(Devices, LavapipeHasAllThatItsProfileClaims) {
  const iron_device_info &info = *iron_device_get_info(device);
  EXPECT_STREQ(info.type, "cpu");
  DeviceDescription profile = resolveProfile("lavapipe");
  EXPECT_EQ(info.tier, tierName(profile.tier()));
  EXPECT_EQ(profile.tier(), Tier::Coopmat2);
  DeviceDescription common = limitToProfile(profile, readTarget(info.json));
  EXPECT_EQ(writeDeviceDescription(common), writeDeviceDescription(profile));
}

TEST_F(Devices, GetEveryTierFromExtensionsOnVulkan11) {
  DeviceDescription profile = resolveProfile("lavapipe");
  profile.vulkan = {1, 1};
  reopen("coopmat", writeDeviceDescription(profile).c_str());
  EXPECT_EQ(readTarget(iron_device_get_info(device)->json).vulkan, profile.vulkan);
  iron_buffer *y = allocate(256);
  ASSERT_OK(iron_launch(device, call("fragment", {tensor("y", y, "f32", {64})})));
  EXPECT_EQ(download<float>(y), std::vector<float>(64, 48));
}

TEST_F(Devices, AreListedAsTheyWouldOpen) {
  reopen("subgroup", "");
  iron_device_options options = lavapipeOptions("subgroup");
  iron_device_list *list = nullptr;
  ASSERT_OK(iron_device_list_create(&options, &list));
  const iron_device_info &opened = *iron_device_get_info(device);
  EXPECT_STREQ(iron_device_list_get(list, opened.index)->json, opened.json);
  EXPECT_STREQ(opened.tier_reason, "coopmat is above the tier asked for, subgroup");
  EXPECT_EQ(iron_device_list_get(list, 100), nullptr);
  iron_device_list_release(list);
}

TEST_F(Devices, RefuseBadOptions) {
  auto open = [](iron_device_options options) {
    iron_device *other = nullptr;
    iron_status status = iron_device_open(&options, &other);
    iron_device_release(other);
    return status;
  };
  EXPECT_FAILS(open(lavapipeOptions("fast")), INVALID_ARGUMENT,
               "plain, subgroup, coopmat or coopmat2");
  EXPECT_FAILS(open(lavapipeOptions("coopmat", "floor")), UNSUPPORTED,
               "ruled out by the profile floor");
  EXPECT_FAILS(open({sizeof(iron_device_options), "abacus"}), NO_DEVICE, "llvmpipe");
  EXPECT_FAILS(open({sizeof(iron_device_options), "floor", "", "floor"}), NO_DEVICE, "llvmpipe");
  EXPECT_FAILS(open({}), INVALID_ARGUMENT, "struct_size 0");
  EXPECT_FAILS(iron_device_open(nullptr, nullptr), INVALID_ARGUMENT, "NULL");
}

TEST_F(Devices, CopyAtAnyOffsetAndSize) {
  // Several staging chunks, and a ragged last one.
  std::vector<uint32_t> values((13 << 18) + 5);
  std::iota(values.begin(), values.end(), 0);
  iron_buffer *buffer = upload(values);
  ASSERT_OK(iron_buffer_upload(buffer, 5, "\xff\xff", 2));
  values[1] |= 0x00ffff00;
  EXPECT_TRUE(download<uint32_t>(buffer) == values);
  char bytes[3];
  ASSERT_OK(iron_buffer_download(buffer, 6, bytes, 3));
  EXPECT_EQ(std::string(bytes, 3), std::string("\xff\0\2", 3));
}

TEST_F(Devices, RefuseCopiesAndSizesThatDoNotFit) {
  iron_buffer *buffer = allocate(5), *huge = nullptr;
  char bytes[8] = {};
  EXPECT_FAILS(iron_buffer_upload(buffer, 0, bytes, 6), INVALID_ARGUMENT,
               "6 bytes at offset 0 of a buffer of 5");
  EXPECT_FAILS(iron_buffer_download(buffer, UINT64_MAX, bytes, 2), INVALID_ARGUMENT,
               "cannot download");
  EXPECT_FAILS(iron_buffer_create(device, UINT64_MAX, &huge), OUT_OF_MEMORY,
               "maxMemoryAllocationSize");
  ASSERT_OK(iron_buffer_upload(allocate(0), 0, nullptr, 0));
}

} // namespace
} // namespace iron::rt::test
