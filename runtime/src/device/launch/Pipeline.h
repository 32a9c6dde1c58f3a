// Compute pipelines, made on first use.

#ifndef IRON_RUNTIME_DEVICE_LAUNCH_PIPELINE_H
#define IRON_RUNTIME_DEVICE_LAUNCH_PIPELINE_H

#include "device/launch/PerBundle.h"
#include "device/memory/Memory.h"
#include "plan/Arguments.h"

namespace iron::rt {

/// Turns each loop's `Unroll` control into `DontUnroll`.
void keepLoopsRolled(std::span<uint32_t> module);

class Pipeline {
public:
  Pipeline(Context &context, std::vector<uint32_t> code, const SpecializedVariant &kernel,
           VkPipelineCreateFlags flags = 0);

  Owned<VkDescriptorSetLayout> setLayout;
  Owned<VkPipelineLayout> layout;
  Owned<VkPipeline> handle;
  /// The module's large constant tables, if it has any. They are bound after its tensors.
  std::optional<Memory> table;
  /// Whether its descriptors go into the command buffer, and so need no set.
  bool pushesDescriptors = false;
  /// Whether it takes vkCmdDispatchBase, which only a Pacer needs.
  bool isDivisible = false;

private:
  void createLayout(Context &context, const Variant &variant);
};

/// A driver's figure, without the garbage that some add.
Value readStatistic(const DeviceDescription &device,
                    const VkPipelineExecutableStatisticKHR &statistic);

/// The driver's figures for a variant, as a JSON object. It compiles a pipeline of its own, since
/// drivers may make slower ones when asked to keep statistics.
std::string pipelineStatistics(Context &context, const Bundle &bundle,
                               const SpecializedVariant &kernel);

/// The driver would not compile a variant. It is no Error, since a later variant may serve.
class PipelineRefusal : public std::runtime_error {
public:
  PipelineRefusal(const Variant &variant, const std::string &reason, bool mayPass)
      : std::runtime_error(reason), variant(&variant), mayPass(mayPass) {}

  const Variant *variant;
  /// The driver said that it was out of memory.
  bool mayPass;
};

/// Keeps a pipeline, or the driver's refusal of it, for as long as its bundle lives. Equal code
/// shares a pipeline, which so outlasts a bundle that is linked and loaded again.
class PipelineCache {
public:
  explicit PipelineCache(Context &context) : context(context) {}
  /// Throws PipelineRefusal. One that may pass is put to the driver again, at doubling intervals,
  /// since some drivers report every failure to compile as a lack of memory.
  std::shared_ptr<const Pipeline> get(const std::shared_ptr<const Bundle> &bundle,
                                      const SpecializedVariant &kernel);
  /// Ends those intervals.
  void retryAtOnce() { ++round; }

private:
  struct Slot {
    /// Held while compiling, so that only users of this variant wait.
    std::mutex mutex;
    std::shared_ptr<const Pipeline> pipeline;
    std::optional<PipelineRefusal> refusal;
    /// How often it has been asked for since the refusals of `round` began.
    uint64_t requests = 0, round = 0;
  };

  std::shared_ptr<const Pipeline> findOrCompile(const std::shared_ptr<const Bundle> &bundle,
                                                const SpecializedVariant &kernel);

  Context &context;
  PerBundle<SpecializedVariant, Slot> slots;
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<const Pipeline>> byContent;
  std::atomic<uint64_t> round = 0;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_LAUNCH_PIPELINE_H
