/* The Iron runtime inside an application that has Vulkan objects of its own.
 *
 * Iron never destroys what it adopts. Release every Iron handle of a device before destroying its
 * VkDevice, and call iron_device_wait before destroying a VkBuffer that launches have used.
 */
#ifndef IRON_VULKAN_H
#define IRON_VULKAN_H

/* NOLINTBEGIN: this header is C. */
#include "runtime.h"

#include <vulkan/vulkan_core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct iron_vulkan_device {
  size_t struct_size;
  PFN_vkGetInstanceProcAddr get_instance_proc_addr;
  VkInstance instance;
  uint32_t api_version; /* of the instance's VkApplicationInfo; at least 1.1 */
  VkPhysicalDevice physical_device;
  VkDevice device;
  /* What the device was made with; read only during the call. Iron uses no feature or extension
   * that it does not enable. */
  const VkDeviceCreateInfo *create_info;
  uint32_t queue_family; /* one that can compute */
  VkQueue queue;
  /* Both or neither. Called around each vkQueueSubmit of Iron's, on whichever thread makes it.
   * Without them, the application must not use the queue during a call to Iron. */
  void (*lock_queue)(void *user_data);
  void (*unlock_queue)(void *user_data);
  void *user_data;
} iron_vulkan_device;

/* `options` may be NULL. Its `device` and `validate` are ignored, as the application chose both. */
IRON_API iron_status iron_vulkan_adopt_device(const iron_vulkan_device *vulkan,
                                              const iron_device_options *options,
                                              iron_device **device);

/* `handle` is bound to memory and usable on the device's queue. `size` is its size, a multiple of
 * 4, and `usage` its usage, which must include storage. Adopting it again gives another handle to
 * the same buffer. Iron takes two VkBuffers to share no memory, so place tensors in one by their
 * byte_offset. */
IRON_API iron_status iron_vulkan_adopt_buffer(iron_device *device, VkBuffer handle, uint64_t size,
                                              VkBufferUsageFlags usage, iron_buffer **buffer);

/* Records the batch into `commands`, outside a render pass, with the barriers between its launches.
 * Those before and after it are the application's: kernels read and write in the compute stage.
 * It changes the bound compute pipeline, descriptor set 0 and the push constants. Keep the batch
 * until `commands` has run for the last time. */
IRON_API iron_status iron_vulkan_record_batch(iron_batch *batch, VkCommandBuffer commands);

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif /* IRON_VULKAN_H */
