#include "device/PhysicalDevice.h"
#include "iron/Manifest/FloatControls.h"
#include "iron/Manifest/Text.h"

#include <algorithm>
#include <array>

namespace iron::rt {
namespace {

/// Best first.
constexpr std::array<std::string_view, 5> typeNames = {"discrete", "integrated", "virtual", "other",
                                                       "cpu"};

std::string_view typeName(VkPhysicalDeviceType type) {
  constexpr std::array types = {VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
                                VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
                                VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU, VK_PHYSICAL_DEVICE_TYPE_OTHER,
                                VK_PHYSICAL_DEVICE_TYPE_CPU};
  auto found = std::ranges::find(types, type);
  return found == types.end() ? "other" : typeNames[found - types.begin()];
}

struct Properties {
  Properties(const Instance &instance, VkPhysicalDevice device, const Extensions &extensions) {
    chain(core, subgroups);
    chain(core, maintenance);
    if (extensions.offers("VK_KHR_maintenance4"))
      chain(core, buffers);
    if (extensions.offers("VK_KHR_driver_properties"))
      chain(core, driver);
    if (extensions.offers("VK_KHR_shader_float_controls"))
      chain(core, floats);
    if (extensions.offers("VK_EXT_subgroup_size_control"))
      chain(core, sizes);
    if (extensions.offers("VK_KHR_shader_integer_dot_product"))
      chain(core, dot);
    if (extensions.offers("VK_NV_shader_sm_builtins"))
      chain(core, nvidia);
    if (extensions.offers("VK_AMD_shader_core_properties2"))
      chain(core, amd);
    if (extensions.offers("VK_ARM_shader_core_builtins"))
      chain(core, arm);
    instance.vk.vkGetPhysicalDeviceProperties2(device, &core);
  }

  VkPhysicalDeviceProperties2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceSubgroupProperties subgroups{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
  VkPhysicalDeviceMaintenance3Properties maintenance{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
  VkPhysicalDeviceMaintenance4Properties buffers{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES};
  VkPhysicalDeviceDriverProperties driver{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
  VkPhysicalDeviceFloatControlsProperties floats{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES};
  VkPhysicalDeviceSubgroupSizeControlProperties sizes{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES};
  VkPhysicalDeviceShaderIntegerDotProductProperties dot{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceShaderCoreProperties2AMD amd{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};
  VkPhysicalDeviceShaderCoreBuiltinsPropertiesARM arm{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_BUILTINS_PROPERTIES_ARM};
};

LimitMap readLimits(const Properties &properties) {
  const VkPhysicalDeviceLimits &core = properties.core.properties.limits;
#define LIMIT(owner, member) {#member, owner.member}
  LimitMap limits = {LIMIT(core, maxComputeSharedMemorySize),
                     LIMIT(core, maxComputeWorkGroupInvocations),
                     LIMIT(core, maxPushConstantsSize),
                     LIMIT(core, maxPerStageDescriptorStorageBuffers),
                     LIMIT(core, maxStorageBufferRange),
                     LIMIT(core, maxUniformBufferRange),
                     LIMIT(core, minStorageBufferOffsetAlignment),
                     LIMIT(properties.maintenance, maxMemoryAllocationSize),
                     LIMIT(properties.buffers, maxBufferSize),
                     LIMIT(properties.sizes, maxComputeWorkgroupSubgroups)};
#undef LIMIT
  if (!properties.buffers.maxBufferSize)
    limits["maxBufferSize"] = properties.maintenance.maxMemoryAllocationSize;
  // It binds only pipelines that pin their width.
  if (!(properties.sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT))
    limits["maxComputeWorkgroupSubgroups"] = core.maxComputeWorkGroupInvocations;
  for (unsigned axis = 0; axis < 3; ++axis) {
    limits[std::string("maxComputeWorkGroupSize") + "XYZ"[axis]] =
        core.maxComputeWorkGroupSize[axis];
    limits[std::string("maxComputeWorkGroupCount") + "XYZ"[axis]] =
        core.maxComputeWorkGroupCount[axis];
  }
  return limits;
}

/// The features that Vulkan reports as properties.
FeatureSet readFlags(const Properties &properties) {
  uint32_t operations = properties.subgroups.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT
                            ? properties.subgroups.supportedOperations
                            : 0;
#define FLAG(owner, member) {#member, properties.owner.member}
  std::pair<const char *, uint32_t> flags[] = {
      FLAG(floats, shaderRoundingModeRTEFloat16),
      FLAG(floats, shaderRoundingModeRTEFloat32),
      FLAG(floats, shaderDenormPreserveFloat16),
      FLAG(floats, shaderSignedZeroInfNanPreserveFloat16),
      FLAG(floats, shaderSignedZeroInfNanPreserveFloat32),
      FLAG(dot, integerDotProduct4x8BitPackedSignedAccelerated),
      {"subgroupBasic", operations & VK_SUBGROUP_FEATURE_BASIC_BIT},
      {"subgroupVote", operations & VK_SUBGROUP_FEATURE_VOTE_BIT},
      {"subgroupArithmetic", operations & VK_SUBGROUP_FEATURE_ARITHMETIC_BIT},
      {"subgroupBallot", operations & VK_SUBGROUP_FEATURE_BALLOT_BIT},
      {"subgroupShuffle", operations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT},
      {"subgroupShuffleRelative", operations & VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT},
      {"subgroupClustered", operations & VK_SUBGROUP_FEATURE_CLUSTERED_BIT}};
#undef FLAG
  FeatureSet features;
  for (auto [name, isSet] : flags)
    if (isSet)
      features.insert(name);
  constexpr auto none = VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
  withholdTiedFloatControls(features, {properties.floats.denormBehaviorIndependence != none,
                                       properties.floats.roundingModeIndependence != none});
  return features;
}

const char *dtypeName(VkComponentTypeKHR type) {
  constexpr std::pair<VkComponentTypeKHR, const char *> names[] = {
      {VK_COMPONENT_TYPE_FLOAT16_KHR, "f16"}, {VK_COMPONENT_TYPE_BFLOAT16_KHR, "bf16"},
      {VK_COMPONENT_TYPE_FLOAT32_KHR, "f32"}, {VK_COMPONENT_TYPE_SINT8_KHR, "i8"},
      {VK_COMPONENT_TYPE_UINT8_KHR, "u8"},    {VK_COMPONENT_TYPE_SINT32_KHR, "i32"},
      {VK_COMPONENT_TYPE_UINT32_KHR, "u32"}};
  for (auto [known, name] : names)
    if (known == type)
      return name;
  return nullptr;
}

std::vector<FragmentShape> readFragments(const Instance &instance, VkPhysicalDevice device) {
  std::vector<FragmentShape> shapes;
  auto list = instance.vk.vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR;
  if (!list)
    return shapes;
  for (const auto &row : enumerate<VkCooperativeMatrixPropertiesKHR>(
           "list fragment shapes",
           [&](auto *count, auto *items) { return list(device, count, items); },
           {VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR})) {
    const char *a = dtypeName(row.AType), *b = dtypeName(row.BType), *c = dtypeName(row.CType);
    if (!a || !b || !c || row.CType != row.ResultType || row.saturatingAccumulation ||
        row.scope != VK_SCOPE_SUBGROUP_KHR)
      continue;
    FragmentShape shape = {row.MSize, row.NSize, row.KSize, a, b, c};
    if (!std::ranges::count(shapes, shape))
      shapes.push_back(shape);
  }
  return shapes;
}

bool findComputeQueue(const Instance &instance, PhysicalDevice &device) {
  auto families = instance.queueFamilies(device.handle);
  for (uint32_t i = 0; i < families.size(); ++i) {
    if (families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) {
      device.queueFamily = i;
      device.timestampBits = families[i].timestampValidBits;
      return true;
    }
  }
  return false;
}

} // namespace

std::optional<PhysicalDevice> describePhysicalDevice(const Instance &instance,
                                                     VkPhysicalDevice handle) {
  PhysicalDevice device;
  device.handle = handle;
  VkPhysicalDeviceProperties core;
  instance.vk.vkGetPhysicalDeviceProperties(handle, &core);
  if (core.apiVersion < VK_API_VERSION_1_1 || !findComputeQueue(instance, device))
    return std::nullopt;
  device.extensions.version = std::min(unpackVersion(core.apiVersion), instance.version);
  for (const auto &extension :
       enumerate<VkExtensionProperties>("list extensions", [&](auto *count, auto *items) {
         return instance.vk.vkEnumerateDeviceExtensionProperties(handle, nullptr, count, items);
       }))
    device.extensions.listed.insert(extension.extensionName);

  Properties properties(instance, handle, device.extensions);
  FeatureSet features = queryFeatures(instance, handle, device.extensions);
  features.merge(readFlags(properties));
  device.driver = properties.driver.driverID
                      ? concat(properties.driver.driverName, " ", properties.driver.driverInfo)
                      : concat("version ", core.driverVersion);
  device.driverIdentity =
      concat(core.vendorID, " ", core.deviceID, " ", core.driverVersion, " ",
             join(core.pipelineCacheUUID, "."), " ", sizeof(void *), " ", device.driver);
  device.hasStatistics = features.contains(statisticsFeature);
  device.secondsPerTick = core.limits.timestampPeriod * 1e-9;
  device.uniformAlignment = core.limits.minUniformBufferOffsetAlignment;
  device.subgroups = {
      properties.sizes.minSubgroupSize, properties.sizes.maxSubgroupSize,
      features.contains(pinFeature) &&
          (properties.sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT),
      features.contains(fillFeature)};

  DeviceDescription &description = device.description;
  description.name = device.name = core.deviceName;
  description.type = typeName(core.deviceType);
  description.vendorId = core.vendorID;
  description.deviceId = core.deviceID;
  description.driverId = properties.driver.driverID;
  description.driverVersion = core.driverVersion;
  description.cores =
      std::max({properties.nvidia.shaderSMCount, properties.amd.activeComputeUnitCount,
                properties.arm.shaderCoreCount});
  description.vulkan = device.extensions.version;
  std::erase_if(features, [](const auto &name) { return !knownFeatures().contains(name); });
  description.features = std::move(features);
  description.limits = readLimits(properties);
  setSubgroupSizes(description, device.subgroups);
  if (description.has("cooperativeMatrix"))
    description.fragments = readFragments(instance, handle);
  else // Their extension cannot be enabled without that one.
    for (const char *name : coopmat2Features)
      description.features.erase(name);
  return device;
}

std::vector<PhysicalDevice> listPhysicalDevices(const Instance &instance,
                                                const Settings &settings) {
  auto handles = enumerate<VkPhysicalDevice>("list devices", [&](auto *count, auto *items) {
    VkResult result = instance.vk.vkEnumeratePhysicalDevices(instance.handle, count, items);
    // What the loader returns when its drivers find no hardware.
    if (result == VK_ERROR_INITIALIZATION_FAILED)
      failWithoutDriver();
    return result;
  });
  std::vector<PhysicalDevice> devices;
  for (VkPhysicalDevice handle : handles)
    if (auto device = describePhysicalDevice(instance, handle))
      devices.push_back(std::move(*device));
  if (devices.empty())
    failWithoutDriver();
  std::ranges::stable_sort(devices, {}, [](const PhysicalDevice &device) {
    return std::ranges::find(typeNames, device.description.type) - typeNames.begin();
  });
  for (uint32_t i = 0; i < devices.size(); ++i) {
    devices[i].index = i;
    devices[i].description = settings.restrict(devices[i].description);
  }
  return devices;
}

} // namespace iron::rt
