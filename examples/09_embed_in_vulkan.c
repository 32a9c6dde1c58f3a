/* An application with Vulkan objects of its own records a kernel among its own commands.
 *
 *   utils/run iron build examples/02_vector_add.py -o add.vkpack
 *   utils/run iron-example-embed add.vkpack
 */
#include <iron/vulkan.h>

#include <stdio.h>
#include <stdlib.h>

enum { N = 1000, BYTES = 3 * N * sizeof(float) };
static const VkBufferUsageFlags usage =
    VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;

static void check(iron_status status) {
  if (status != IRON_OK) {
    fprintf(stderr, "error: %s\n", iron_last_error());
    exit(1);
  }
}

static void check_vulkan(VkResult result) {
  if (result < 0) {
    fprintf(stderr, "error: a Vulkan call returned %d\n", result);
    exit(1);
  }
}

/* ---- What the application has already ---- */

static VkInstance instance;
static VkPhysicalDevice physical;
static VkDevice device;
static VkQueue queue;
static VkBuffer buffer;
static VkDeviceMemory memory;
static VkCommandPool pool;
static VkCommandBuffer commands;

static const float priority = 1;
static VkDeviceQueueCreateInfo queue_info = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                             .queueCount = 1, .pQueuePriorities = &priority};
/* It enables no feature, so kernels run on the plain tier. docs/c-api.md lists what others need. */
static const VkDeviceCreateInfo device_info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                               .queueCreateInfoCount = 1,
                                               .pQueueCreateInfos = &queue_info};

static void make_device(void) {
  VkApplicationInfo about = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_1};
  VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &about};
  check_vulkan(vkCreateInstance(&info, NULL, &instance));
  uint32_t count = 1;
  check_vulkan(vkEnumeratePhysicalDevices(instance, &count, &physical));
  check_vulkan(count ? VK_SUCCESS : VK_ERROR_INITIALIZATION_FAILED);

  VkQueueFamilyProperties families[16];
  count = 16;
  vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
  uint32_t family = 0;
  while (family < count && !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT))
    ++family;
  check_vulkan(family < count ? VK_SUCCESS : VK_ERROR_FEATURE_NOT_PRESENT);
  queue_info.queueFamilyIndex = family;
  check_vulkan(vkCreateDevice(physical, &device_info, NULL, &device));
  vkGetDeviceQueue(device, family, 0, &queue);

  VkCommandPoolCreateInfo pooling = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .queueFamilyIndex = family};
  check_vulkan(vkCreateCommandPool(device, &pooling, NULL, &pool));
  VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                     .commandPool = pool, .commandBufferCount = 1};
  check_vulkan(vkAllocateCommandBuffers(device, &one, &commands));
}

static float *make_mapped_buffer(void) {
  VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = BYTES, .usage = usage};
  check_vulkan(vkCreateBuffer(device, &info, NULL, &buffer));
  VkMemoryRequirements needs;
  VkPhysicalDeviceMemoryProperties has;
  vkGetBufferMemoryRequirements(device, buffer, &needs);
  vkGetPhysicalDeviceMemoryProperties(physical, &has);
  /* Vulkan promises such a type for every buffer. */
  uint32_t type = 0;
  while (!(needs.memoryTypeBits >> type & 1) ||
         !(has.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT))
    ++type;
  VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                     .allocationSize = needs.size, .memoryTypeIndex = type};
  void *data;
  check_vulkan(vkAllocateMemory(device, &allocation, NULL, &memory));
  check_vulkan(vkBindBufferMemory(device, buffer, memory, 0));
  check_vulkan(vkMapMemory(device, memory, 0, BYTES, 0, &data));
  return data;
}

static void barrier(VkPipelineStageFlags from, VkAccessFlags wrote, VkPipelineStageFlags to,
                    VkAccessFlags reads) {
  VkMemoryBarrier access = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, wrote, reads};
  vkCmdPipelineBarrier(commands, from, to, 0, 1, &access, 0, NULL, 0, NULL);
}

static void destroy_vulkan(void) {
  vkDestroyCommandPool(device, pool, NULL);
  vkDestroyBuffer(device, buffer, NULL);
  vkFreeMemory(device, memory, NULL);
  vkDestroyDevice(device, NULL);
  vkDestroyInstance(instance, NULL);
}

/* ---- What Iron adds ---- */

/* z = x + y, where the three lie one after another in the application's buffer. */
static iron_batch *make_batch(const char *path) {
  /* Iron uses only what the device was made with, and destroys nothing that it adopts. */
  iron_vulkan_device vulkan = {.struct_size = sizeof vulkan,
                               .get_instance_proc_addr = vkGetInstanceProcAddr,
                               .instance = instance,
                               .api_version = VK_API_VERSION_1_1,
                               .physical_device = physical,
                               .device = device,
                               .create_info = &device_info,
                               .queue_family = queue_info.queueFamilyIndex,
                               .queue = queue};
  iron_device *adopted;
  iron_buffer *tensors;
  iron_bundle *bundle;
  check(iron_vulkan_adopt_device(&vulkan, NULL, &adopted));
  check(iron_vulkan_adopt_buffer(adopted, buffer, BYTES, usage, &tensors));
  check(iron_bundle_load_file(path, &bundle));

  const char *names[] = {"x", "y", "z"};
  const int64_t shape[] = {N};
  iron_argument arguments[3];
  for (int i = 0; i < 3; ++i)
    arguments[i] = (iron_argument){.struct_size = sizeof(iron_argument),
                                   .name = names[i],
                                   .buffer = tensors,
                                   .byte_offset = sizeof(float) * N * i,
                                   .dtype = "f32",
                                   .rank = 1,
                                   .shape = shape};
  iron_batch *batch;
  check(iron_batch_create(adopted, &batch));
  check(iron_batch_add(batch, &(iron_call){sizeof(iron_call), bundle, "add", 3, arguments}));

  /* The batch keeps what it needs alive. */
  iron_bundle_release(bundle);
  iron_buffer_release(tensors);
  iron_device_release(adopted);
  return batch;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s BUNDLE.vkpack\n", argv[0]);
    return 2;
  }
  make_device();
  float *x = make_mapped_buffer(), *z = x + 2 * N;
  for (int i = 0; i < N; ++i)
    x[i] = (float)i;
  iron_batch *batch = make_batch(argv[1]);

  /* A command of the application's fills y with 1.0f. The barriers round the batch are its too. */
  VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  check_vulkan(vkBeginCommandBuffer(commands, &begin));
  vkCmdFillBuffer(commands, buffer, N * sizeof(float), N * sizeof(float), 0x3F800000);
  barrier(VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT,
          VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
          VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT);
  check(iron_vulkan_record_batch(batch, commands));
  barrier(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT,
          VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
  check_vulkan(vkEndCommandBuffer(commands));

  VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                         .pCommandBuffers = &commands};
  check_vulkan(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
  check_vulkan(vkQueueWaitIdle(queue));

  int right = 0;
  for (int i = 0; i < N; ++i)
    right += z[i] == (float)(i + 1);
  printf("%d of %d results are right\n", right, N);

  /* The batch must outlive the commands' last run, and the VkDevice must outlive the batch. */
  iron_batch_release(batch);
  destroy_vulkan();
  return right != N;
}
