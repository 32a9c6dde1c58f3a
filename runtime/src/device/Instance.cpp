#include "device/Instance.h"
#include "iron/Manifest/Files.h"
#include "iron/Manifest/Text.h"
#include "iron/vulkan.h"
#include "support/Platform.h"

#include <algorithm>

namespace iron::rt {

static constexpr const char *validationLayer = "VK_LAYER_KHRONOS_validation";

static VKAPI_ATTR VkBool32 VKAPI_CALL onMessage(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                                VkDebugUtilsMessageTypeFlagsEXT,
                                                const VkDebugUtilsMessengerCallbackDataEXT *data,
                                                void *) {
  noteValidationMessage(data->pMessage);
  // Keeps an invalid call from the driver, which may crash on it.
  return severity == VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT;
}

VulkanVersion unpackVersion(uint32_t packed) {
  return {VK_API_VERSION_MAJOR(packed), VK_API_VERSION_MINOR(packed)};
}

void failWithoutDriver() {
  std::string files = readEnvironment("VK_DRIVER_FILES");
  fail(IRON_ERROR_NO_DEVICE, "no Vulkan driver offers a device with Vulkan 1.1 and compute; ",
       files.empty() ? "install your GPU's driver, or Mesa's lavapipe to run on the CPU"
                     : "check VK_DRIVER_FILES, which is " + files);
}

#define LOAD(name) vk.name = reinterpret_cast<PFN_##name>(vk.vkGetInstanceProcAddr(handle, #name));

void Instance::adopt(const iron_vulkan_device &given) {
  isAdopted = true;
  vk.vkGetInstanceProcAddr = given.get_instance_proc_addr;
  handle = given.instance;
  version = std::min(unpackVersion(given.api_version), VulkanVersion{1, 3});
  IRON_INSTANCE_FUNCTIONS(LOAD)
}

// Delegating makes the destructor run if the body throws.
Instance::Instance(const Settings &settings) : Instance() {
  if (settings.adopted) {
    adopt(*settings.adopted);
    return;
  }
  vk.vkGetInstanceProcAddr = reinterpret_cast<PFN_vkGetInstanceProcAddr>(openVulkanLoader());
  IRON_GLOBAL_FUNCTIONS(LOAD)
  if (!vk.vkEnumerateInstanceVersion)
    fail(IRON_ERROR_NO_DEVICE, "the Vulkan loader is version 1.0, and Iron needs 1.1");
  uint32_t loaderVersion = 0;
  check(vk.vkEnumerateInstanceVersion(&loaderVersion), "read the loader's version");
  version = std::min(unpackVersion(loaderVersion), VulkanVersion{1, 3});
  if (settings.profile)
    version = std::min(version, settings.profile->vulkan);

  create(settings.validate);
  IRON_INSTANCE_FUNCTIONS(LOAD)
#undef LOAD
  if (!settings.validate)
    return;
  VkDebugUtilsMessengerCreateInfoEXT info = {
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                         VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
      .pfnUserCallback = onMessage};
  check(vk.vkCreateDebugUtilsMessengerEXT(handle, &info, nullptr, &messenger),
        "listen to the validation layer");
}

void Instance::create(bool validate) {
  auto offered = enumerate<VkExtensionProperties>("list extensions", [&](auto *count, auto *items) {
    return vk.vkEnumerateInstanceExtensionProperties(nullptr, count, items);
  });
  VkApplicationInfo application = {
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
      .pEngineName = "Iron",
      .apiVersion = VK_MAKE_API_VERSION(0, version.majorVersion, version.minorVersion, 0)};
  VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                               .pApplicationInfo = &application};
  std::vector<const char *> extensions;
  for (const VkExtensionProperties &extension : offered) {
    if (std::string_view(extension.extensionName) ==
        VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME) {
      extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
      info.flags |= VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    }
  }

  // The layer would otherwise fall silent after ten messages of a kind, and let calls pass.
  VkBool32 off = VK_FALSE;
  VkLayerSettingEXT unlimited = {validationLayer, "enable_message_limit",
                                 VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &off};
  VkLayerSettingsCreateInfoEXT layerSettings = {VK_STRUCTURE_TYPE_LAYER_SETTINGS_CREATE_INFO_EXT,
                                                nullptr, 1, &unlimited};
  if (validate) {
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &validationLayer;
    extensions.push_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
    chain(info, layerSettings);
  }
  info.enabledExtensionCount = static_cast<uint32_t>(extensions.size());
  info.ppEnabledExtensionNames = extensions.data();

  VkInstance made = VK_NULL_HANDLE;
  VkResult result = vk.vkCreateInstance(&info, nullptr, &made);
  if (result == VK_ERROR_LAYER_NOT_PRESENT && validate)
    fail(IRON_ERROR_VALIDATION, "validation was asked for, but ", validationLayer,
         " is missing or cannot be loaded; install it, or set VK_LAYER_PATH to its folder");
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
    failWithoutDriver();
  check(result, "create a Vulkan instance");
  handle = made;
}

std::vector<VkQueueFamilyProperties> Instance::queueFamilies(VkPhysicalDevice device) const {
  return enumerate<VkQueueFamilyProperties>("list queues", [&](auto *count, auto *items) {
    vk.vkGetPhysicalDeviceQueueFamilyProperties(device, count, items);
    return VK_SUCCESS;
  });
}

Instance::~Instance() {
  if (messenger)
    vk.vkDestroyDebugUtilsMessengerEXT(handle, messenger, nullptr);
  if (handle && !isAdopted)
    vk.vkDestroyInstance(handle, nullptr);
}

} // namespace iron::rt
