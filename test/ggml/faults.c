/* A Vulkan loader that passes calls to REAL_LOADER, but loses the device once LOSE_DEVICE is set.
 * Loaded first, it also makes ggml seem to be of another release. */

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan_core.h>

static PFN_vkGetDeviceProcAddr find_on_device;
static PFN_vkQueueSubmit submit;

static VkResult submit_or_lose(VkQueue queue, uint32_t count, const VkSubmitInfo *submissions,
                               VkFence fence) {
  return getenv("LOSE_DEVICE") ? VK_ERROR_DEVICE_LOST : submit(queue, count, submissions, fence);
}

static PFN_vkVoidFunction find_or_replace(VkDevice device, const char *name) {
  PFN_vkVoidFunction found = find_on_device(device, name);
  if (strcmp(name, "vkQueueSubmit") != 0)
    return found;
  submit = (PFN_vkQueueSubmit)found;
  return (PFN_vkVoidFunction)submit_or_lose;
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name) {
  void *loader = dlopen(REAL_LOADER, RTLD_NOW);
  PFN_vkVoidFunction found =
      ((PFN_vkGetInstanceProcAddr)dlsym(loader, "vkGetInstanceProcAddr"))(instance, name);
  if (strcmp(name, "vkGetDeviceProcAddr") != 0)
    return found;
  find_on_device = (PFN_vkGetDeviceProcAddr)found;
  return (PFN_vkVoidFunction)find_or_replace;
}

#ifdef OTHER_RELEASE
const char *ggml_version(void) { return "9.1.0"; }
#endif
