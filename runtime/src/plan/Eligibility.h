// What selection has learnt of an entry's variants on one device, and no call can change.

#ifndef IRON_RUNTIME_PLAN_ELIGIBILITY_H
#define IRON_RUNTIME_PLAN_ELIGIBILITY_H

#include "iron/Manifest/Bundle.h"

#include <atomic>
#include <mutex>
#include <span>

namespace iron::rt {

/// A variant that `Fits` meets the device's capabilities, and a `Cleared` one escaped the veto too.
enum class Standing : uint8_t { Unknown, Unfit, Fits, Cleared };

/// One a variant.
using Standings = std::span<std::atomic<Standing>>;

/// Any thread may use it.
class Eligibility {
public:
  /// They last as long as `bundle` does.
  Standings of(const std::shared_ptr<const Bundle> &bundle, const Entry &entry);

private:
  struct Slot {
    std::weak_ptr<const Bundle> bundle;
    std::vector<std::atomic<Standing>> standings;
  };

  std::mutex mutex;
  std::map<const Entry *, Slot> slots;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_PLAN_ELIGIBILITY_H
