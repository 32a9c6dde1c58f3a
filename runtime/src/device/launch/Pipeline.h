// Compute pipelines, made on first use.

#ifndef IRON_RUNTIME_DEVICE_LAUNCH_PIPELINE_H
#define IRON_RUNTIME_DEVICE_LAUNCH_PIPELINE_H

#include "device/memory/Memory.h"
#include "iron/Manifest/Bundle.h"

namespace iron::rt {

/// Turns each loop's `Unroll` control into `DontUnroll`.
void keepLoopsRolled(std::span<uint32_t> module);

class Pipeline {
public:
  Pipeline(Context &context, const Bundle &bundle, const Variant &variant,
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
std::string pipelineStatistics(Context &context, const Bundle &bundle, const Variant &variant);

/// The driver would not compile a variant. It is no Error, since a later variant may serve.
class PipelineRefusal : public std::runtime_error {
public:
  PipelineRefusal(const Variant &variant, const std::string &reason, bool mayPass)
      : std::runtime_error(reason), variant(&variant), mayPass(mayPass) {}

  const Variant *variant;
  /// The driver said that it was out of memory.
  bool mayPass;
};

/// Keeps a pipeline, or the driver's refusal of it, for as long as its bundle lives.
class PipelineCache {
public:
  explicit PipelineCache(Context &context) : context(context) {}
  /// Throws PipelineRefusal. One that may pass is put to the driver again, at doubling intervals,
  /// since some drivers report every failure to compile as a lack of memory.
  std::shared_ptr<const Pipeline> get(const std::shared_ptr<const Bundle> &bundle,
                                      const Variant &variant);
  /// Ends those intervals.
  void retryAtOnce() { ++round; }

private:
  struct Slot {
    std::weak_ptr<const Bundle> bundle;
    /// Held while compiling, so that only users of this variant wait.
    std::mutex mutex;
    std::shared_ptr<const Pipeline> pipeline;
    std::optional<PipelineRefusal> refusal;
    /// How often it has been asked for since the refusals of `round` began.
    uint64_t requests = 0, round = 0;
  };

  void compile(Slot &slot, const std::shared_ptr<const Bundle> &bundle, const Variant &variant);

  Context &context;
  std::mutex mutex;
  std::map<const Variant *, std::shared_ptr<Slot>> slots;
  std::atomic<uint64_t> round = 0;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_LAUNCH_PIPELINE_H
