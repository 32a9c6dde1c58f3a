#include "device/Features.h"

#include <algorithm>

namespace iron::rt {
namespace {

/// Extension structs are used even where a core version absorbed them, so 1.1 takes the same path.
struct FeatureStructs {
  struct Row {
    const char *name;
    VkBool32 &value;
    void *owner;
    /// Null if it is part of Vulkan 1.1.
    const char *extension;
  };

  std::vector<Row> rows() {
#define ROW(owner, member, extension)                                                              \
  {                                                                                                \
    #member, owner.member, &owner, extension                                                       \
  }
    return {
        ROW(core.features, shaderInt16, nullptr),
        ROW(core.features, shaderInt64, nullptr),
        ROW(storage16, storageBuffer16BitAccess, nullptr),
        ROW(storage8, storageBuffer8BitAccess, "VK_KHR_8bit_storage"),
        ROW(smallTypes, shaderFloat16, "VK_KHR_shader_float16_int8"),
        ROW(smallTypes, shaderInt8, "VK_KHR_shader_float16_int8"),
        ROW(memoryModel, vulkanMemoryModel, "VK_KHR_vulkan_memory_model"),
        ROW(memoryModel, vulkanMemoryModelDeviceScope, "VK_KHR_vulkan_memory_model"),
        ROW(subgroupTypes, shaderSubgroupExtendedTypes, "VK_KHR_shader_subgroup_extended_types"),
        ROW(addresses, bufferDeviceAddress, "VK_KHR_buffer_device_address"),
        ROW(sizeControl, subgroupSizeControl, "VK_EXT_subgroup_size_control"),
        ROW(sizeControl, computeFullSubgroups, "VK_EXT_subgroup_size_control"),
        ROW(dot, shaderIntegerDotProduct, "VK_KHR_shader_integer_dot_product"),
        ROW(matrix, cooperativeMatrix, "VK_KHR_cooperative_matrix"),
        ROW(matrix2, cooperativeMatrixReductions, "VK_NV_cooperative_matrix2"),
        ROW(matrix2, cooperativeMatrixConversions, "VK_NV_cooperative_matrix2"),
        ROW(matrix2, cooperativeMatrixPerElementOperations, "VK_NV_cooperative_matrix2"),
        ROW(bfloat, shaderBFloat16Type, "VK_KHR_shader_bfloat16"),
        ROW(bfloat, shaderBFloat16CooperativeMatrix, "VK_KHR_shader_bfloat16"),
        ROW(executable, pipelineExecutableInfo, "VK_KHR_pipeline_executable_properties")};
#undef ROW
  }

  void link(const Row &row) {
    if (row.owner != &core.features && linked.insert(row.owner).second) {
      auto *owner = static_cast<VkBaseOutStructure *>(row.owner);
      owner->pNext = static_cast<VkBaseOutStructure *>(std::exchange(core.pNext, owner));
    }
  }

  VkPhysicalDeviceFeatures2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDevice16BitStorageFeatures storage16{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES};
  VkPhysicalDevice8BitStorageFeatures storage8{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_8BIT_STORAGE_FEATURES};
  VkPhysicalDeviceShaderFloat16Int8Features smallTypes{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES};
  VkPhysicalDeviceVulkanMemoryModelFeatures memoryModel{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES};
  VkPhysicalDeviceShaderSubgroupExtendedTypesFeatures subgroupTypes{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SUBGROUP_EXTENDED_TYPES_FEATURES};
  VkPhysicalDeviceSubgroupSizeControlFeatures sizeControl{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
  VkPhysicalDeviceShaderIntegerDotProductFeatures dot{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES};
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrix{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
  VkPhysicalDeviceCooperativeMatrix2FeaturesNV matrix2{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_FEATURES_NV};
  VkPhysicalDeviceShaderBfloat16FeaturesKHR bfloat{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR};
  VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR executable{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR};
  VkPhysicalDeviceBufferDeviceAddressFeatures addresses{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES};
  std::set<void *> linked;
};

bool isFloatControl(const std::string &feature) {
  return feature.starts_with("shaderRoundingMode") || feature.starts_with("shaderDenorm") ||
         feature.starts_with("shaderSignedZero");
}

} // namespace

bool Extensions::offers(std::string_view name) const {
  constexpr std::pair<std::string_view, VulkanVersion> absorbed[] = {
      {"VK_KHR_8bit_storage", {1, 2}},          {"VK_KHR_buffer_device_address", {1, 2}},
      {"VK_KHR_driver_properties", {1, 2}},     {"VK_KHR_shader_float16_int8", {1, 2}},
      {"VK_KHR_shader_float_controls", {1, 2}}, {"VK_KHR_shader_subgroup_extended_types", {1, 2}},
      {"VK_KHR_vulkan_memory_model", {1, 2}},   {"VK_EXT_subgroup_size_control", {1, 3}},
      {"VK_KHR_maintenance4", {1, 3}},          {"VK_KHR_shader_integer_dot_product", {1, 3}}};
  return lists(name) || std::ranges::any_of(absorbed, [&](const auto &row) {
           return row.first == name && version >= row.second;
         });
}

/// What the struct of a core version enables, if `link` is one.
static void readCoreFeatures(const VkBaseInStructure *link, FeatureSet &on) {
#define READ(version, member)                                                                      \
  if (reinterpret_cast<const VkPhysicalDeviceVulkan##version##Features *>(link)->member)           \
  on.insert(#member)
  if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES) {
    READ(11, storageBuffer16BitAccess);
  } else if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES) {
    READ(12, storageBuffer8BitAccess);
    READ(12, shaderFloat16);
    READ(12, shaderInt8);
    READ(12, vulkanMemoryModel);
    READ(12, vulkanMemoryModelDeviceScope);
    READ(12, shaderSubgroupExtendedTypes);
    READ(12, bufferDeviceAddress);
  } else if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES) {
    READ(13, subgroupSizeControl);
    READ(13, computeFullSubgroups);
    READ(13, shaderIntegerDotProduct);
  }
#undef READ
}

FeatureSet featuresLeftOff(const VkDeviceCreateInfo &info, const Extensions &enabled) {
  FeatureStructs structs;
  std::vector<FeatureStructs::Row> rows = structs.rows();
  if (info.pEnabledFeatures)
    structs.core.features = *info.pEnabledFeatures;
  FeatureSet on, off;
  for (auto *link = static_cast<const VkBaseInStructure *>(info.pNext); link; link = link->pNext) {
    readCoreFeatures(link, on);
    for (const auto &row : rows) {
      const void *owner = row.owner == &structs.core.features ? &structs.core : row.owner;
      ptrdiff_t place =
          reinterpret_cast<const char *>(&row.value) - static_cast<const char *>(owner);
      if (static_cast<const VkBaseInStructure *>(owner)->sType == link->sType)
        row.value =
            *reinterpret_cast<const VkBool32 *>(reinterpret_cast<const char *>(link) + place);
    }
  }
  for (const auto &row : rows)
    if (!(row.value || on.contains(row.name)) || (row.extension && !enabled.offers(row.extension)))
      off.insert(row.name);
  for (const std::string &name : knownFeatures())
    if (isFloatControl(name) && !enabled.offers("VK_KHR_shader_float_controls"))
      off.insert(name);
  return off;
}

FeatureSet queryFeatures(const Instance &instance, VkPhysicalDevice device,
                         const Extensions &extensions) {
  FeatureStructs structs;
  std::vector<FeatureStructs::Row> rows = structs.rows();
  for (const auto &row : rows)
    if (!row.extension || extensions.offers(row.extension))
      structs.link(row);
  instance.vk.vkGetPhysicalDeviceFeatures2(device, &structs.core);
  FeatureSet features;
  for (const auto &row : rows)
    if (row.value)
      features.insert(row.name);
  return features;
}

VkDevice createDevice(const Instance &instance, VkPhysicalDevice device,
                      const Extensions &extensions, const FeatureSet &features,
                      uint32_t queueFamily, std::optional<uint32_t> copyFamily) {
  std::vector<const char *> enabled;
  auto enable = [&](const char *name) {
    if (name && extensions.lists(name) && !std::ranges::count(enabled, std::string_view(name)))
      enabled.push_back(name);
  };
  FeatureStructs structs;
  for (const auto &row : structs.rows()) {
    if (features.contains(row.name)) {
      row.value = VK_TRUE;
      structs.link(row);
      enable(row.extension);
    }
  }
  if (std::ranges::any_of(features, isFloatControl))
    enable("VK_KHR_shader_float_controls");
  enable("VK_EXT_memory_budget");
  enable(pushExtension);
  // Vulkan demands this one wherever it is listed.
  enable("VK_KHR_portability_subset");

  float priority = 1;
  VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                   .queueFamilyIndex = queueFamily,
                                   .queueCount = 1,
                                   .pQueuePriorities = &priority};
  VkDeviceQueueCreateInfo queues[] = {queue, queue};
  queues[1].queueFamilyIndex = copyFamily.value_or(0);
  VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                             .pNext = &structs.core,
                             .queueCreateInfoCount = copyFamily ? 2u : 1u,
                             .pQueueCreateInfos = queues,
                             .enabledExtensionCount = static_cast<uint32_t>(enabled.size()),
                             .ppEnabledExtensionNames = enabled.data()};
  VkDevice made = VK_NULL_HANDLE;
  check(instance.vk.vkCreateDevice(device, &info, nullptr, &made), "open the device");
  return made;
}

} // namespace iron::rt
