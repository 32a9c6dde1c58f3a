// An application that makes its own Vulkan objects, under its own validation layer.

#include "Support.h"
#include "iron/vulkan.h"
#include "support/Platform.h"

namespace iron::rt::test {
namespace {

#define VK(name)                                                                                   \
  reinterpret_cast<PFN_vk##name>(given.get_instance_proc_addr(given.instance, "vk" #name))

class Adoption : public OnDevice {
protected:
  struct Mapped {
    VkBuffer handle;
    VkDeviceMemory memory;
    float *values;
    iron_buffer *adopted;
  };

  void SetUp() override {
    ASSERT_OK(iron_bundle_load_file(TEST_BUNDLE, &bundle));
    options = lavapipeOptions();
    given.get_instance_proc_addr = reinterpret_cast<PFN_vkGetInstanceProcAddr>(openVulkanLoader());
    given.api_version = VK_API_VERSION_1_3;
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .apiVersion = given.api_version};
    const char *layer = "VK_LAYER_KHRONOS_validation", *extension = "VK_EXT_debug_utils";
    VkInstanceCreateInfo info = {
        VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, nullptr, 0, &application, 1, &layer, 1, &extension};
    ASSERT_EQ(VK(CreateInstance)(&info, nullptr, &given.instance), VK_SUCCESS);
    VkDebugUtilsMessengerCreateInfoEXT listener = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = [](auto, auto, auto *data, auto) {
          ADD_FAILURE() << data->pMessage;
          return VK_FALSE;
        }};
    VK(CreateDebugUtilsMessengerEXT)(given.instance, &listener, nullptr, &messenger);
    std::array<VkPhysicalDevice, 16> devices{};
    uint32_t count = devices.size();
    VK(EnumeratePhysicalDevices)(given.instance, &count, devices.data());
    for (VkPhysicalDevice candidate : std::span(devices).first(count)) {
      VkPhysicalDeviceProperties properties;
      VK(GetPhysicalDeviceProperties)(candidate, &properties);
      if (contains(properties.deviceName, "llvmpipe"))
        given.physical_device = candidate;
    }
    ASSERT_NE(given.physical_device, nullptr);
  }

  void open(const void *features = nullptr, std::vector<const char *> wanted = {}) {
    extensions = std::move(wanted);
    float priority = 1;
    VkDeviceQueueCreateInfo queue = {
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
    deviceInfo = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                  .pNext = features,
                  .queueCreateInfoCount = 1,
                  .pQueueCreateInfos = &queue,
                  .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                  .ppEnabledExtensionNames = extensions.data()};
    ASSERT_EQ(VK(CreateDevice)(given.physical_device, &deviceInfo, nullptr, &given.device),
              VK_SUCCESS);
    VK(GetDeviceQueue)(given.device, 0, 0, &given.queue);
    given.create_info = &deviceInfo;
    ASSERT_OK(iron_vulkan_adopt_device(&given, &options, &device));
  }

  Mapped make(float value, VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT) {
    Mapped &made = mapped.emplace_back();
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, 256, usage};
    VK(CreateBuffer)(given.device, &info, nullptr, &made.handle);
    // lavapipe's first memory type is coherent, and suits every buffer.
    VkMemoryAllocateInfo memory = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, 4096, 0};
    VK(AllocateMemory)(given.device, &memory, nullptr, &made.memory);
    VK(BindBufferMemory)(given.device, made.handle, made.memory, 0);
    VK(MapMemory)(given.device, made.memory, 0, 256, 0, reinterpret_cast<void **>(&made.values));
    std::fill_n(made.values, 64, value);
    EXPECT_TRUE(
        succeeded(iron_vulkan_adopt_buffer(device, made.handle, 256, usage, &made.adopted)));
    buffers.push_back(made.adopted);
    return made;
  }

  const iron_call *axpy(iron_buffer *x, iron_buffer *y) {
    return call("axpy", {tensor("x", x, "f32", {64}), tensor("y", y, "f32", {64}), number("a", 2)});
  }

  void TearDown() override {
    OnDevice::TearDown();
    for (const Mapped &buffer : mapped) {
      VK(DestroyBuffer)(given.device, buffer.handle, nullptr);
      VK(FreeMemory)(given.device, buffer.memory, nullptr);
    }
    VK(DestroyDevice)(given.device, nullptr);
    VK(DestroyDebugUtilsMessengerEXT)(given.instance, messenger, nullptr);
    VK(DestroyInstance)(given.instance, nullptr);
  }

  iron_vulkan_device given = {sizeof given};
  iron_device_options options{};

private:
  VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
  VkDeviceCreateInfo deviceInfo{};
  std::vector<const char *> extensions;
  std::vector<Mapped> mapped;
};

TEST_F(Adoption, LaunchesOnTheApplicationsQueueAndBuffers) {
  static std::string locking;
  locking.clear();
  given.lock_queue = [](void *) { locking += '('; };
  given.unlock_queue = [](void *) { locking += ')'; };
  open();
  Mapped x = make(3),
         y = make(1, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT);
  ASSERT_OK(iron_launch(device, axpy(x.adopted, y.adopted)));
  ASSERT_OK(iron_device_wait(device));
  EXPECT_EQ(y.values[63], 7);
  EXPECT_EQ(locking, "()");

  ASSERT_OK(iron_launch(device, axpy(upload(std::vector(64, 10.f)), y.adopted)));
  EXPECT_EQ(download<float>(y.adopted), std::vector(64, 27.f));
  EXPECT_FAILS(iron_buffer_upload(y.adopted, 0, x.values, 4), INVALID_ARGUMENT, "TRANSFER_DST");
  EXPECT_FAILS(iron_buffer_download(x.adopted, 0, y.values, 4), INVALID_ARGUMENT, "TRANSFER_SRC");
}

TEST_F(Adoption, ABufferAdoptedAgainHasTheResultsOfEarlierLaunches) {
  constexpr VkBufferUsageFlags usage =
      VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
  open();
  Mapped x = make(3), y = make(1, usage);
  ASSERT_OK(iron_launch(device, axpy(x.adopted, y.adopted)));
  iron_buffer_release(std::exchange(buffers.back(), nullptr));
  ASSERT_OK(iron_vulkan_adopt_buffer(device, y.handle, 256, usage, &buffers.back()));
  EXPECT_EQ(download<float>(buffers.back()), std::vector(64, 7.f));
}

TEST_F(Adoption, TwoHandlesOfOneBufferAreKnownToOverlap) {
  open();
  Mapped x = make(3);
  ASSERT_OK(iron_vulkan_adopt_buffer(device, x.handle, 256, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT,
                                     &buffers.emplace_back()));
  EXPECT_FAILS(iron_launch(device, axpy(x.adopted, buffers.back())), INVALID_ARGUMENT,
               "y overlaps x");
}

TEST_F(Adoption, RecordsIntoTheApplicationsCommandBuffer) {
  open();
  Mapped x = make(1), y = make(0), z = make(0);
  iron_batch *batch = nullptr;
  ASSERT_OK(iron_batch_create(device, &batch));
  ASSERT_OK(iron_batch_add(batch, axpy(x.adopted, y.adopted)));
  ASSERT_OK(iron_batch_add(batch, axpy(y.adopted, z.adopted)));

  VkCommandPool pool = VK_NULL_HANDLE;
  VkCommandPoolCreateInfo poolInfo = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
  VK(CreateCommandPool)(given.device, &poolInfo, nullptr, &pool);
  VkCommandBuffer commands = VK_NULL_HANDLE;
  VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool,
                                      VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  VK(AllocateCommandBuffers)(given.device, &info, &commands);
  VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  VK(BeginCommandBuffer)(commands, &begin);
  ASSERT_OK(iron_vulkan_record_batch(batch, commands));
  VkMemoryBarrier toHost = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_SHADER_WRITE_BIT,
                            VK_ACCESS_HOST_READ_BIT};
  VK(CmdPipelineBarrier)(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT,
                         0, 1, &toHost, 0, nullptr, 0, nullptr);
  VK(EndCommandBuffer)(commands);

  VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .commandBufferCount = 1,
                         .pCommandBuffers = &commands};
  for (float expected : {4.f, 12.f}) {
    VK(QueueSubmit)(given.queue, 1, &submit, VK_NULL_HANDLE);
    VK(QueueWaitIdle)(given.queue);
    EXPECT_EQ(z.values[63], expected);
  }
  VK(DestroyCommandPool)(given.device, pool, nullptr);
  iron_batch_release(batch);
}

TEST_F(Adoption, UsesNothingThatWasLeftOff) {
  open();
  const iron_device_info *info = iron_device_get_info(device);
  EXPECT_STREQ(info->tier, "plain");
  for (const char *feature : {"\"shaderFloat16\"", "\"shaderInt64\"", "\"cooperativeMatrix\""})
    EXPECT_FALSE(contains(info->json, feature));
  EXPECT_FAILS(iron_launch(device, call("fragment", {tensor("y", allocate(256), "f32", {64})})),
               NO_VARIANT, "coopmat");
}

TEST_F(Adoption, UsesWhatCoreAndExtensionStructsEnable) {
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrix = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR, nullptr, VK_TRUE};
  VkPhysicalDeviceVulkan13Features v13 = {.sType =
                                              VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                                          .pNext = &matrix,
                                          .subgroupSizeControl = VK_TRUE,
                                          .computeFullSubgroups = VK_TRUE};
  VkPhysicalDeviceVulkan12Features v12 = {.sType =
                                              VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                          .pNext = &v13,
                                          .shaderFloat16 = VK_TRUE,
                                          .vulkanMemoryModel = VK_TRUE};
  VkPhysicalDeviceFeatures2 core = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &v12, {.shaderInt64 = VK_TRUE}};
  open(&core, {"VK_KHR_cooperative_matrix"});
  const iron_device_info *info = iron_device_get_info(device);
  EXPECT_STREQ(info->tier, "coopmat");
  EXPECT_TRUE(contains(info->json, "\"shaderInt64\""));
  EXPECT_FALSE(contains(info->json, "\"shaderInt16\""));
  ASSERT_OK(iron_launch(device, call("fragment", {tensor("y", allocate(256), "f32", {64})})));
  ASSERT_OK(iron_device_wait(device));
}

TEST_F(Adoption, RefusesWhatItCannotUse) {
  open();
  auto adopt = [&](auto change) {
    iron_vulkan_device wrong = given;
    change(wrong);
    iron_device *none = nullptr;
    return iron_vulkan_adopt_device(&wrong, &options, &none);
  };
  EXPECT_FAILS(adopt([](auto &it) { it.queue = nullptr; }), INVALID_ARGUMENT, "queue is NULL");
  EXPECT_FAILS(adopt([](auto &it) { it.queue_family = 9; }), INVALID_ARGUMENT, "cannot compute");
  EXPECT_FAILS(adopt([](auto &it) { it.api_version = 0; }), UNSUPPORTED, "below 1.1");
  EXPECT_FAILS(adopt([](auto &it) { it.lock_queue = [](void *) {}; }), INVALID_ARGUMENT,
               "unlock_queue is NULL");
  iron_buffer *none = nullptr;
  VkBuffer handle = make(0).handle;
  EXPECT_FAILS(iron_vulkan_adopt_buffer(device, handle, 256, 0, &none), INVALID_ARGUMENT,
               "STORAGE");
  EXPECT_FAILS(iron_vulkan_adopt_buffer(device, handle, 254, ~0U, &none), INVALID_ARGUMENT,
               "multiple of 4");
}

} // namespace
} // namespace iron::rt::test
