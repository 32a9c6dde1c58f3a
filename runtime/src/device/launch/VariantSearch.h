// Selection on a real device, whose driver may refuse to compile the variant that was chosen.

#ifndef IRON_RUNTIME_DEVICE_LAUNCH_VARIANTSEARCH_H
#define IRON_RUNTIME_DEVICE_LAUNCH_VARIANTSEARCH_H

#include "device/launch/Pipeline.h"
#include "plan/Selection.h"

namespace iron::rt {

class Device;

/// One call's. Only chosen variants are compiled, so it chooses again after each refusal.
class VariantSearch {
public:
  /// `bundle` must outlive it.
  VariantSearch(Device &device, const std::shared_ptr<const Bundle> &bundle);
  VariantSearch(const VariantSearch &) = delete;
  VariantSearch &operator=(const VariantSearch &) = delete;

  /// Calls `attempt`, which selects with `veto` and asks for pipelines, until none is refused.
  template <typename Attempt>
  auto run(Attempt attempt) {
    for (;;) {
      try {
        return attempt();
      } catch (const PipelineRefusal &refusal) {
        exclude(refusal);
      } catch (const Error &error) {
        giveUp(error);
      }
    }
  }

  /// For selectVariant. None after a refusal, since they would clear the refused variant.
  Standings standingsOf(const Entry &entry) const;
  /// Whether a variant lost for a reason that may pass, so the choice should not be remembered.
  bool isProvisional() const;

  /// The driver's refusals so far, and the fragment check's. It may launch a check and wait for it.
  const Veto veto;

private:
  std::string objectionTo(const Variant &variant);
  void exclude(const PipelineRefusal &refusal);
  [[noreturn]] void giveUp(const Error &error) const;

  Device &device;
  const std::shared_ptr<const Bundle> &bundle;
  std::vector<PipelineRefusal> refusals;
  int64_t questions = 0;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_LAUNCH_VARIANTSEARCH_H
