// Some drivers list fragment shapes that they get wrong, so each shape must pass a known-answer
// check before a variant that uses it is chosen.

#ifndef IRON_RUNTIME_DEVICE_LAUNCH_FRAGMENTGUARD_H
#define IRON_RUNTIME_DEVICE_LAUNCH_FRAGMENTGUARD_H

#include "iron/Manifest/Bundle.h"
#include "plan/Selection.h"

#include <memory>
#include <mutex>

namespace iron::rt {

class Device;

/// The private entry that holds a bundle's checks: y = x * transpose(w).
inline constexpr std::string_view fragmentCheckEntry = "iron.fragment_check";

/// Any thread may use it.
class FragmentGuard {
public:
  explicit FragmentGuard(Device &device) : device(device) {}

  /// Why a variant of `bundle` may not run, or "". It may launch a check and wait for it, and
  /// throws PipelineRefusal for the variant while the driver lacks the memory to compile that.
  std::string objectionTo(const std::shared_ptr<const Bundle> &bundle, const Variant &variant);

private:
  /// Why the shape may not be used, or "".
  std::string objection(const std::shared_ptr<const Bundle> &bundle, const Variant &user,
                        const FragmentShape &shape);

  Device &device;
  /// Held during a check, so that each runs once.
  std::mutex mutex;
  std::map<std::string, std::string> verdicts;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_LAUNCH_FRAGMENTGUARD_H
