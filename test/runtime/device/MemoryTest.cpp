// Memory that lavapipe does not have, by giving the allocator a fake function table.

#include "Support.h"
#include "api/Api.h"

#include <cstring>
#include <numeric>
#include <vk_mem_alloc.h>

namespace iron::rt::test {
namespace {

constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
                                visible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
                                coherent = visible | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                                cached = visible | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
constexpr uint64_t MiB = 1 << 20;

/// Every made-up type is lavapipe's one type underneath. Memory that is not coherent is mapped as
/// a separate copy, which only a flush or an invalidation brings into step.
struct FakeDriver {
  struct Block {
    uint32_t type;
    uint64_t size;
    char *real = nullptr;
    std::vector<char> hostCopy;
  };

  template <typename Function>
  static Function real(const char *name) {
    return reinterpret_cast<Function>(
        context->instance->vk.vkGetDeviceProcAddr(context->handle, name));
  }
#define REAL(name) real<PFN_##name>(#name)

  static void properties(VkPhysicalDevice, VkPhysicalDeviceMemoryProperties *out) { *out = layout; }

  static void needs(VkDevice on, const VkBufferMemoryRequirementsInfo2 *info,
                    VkMemoryRequirements2 *out) {
    REAL(vkGetBufferMemoryRequirements2)(on, info, out);
    out->memoryRequirements.memoryTypeBits = (1u << layout.memoryTypeCount) - 1;
  }

  static VkResult allocate(VkDevice on, const VkMemoryAllocateInfo *info,
                           const VkAllocationCallbacks *, VkDeviceMemory *memory) {
    VkMemoryAllocateInfo actual = *info;
    uint32_t type = std::exchange(actual.memoryTypeIndex, 0);
    EXPECT_LE(info->allocationSize, layout.memoryHeaps[layout.memoryTypes[type].heapIndex].size);
    if (fullTypes >> type & 1 || (isFull && isFull()))
      return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    VkResult result = REAL(vkAllocateMemory)(on, &actual, nullptr, memory);
    blocks[*memory] = {type, info->allocationSize};
    lastType = type;
    return result;
  }

  static VkResult map(VkDevice on, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
                      VkMemoryMapFlags flags, void **data) {
    VkResult result = REAL(vkMapMemory)(on, memory, offset, size, flags, data);
    Block &block = blocks.at(memory);
    if ((layout.memoryTypes[block.type].propertyFlags & coherent) != coherent) {
      block.hostCopy.resize(block.size);
      block.real = static_cast<char *>(std::exchange(*data, block.hostCopy.data()));
    }
    return result;
  }

  template <bool toDevice>
  static VkResult synchronise(VkDevice, uint32_t, const VkMappedMemoryRange *range) {
    Block &block = blocks.at(range->memory);
    char *onDevice = block.real + range->offset, *onHost = &block.hostCopy[range->offset];
    std::memcpy(toDevice ? onDevice : onHost, toDevice ? onHost : onDevice, range->size);
    return VK_SUCCESS;
  }

  static inline Context *context;
  static inline VkPhysicalDeviceMemoryProperties layout;
  static inline std::map<VkDeviceMemory, Block> blocks;
  static inline uint32_t lastType, fullTypes;
  static inline std::function<bool()> isFull;
};

class FakeMemory : public OnDevice {
protected:
  Context &context() { return device->shared->context; }

  void pretend(std::vector<VkMemoryHeap> heaps, std::vector<VkMemoryType> types, bool unified) {
    FakeDriver::context = &context();
    FakeDriver::isFull = nullptr;
    FakeDriver::fullTypes = 0;
    FakeDriver::layout = {.memoryTypeCount = static_cast<uint32_t>(types.size()),
                          .memoryHeapCount = static_cast<uint32_t>(heaps.size())};
    std::ranges::copy(types, FakeDriver::layout.memoryTypes);
    std::ranges::copy(heaps, FakeDriver::layout.memoryHeaps);
    VmaVulkanFunctions functions = {
        .vkGetInstanceProcAddr = context().instance->vk.vkGetInstanceProcAddr,
        .vkGetDeviceProcAddr = context().instance->vk.vkGetDeviceProcAddr,
        .vkGetPhysicalDeviceMemoryProperties = FakeDriver::properties,
        .vkAllocateMemory = FakeDriver::allocate,
        .vkMapMemory = FakeDriver::map,
        .vkFlushMappedMemoryRanges = FakeDriver::synchronise<true>,
        .vkInvalidateMappedMemoryRanges = FakeDriver::synchronise<false>,
        .vkGetBufferMemoryRequirements2KHR = FakeDriver::needs};
    VmaAllocatorCreateInfo info = {.flags = VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT,
                                   .physicalDevice = context().physical.handle,
                                   .device = context().handle,
                                   .pVulkanFunctions = &functions,
                                   .instance = context().instance->handle,
                                   .vulkanApiVersion = VK_API_VERSION_1_1};
    // What the device has allocated already is freed later, so the real allocator goes last.
    static VmaAllocator replaced;
    static PFN_vkDestroyDevice destroy;
    replaced = context().allocator;
    destroy = std::exchange(context().vk.vkDestroyDevice, [](auto... arguments) {
      vmaDestroyAllocator(replaced);
      destroy(arguments...);
      FakeDriver::blocks.clear();
    });
    ASSERT_EQ(vmaCreateAllocator(&info, &context().allocator), VK_SUCCESS);
    context().mapsTensors = unified;
  }

  /// Queues a launch on a new buffer, and releases the buffer.
  void launchAndRelease(uint64_t size) {
    iron_buffer *y = nullptr;
    ASSERT_OK(iron_buffer_create(device, size, &y));
    ASSERT_OK(iron_launch(device, call("lanes", {tensor("y", y, "i32", {64})})));
    iron_buffer_release(y);
  }

  static inline const std::vector<VkMemoryHeap> discrete = {
      {4096 * MiB, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}, {4096 * MiB, 0}};
};

TEST_F(FakeMemory, EveryCopyFlushesAndInvalidatesMemoryThatIsNotCoherent) {
  pretend({discrete[0]}, {{local | cached, 0}}, /*unified=*/true);
  static int hostBarriers;
  static PFN_vkCmdPipelineBarrier barrier;
  barrier = std::exchange(context().vk.vkCmdPipelineBarrier,
                          [](auto commands, auto before, auto after, auto flags, auto count,
                             const VkMemoryBarrier *memory, auto... rest) {
                            hostBarriers += after & VK_PIPELINE_STAGE_HOST_BIT &&
                                            memory->dstAccessMask & VK_ACCESS_HOST_READ_BIT;
                            barrier(commands, before, after, flags, count, memory, rest...);
                          });
  std::vector<char> bytes(60), back(60);
  std::iota(bytes.begin(), bytes.end(), 1);
  iron_buffer *buffer = allocate(64);
  iron_host_buffer *host = nullptr;
  ASSERT_OK(iron_host_buffer_create(device, 64, &host));
  void *data = nullptr;

  ASSERT_OK(iron_buffer_upload(buffer, 4, bytes.data(), 60));
  hostBarriers = 0;
  ASSERT_OK(iron_buffer_start_download(buffer, 4, host, 4, 60));
  ASSERT_OK(iron_host_buffer_access(host, &data));
  char *pinned = static_cast<char *>(data) + 4;
  EXPECT_EQ(std::vector(pinned, pinned + 60), bytes);
  EXPECT_EQ(hostBarriers, 1);

  std::ranges::reverse(bytes);
  std::ranges::copy(bytes, pinned);
  ASSERT_OK(iron_buffer_start_upload(buffer, 4, host, 4, 60));
  hostBarriers = 0;
  ASSERT_OK(iron_buffer_download(buffer, 4, back.data(), 60));
  EXPECT_EQ(back, bytes);
  EXPECT_EQ(hostBarriers, 1);
  iron_host_buffer_release(host);
}

TEST_F(FakeMemory, DownloadsUseCachedMemory) {
  pretend(discrete, {{local, 0}, {coherent, 1}, {cached, 1}}, /*unified=*/false);
  iron_buffer *buffer = allocate(64);
  EXPECT_EQ(FakeDriver::lastType, 0u);
  download<char>(buffer);
  EXPECT_EQ(FakeDriver::lastType, 2u);
}

TEST_F(FakeMemory, UncachedUnifiedMemoryIsWrittenDirectlyAndReadThroughStaging) {
  pretend({discrete[0]}, {{local, 0}, {local | coherent, 0}, {local | cached, 0}},
          /*unified=*/true);
  std::vector<int> values = {1, 2, 3};
  iron_buffer *buffer = upload(values);
  EXPECT_EQ(FakeDriver::lastType, 1u);
  EXPECT_EQ(download<int>(buffer), values);
  EXPECT_EQ(FakeDriver::lastType, 2u);
}

TEST_F(FakeMemory, ABufferGoesToAHeapThatCanHoldIt) {
  pretend({{256 * MiB, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}, discrete[0]},
          {{local | coherent, 0}, {local, 1}}, /*unified=*/true);
  allocate(512 * MiB);
  EXPECT_EQ(FakeDriver::lastType, 1u);
}

TEST_F(FakeMemory, TensorsDoNotSpillToTheHost) {
  pretend({{256 * MiB, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}, discrete[1]}, {{local, 0}, {coherent, 1}},
          /*unified=*/false);
  iron_buffer *buffer = nullptr;
  EXPECT_FAILS(iron_buffer_create(device, 512 * MiB, &buffer), OUT_OF_MEMORY,
               "the largest memory heap for them has 268435456");
}

TEST_F(FakeMemory, AnIntegratedGpuFillsItsLocalHeapAndThenTheOthers) {
  context().physical.description.type = "integrated";
  pretend({discrete[1], {256 * MiB, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}}, {{coherent, 0}, {local, 1}},
          /*unified=*/true);
  for (auto [size, type] : {std::pair{512, 0u}, {150, 1u}, {150, 0u}, {40, 1u}}) {
    allocate(size * MiB);
    EXPECT_EQ(FakeDriver::lastType, type) << size;
  }
  ASSERT_OK(iron_launch(device, call("lanes", {tensor("y", buffers[0], "i32", {64})})));
  int lanes = 0;
  ASSERT_OK(iron_buffer_download(buffers[0], 0, &lanes, sizeof lanes));
  EXPECT_EQ(lanes, 8);
}

TEST_F(FakeMemory, AnIntegratedGpuLeavesALocalHeapThatOthersHaveFilled) {
  context().physical.description.type = "integrated";
  pretend({discrete[1], {256 * MiB, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}}, {{coherent, 0}, {local, 1}},
          /*unified=*/false);
  FakeDriver::fullTypes = 1u << 1;
  allocate(MiB);
  EXPECT_EQ(FakeDriver::lastType, 0u);
}

TEST_F(FakeMemory, AMappingThatFailsIsAnErrorHoweverItIsReported) {
  static std::pair<VkResult, intptr_t> answer;
  for (bool mapsTensors : {true, false}) {
    for (auto fault :
         {std::pair{VK_ERROR_MEMORY_MAP_FAILED, 0}, {VK_SUCCESS, 0}, {VK_SUCCESS, -1}}) {
      reopen("", "");
      context().mapsTensors = mapsTensors;
      answer = fault;
      static PFN_vkMapMemory map;
      map = std::exchange(context().vk.vkMapMemory, [](auto on, auto memory, auto offset, auto size,
                                                       auto flags, void **data) {
        if (answer.first == VK_SUCCESS)
          map(on, memory, offset, size, flags, data);
        std::memcpy(static_cast<void *>(data), &answer.second, sizeof *data);
        return answer.first;
      });
      iron_buffer *buffer = nullptr;
      iron_host_buffer *host = nullptr;
      EXPECT_FAILS(iron_buffer_create(device, 64 * MiB, &buffer), OUT_OF_MEMORY, "cannot allocate");
      EXPECT_FAILS(iron_host_buffer_create(device, 64 * MiB, &host), OUT_OF_MEMORY,
                   "cannot allocate");
      context().vk.vkMapMemory = map;
      allocate(64 * MiB);
      EXPECT_EQ(download<int>(upload(std::vector{7})), std::vector{7});
    }
  }
}

TEST_F(FakeMemory, NoBufferPassesMaxBufferSize) {
  Context &real = context();
  static PFN_vkGetPhysicalDeviceProperties2 read;
  read = std::exchange(real.instance->vk.vkGetPhysicalDeviceProperties2, [](auto handle, auto out) {
    read(handle, out);
    for (auto *link = static_cast<VkBaseOutStructure *>(out->pNext); link; link = link->pNext)
      if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES)
        reinterpret_cast<VkPhysicalDeviceMaintenance4Properties *>(link)->maxBufferSize = MiB;
  });
  real.physical.description.limits =
      listPhysicalDevices(*real.instance, {}).back().description.limits;
  allocate(MiB);
  iron_buffer *buffer = nullptr;
  iron_host_buffer *host = nullptr;
  constexpr const char *reason = "the device's maxBufferSize is 1048576";
  EXPECT_FAILS(iron_buffer_create(device, MiB + 1, &buffer), OUT_OF_MEMORY, reason);
  EXPECT_FAILS(iron_host_buffer_create(device, MiB + 1, &host), OUT_OF_MEMORY, reason);
  EXPECT_ERROR(device->shared->scratch.reserve(MiB + 1), OUT_OF_MEMORY, reason);
}

TEST_F(FakeMemory, ReleasedBuffersThatLaunchesHoldAreBounded) {
  uint64_t before = context().tensorBytes, peak = 0;
  for (int i = 0; i < 30; ++i) {
    launchAndRelease(32 * MiB);
    peak = std::max(peak, context().tensorBytes - before);
  }
  // Up to the bound, nothing waits.
  EXPECT_EQ(peak, ReleasedMemory::maxBytes + 32 * MiB);
}

TEST_F(FakeMemory, ReleasedBuffersThatABatchHoldsMakeNothingWait) {
  iron_batch *batch = nullptr;
  iron_buffer *y = nullptr;
  ASSERT_OK(iron_batch_create(device, &batch));
  ASSERT_OK(iron_buffer_create(device, ReleasedMemory::maxBytes + MiB, &y));
  ASSERT_OK(iron_batch_add(batch, call("lanes", {tensor("y", y, "i32", {64})})));
  iron_buffer_release(y);
  uint64_t before = context().tensorBytes;
  for (int i = 0; i < 3; ++i)
    launchAndRelease(MiB);
  EXPECT_EQ(context().tensorBytes - before, 3 * MiB);
  iron_batch_release(batch);
}

TEST_F(FakeMemory, EachKindOfAllocationReclaimsReleasedBuffers) {
  pretend(discrete, {{local, 0}, {coherent, 1}}, /*unified=*/false);
  iron_buffer *kept = allocate(4);
  auto fill = [&] {
    FakeDriver::isFull = nullptr;
    launchAndRelease(MiB);
    FakeDriver::isFull = [this, full = context().tensorBytes.load()] {
      return context().tensorBytes >= full;
    };
  };
  fill();
  int sent = 7;
  ASSERT_OK(iron_buffer_upload(kept, 0, &sent, sizeof sent));
  EXPECT_EQ(download<int>(kept), std::vector{sent});

  fill();
  iron_host_buffer *host = nullptr;
  ASSERT_OK(iron_host_buffer_create(device, 300 * MiB, &host));
  iron_host_buffer_release(host);
  fill();
  allocate(300 * MiB);
  FakeDriver::isFull = [] { return true; };
  EXPECT_FAILS(iron_host_buffer_create(device, 300 * MiB, &host), OUT_OF_MEMORY, "cannot allocate");
  EXPECT_EQ(download<int>(kept), std::vector{sent});
}

TEST_F(FakeMemory, TheBudgetIsTheDriversOrElseAnEstimate) {
  iron_memory_info before = {sizeof before}, after = before;
  ASSERT_OK(iron_device_query_memory(device, &before));
  allocate(MiB);
  context().physical.extensions.listed.erase("VK_EXT_memory_budget");
  ASSERT_OK(iron_device_query_memory(device, &after));
  EXPECT_EQ(after.allocated - before.allocated, MiB);
  EXPECT_EQ(after.budget, after.total * 8 / 10);
  EXPECT_GE(after.usage, MiB);

  context().physical.extensions.listed.insert("VK_EXT_memory_budget");
  context().instance->vk.vkGetPhysicalDeviceMemoryProperties2 = [](auto, auto *out) {
    out->memoryProperties = {.memoryHeapCount = 3,
                             .memoryHeaps = {{256, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT},
                                             {9000, 0},
                                             {4096, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}}};
    auto *reported = static_cast<VkPhysicalDeviceMemoryBudgetPropertiesEXT *>(out->pNext);
    reported->heapBudget[2] = 3000;
    reported->heapUsage[2] = 500;
  };
  ASSERT_OK(iron_device_query_memory(device, &after));
  EXPECT_EQ((std::array{after.total, after.budget, after.usage}),
            (std::array<uint64_t, 3>{4096, 3000, 500}));
  context().physical.description.type = "integrated";
  ASSERT_OK(iron_device_query_memory(device, &after));
  EXPECT_EQ(after.total, 256u + 9000 + 4096);
}

TEST_F(FakeMemory, CopiesGoToAFamilyThatOnlyCopies) {
  Instance &instance = *context().instance;
  EXPECT_EQ(findCopyFamily(instance, context().physical.handle), std::nullopt);
  instance.vk.vkGetPhysicalDeviceQueueFamilyProperties = [](auto, uint32_t *count, auto *families) {
    constexpr VkQueueFlags transfer = VK_QUEUE_TRANSFER_BIT | VK_QUEUE_SPARSE_BINDING_BIT;
    *count = 0;
    for (VkQueueFlags flags :
         {transfer | VK_QUEUE_COMPUTE_BIT, transfer | VK_QUEUE_VIDEO_DECODE_BIT_KHR, transfer}) {
      if (families)
        families[*count] = {flags, 1};
      ++*count;
    }
  };
  EXPECT_EQ(findCopyFamily(instance, context().physical.handle), 2u);
}

} // namespace
} // namespace iron::rt::test
