#include "device/launch/Pipeline.h"
#include "iron/Manifest/ModuleCheck.h"
#include "iron/Manifest/ModuleTable.h"
#include "iron/Manifest/Quirks.h"
#include "iron/Manifest/Text.h"

#include <algorithm>
#include <bit>

namespace iron::rt {

void keepLoopsRolled(std::span<uint32_t> module) {
  constexpr uint32_t opLoopMerge = 246, unroll = 1, dontUnroll = 2;
  constexpr size_t headerWords = 5, controlWord = 3;
  // Bundles were checked to hold whole instructions.
  for (size_t at = headerWords; at < module.size(); at += module[at] >> 16)
    if ((module[at] & 0xffff) == opLoopMerge && module[at] >> 16 > controlWord)
      if (uint32_t &control = module[at + controlWord]; control & unroll)
        control = (control & ~unroll) | dontUnroll;
}

namespace {

/// Names all that the driver's compiler is given.
std::string contentKey(std::span<const uint32_t> code, const SpecializedVariant &kernel) {
  return concat("pipeline ",
                fingerprint({reinterpret_cast<const char *>(code.data()), code.size_bytes()}),
                " at width ", kernel.variant->requirements.subgroupSize, " with constants [",
                join(kernel.indices, ", "), "]");
}

/// The driver's cache for one pipeline. With a file each, a process reads only what it launches,
/// and processes never undo each other's work.
class StoredPipeline {
public:
  StoredPipeline(Context &context, std::span<const uint32_t> code, const SpecializedVariant &kernel,
                 bool wanted)
      : handle(context.handle, context.vk.vkDestroyPipelineCache), context(context) {
    if (!wanted || !context.cache->isOn())
      return;
    key = contentKey(code, kernel);
    loaded = context.cache->load(key).value_or("");
    VkPipelineCacheCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                      .initialDataSize = loaded.size(),
                                      .pInitialData = loaded.empty() ? nullptr : loaded.data()};
    VkPipelineCache made = VK_NULL_HANDLE;
    if (context.vk.vkCreatePipelineCache(context.handle, &info, nullptr, &made) == VK_SUCCESS)
      handle.adopt(made);
  }

  void save() {
    auto read = context.vk.vkGetPipelineCacheData;
    size_t size = 0;
    // A driver that found what it needed has added nothing.
    if (!*handle || read(context.handle, *handle, &size, nullptr) != VK_SUCCESS ||
        size <= loaded.size())
      return;
    std::string data(size, 0);
    if (read(context.handle, *handle, &size, data.data()) == VK_SUCCESS)
      context.cache->store(key, std::string_view(data).substr(0, size));
  }

  /// Null if there is no cache.
  Owned<VkPipelineCache> handle;

private:
  Context &context;
  std::string key, loaded;
};

/// Such a kernel does not depend on how many workgroups a dispatch has.
bool takesGridBase(const Variant &variant) {
  return std::ranges::any_of(variant.arguments, [](const Expression &argument) {
    return argument.reads(Reference::Kind::GridBase);
  });
}

std::vector<uint32_t> checkedCode(const Bundle &bundle, const SpecializedVariant &kernel) {
  std::vector<uint32_t> code = bundle.code(kernel.variant->module);
  checkModule(code, *kernel.entry, *kernel.variant);
  return code;
}

} // namespace

void Pipeline::createLayout(Context &context, const Variant &variant) {
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  auto bind = [&](VkDescriptorType type) {
    bindings.push_back(
        {static_cast<uint32_t>(bindings.size()), type, 1, VK_SHADER_STAGE_COMPUTE_BIT});
  };
  for (size_t i = 0; i < variant.bindings.size() + table.has_value(); ++i)
    bind(VK_DESCRIPTOR_TYPE_STORAGE_BUFFER);
  if (variant.arguments.size() > maxPushConstantWords)
    bind(VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER);
  constexpr size_t leastMaxPushDescriptors = 32;
  pushesDescriptors = context.physical.extensions.lists(pushExtension) && !bindings.empty() &&
                      bindings.size() <= leastMaxPushDescriptors;
  VkDescriptorSetLayoutCreateFlags flags = 0;
  if (pushesDescriptors)
    flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR;
  setLayout.create(
      context.vk.vkCreateDescriptorSetLayout,
      VkDescriptorSetLayoutCreateInfo{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                      .flags = flags,
                                      .bindingCount = static_cast<uint32_t>(bindings.size()),
                                      .pBindings = bindings.data()},
      "create a descriptor set layout");

  auto words =
      static_cast<uint32_t>(std::min<size_t>(variant.arguments.size(), maxPushConstantWords));
  VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, words * 4};
  layout.create(context.vk.vkCreatePipelineLayout,
                VkPipelineLayoutCreateInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                           .setLayoutCount = 1,
                                           .pSetLayouts = &*setLayout,
                                           .pushConstantRangeCount = words != 0,
                                           .pPushConstantRanges = &range},
                "create a pipeline layout");
}

Pipeline::Pipeline(Context &context, std::vector<uint32_t> code, const SpecializedVariant &kernel,
                   VkPipelineCreateFlags flags)
    : setLayout(context.handle, context.vk.vkDestroyDescriptorSetLayout),
      layout(context.handle, context.vk.vkDestroyPipelineLayout),
      handle(context.handle, context.vk.vkDestroyPipeline) {
  context.checkAlive();
  const Variant &variant = *kernel.variant;
  if (std::vector<uint32_t> words = takeTable(code); !words.empty()) {
    size_t bytes = std::span(words).size_bytes();
    table.emplace(context, Memory::Use::Arguments, bytes).write(0, words.data(), bytes);
  }
  createLayout(context, variant);
  if (context.keepLoopsRolled)
    keepLoopsRolled(code);
  Owned<VkShaderModule> module(context.handle, context.vk.vkDestroyShaderModule);
  module.create(context.vk.vkCreateShaderModule,
                VkShaderModuleCreateInfo{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                         .codeSize = code.size() * 4,
                                         .pCode = code.data()},
                ("load " + variant.module).c_str());

  std::vector<VkSpecializationMapEntry> places;
  for (uint32_t id = 0; id < kernel.indices.size(); ++id)
    places.push_back({id, id * 4, 4});
  VkSpecializationInfo constants = {static_cast<uint32_t>(places.size()), places.data(),
                                    places.size() * 4, kernel.indices.data()};
  VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .flags = flags,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = *module,
                .pName = "main",
                .pSpecializationInfo = places.empty() ? nullptr : &constants},
      .layout = *layout};
  isDivisible = context.description().type == "cpu" && flags == 0 && takesGridBase(variant);
  if (isDivisible)
    info.flags = VK_PIPELINE_CREATE_DISPATCH_BASE_BIT;
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfo width = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = variant.requirements.subgroupSize};
  if (width.requiredSubgroupSize) {
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    if (context.physical.subgroups.canPin)
      chain(info.stage, width);
  }
  // One that keeps statistics must really be compiled.
  StoredPipeline stored(context, code, kernel, /*wanted=*/flags == 0);
  VkPipeline made = VK_NULL_HANDLE;
  VkResult result =
      context.vk.vkCreateComputePipelines(context.handle, *stored.handle, 1, &info, nullptr, &made);
  std::string action = "compile " + variant.module;
  context.checkLoss(result, action.c_str());
  checkMade(result, made != VK_NULL_HANDLE, action.c_str());
  handle.adopt(made);
  checkValidation();
  stored.save();
}

Value readStatistic(const DeviceDescription &device,
                    const VkPipelineExecutableStatisticKHR &statistic) {
  // NVIDIA's driver fills only the lower half of this one.
  if (hasQuirk(device, Quirk::Effect::GarbledLocalMemorySize) &&
      std::string_view(statistic.name) == "Local Memory Size")
    return static_cast<int64_t>(statistic.value.u64 & UINT32_MAX);
  switch (statistic.format) {
  case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_BOOL32_KHR:
    return statistic.value.b32 != 0;
  case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_FLOAT64_KHR:
    return statistic.value.f64;
  case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR:
    return static_cast<int64_t>(statistic.value.u64);
  default:
    return statistic.value.i64;
  }
}

std::string pipelineStatistics(Context &context, const Bundle &bundle,
                               const SpecializedVariant &kernel) {
  ValueMap figures;
  if (!context.physical.hasStatistics)
    return toJson(figures);
  Pipeline pipeline(context, checkedCode(bundle, kernel), kernel,
                    VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR);
  VkPipelineInfoKHR whole = {VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR, nullptr, *pipeline.handle};
  auto executables = enumerate<VkPipelineExecutablePropertiesKHR>(
      "read pipeline statistics",
      [&](auto *count, auto *items) {
        return context.vk.vkGetPipelineExecutablePropertiesKHR(context.handle, &whole, count,
                                                               items);
      },
      {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_PROPERTIES_KHR});
  for (uint32_t i = 0; i < executables.size(); ++i) {
    VkPipelineExecutableInfoKHR part = {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, nullptr,
                                        *pipeline.handle, i};
    std::string prefix = executables.size() > 1 ? std::string(executables[i].name) + ": " : "";
    for (const auto &statistic : enumerate<VkPipelineExecutableStatisticKHR>(
             "read pipeline statistics",
             [&](auto *count, auto *items) {
               return context.vk.vkGetPipelineExecutableStatisticsKHR(context.handle, &part, count,
                                                                      items);
             },
             {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR}))
      figures[prefix + statistic.name] = readStatistic(context.description(), statistic);
  }
  return toJson(figures);
}

std::shared_ptr<const Pipeline> PipelineCache::get(const std::shared_ptr<const Bundle> &bundle,
                                                   const SpecializedVariant &kernel) {
  Slot &slot = slots.at(bundle, kernel);
  std::lock_guard lock(slot.mutex);
  if (slot.pipeline)
    return slot.pipeline;
  if (uint64_t now = round; std::exchange(slot.round, now) != now)
    slot.requests = 0;
  bool isDue = std::has_single_bit(++slot.requests);
  if (slot.refusal && !(slot.refusal->mayPass && isDue))
    throw *slot.refusal;
  try {
    return slot.pipeline = findOrCompile(bundle, kernel);
  } catch (const Error &error) {
    // A faulty bundle, a lost device and the validation layer's findings are not the variant's.
    if (error.status() != IRON_ERROR_INTERNAL && error.status() != IRON_ERROR_OUT_OF_MEMORY)
      throw;
    throw slot.refusal.emplace(*kernel.variant, error.what(),
                               error.status() == IRON_ERROR_OUT_OF_MEMORY);
  }
}

std::shared_ptr<const Pipeline>
PipelineCache::findOrCompile(const std::shared_ptr<const Bundle> &bundle,
                             const SpecializedVariant &kernel) {
  const Variant &variant = *kernel.variant;
  std::vector<uint32_t> code = checkedCode(*bundle, kernel);
  // With all that the layout and the flags depend on.
  std::string key = concat(variant.module, " ", contentKey(code, kernel), variant.bindings.size(),
                           " ", variant.arguments.size(), " ", takesGridBase(variant));
  if (std::lock_guard lock(mutex); byContent.contains(key))
    return byContent[key];
  auto made = context.interrupts.run([&context = context, bundle, kernel, code = std::move(code)] {
    return std::make_shared<Pipeline>(context, code, kernel);
  });

  constexpr ptrdiff_t maxUnused = 256;
  auto isUnused = [](const auto &pair) { return pair.second.use_count() == 1; };
  std::lock_guard lock(mutex);
  if (std::ranges::count_if(byContent, isUnused) > maxUnused)
    std::erase_if(byContent, isUnused);
  return byContent[key] = made;
}

} // namespace iron::rt
