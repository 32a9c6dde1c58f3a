// What lavapipe does not show, by replacing entries of a device's function table.

#include "Support.h"
#include "api/Api.h"

#include <cstring>

namespace iron::rt::test {
namespace {

class Fake : public OnDevice {
protected:
  Context &context() { return device->shared->context; }
  const iron_call *lanes() { return call("lanes", {tensor("y", allocate(256), "i32", {64})}); }
};

TEST_F(Fake, ALostDeviceFailsFastAndTearsDown) {
  static int submissions;
  static PFN_vkQueueSubmit submit;
  submissions = 0;
  context().mapsTensors = false;
  submit = std::exchange(context().vk.vkQueueSubmit, [](auto... arguments) {
    return ++submissions == 3 ? VK_ERROR_DEVICE_LOST : submit(arguments...);
  });
  const iron_call *launch = lanes();
  std::vector<char> bytes(4 * Staging::chunkBytes);
  EXPECT_FAILS(iron_buffer_upload(allocate(bytes.size()), 0, bytes.data(), bytes.size()),
               DEVICE_LOST, "the device was lost");
  EXPECT_FAILS(iron_launch(device, launch), DEVICE_LOST, "the device was lost");
  EXPECT_EQ(submissions, 3);
}

TEST_F(Fake, NoMemoryToStartASubmissionLeavesTheDeviceUsable) {
  const iron_call *launch = lanes();
  DeviceFunctions &vk = context().vk;
  auto failWith = [&](auto &function) {
    auto real = std::exchange(function, [](auto...) { return VK_ERROR_OUT_OF_HOST_MEMORY; });
    EXPECT_FAILS(iron_launch(device, launch), OUT_OF_MEMORY, "out of host memory");
    function = real;
  };
  failWith(vk.vkCreateFence);
  failWith(vk.vkCreateCommandPool);
  failWith(vk.vkAllocateCommandBuffers);
  failWith(vk.vkBeginCommandBuffer);
  ASSERT_OK(iron_launch(device, launch));
  EXPECT_EQ(download<int32_t>(buffers.back())[63], 8);
}

TEST_F(Fake, APipelineIsMadeOnceOnFirstUseAndPinned) {
  static std::vector<VkComputePipelineCreateInfo> made;
  static uint32_t width;
  static PFN_vkCreateComputePipelines make;
  made.clear();
  make = std::exchange(
      context().vk.vkCreateComputePipelines,
      [](VkDevice device, VkPipelineCache cache, uint32_t count,
         const VkComputePipelineCreateInfo *info, const VkAllocationCallbacks *allocator,
         VkPipeline *pipeline) {
        made.push_back(*info);
        if (const void *next = info->stage.pNext)
          width = static_cast<const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo *>(next)
                      ->requiredSubgroupSize;
        return made.size() == 1 ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                                : make(device, cache, count, info, allocator, pipeline);
      });
  EXPECT_FAILS(iron_launch(device, lanes()), OUT_OF_MEMORY, "cannot compile modules/lanes.spv");
  ASSERT_OK(iron_launch(device, lanes()));
  ASSERT_OK(iron_launch(device, lanes()));
  ASSERT_EQ(made.size(), 2u);
  EXPECT_EQ(made[1].stage.flags, VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT);
  EXPECT_EQ(width, 8u);
}

TEST_F(Fake, ABatchRecordsItsBarriers) {
  static std::string commands;
  commands.clear();
  context().vk.vkCmdPipelineBarrier = [](auto...) { commands += '|'; };
  context().vk.vkCmdDispatch = [](auto...) { commands += 'd'; };
  iron_batch *batch = nullptr;
  ASSERT_OK(iron_batch_create(device, &batch));
  const iron_call *first = lanes(), *second = lanes();
  for (const iron_call *launch : {first, second, first, first})
    ASSERT_OK(iron_batch_add(batch, launch));
  ASSERT_OK(iron_batch_run(batch, nullptr));
  iron_batch_release(batch);
  EXPECT_EQ(commands, "|dd|d|d|");
}

TEST_F(Fake, StatisticsKeepTheDriversNames) {
  static PFN_vkCreateComputePipelines make;
  ASSERT_OK(iron_launch(device, lanes()));
  context().physical.hasStatistics = true;
  make = std::exchange(context().vk.vkCreateComputePipelines,
                       [](VkDevice device, VkPipelineCache cache, uint32_t count,
                          const VkComputePipelineCreateInfo *info,
                          const VkAllocationCallbacks *allocator, VkPipeline *pipeline) {
                         VkComputePipelineCreateInfo plain = *info;
                         EXPECT_EQ(std::exchange(plain.flags, 0),
                                   VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR);
                         return make(device, cache, count, &plain, allocator, pipeline);
                       });
  context().vk.vkGetPipelineExecutablePropertiesKHR = [](auto, auto, uint32_t *count, auto) {
    *count = 1;
    return VK_SUCCESS;
  };
  context().vk.vkGetPipelineExecutableStatisticsKHR = [](auto, auto, uint32_t *count,
                                                         VkPipelineExecutableStatisticKHR *items) {
    *count = 1;
    if (items) {
      std::strcpy(items->name, "Register Count");
      items->format = VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR;
      items->value.u64 = 168;
    }
    return VK_SUCCESS;
  };
  iron_selection *selection = nullptr;
  const char *json = nullptr;
  ASSERT_OK(iron_select(device, lanes(), &selection));
  ASSERT_OK(iron_selection_statistics(selection, &json));
  EXPECT_STREQ(json, R"({"Register Count":168})");
  iron_selection_release(selection);
}

} // namespace
} // namespace iron::rt::test
