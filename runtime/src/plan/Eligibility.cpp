#include "plan/Eligibility.h"

namespace iron::rt {

Standings Eligibility::of(const std::shared_ptr<const Bundle> &bundle, const Entry &entry) {
  std::lock_guard lock(mutex);
  auto found = slots.find(&entry);
  // A new bundle's entry may have the address of a released one's.
  if (found == slots.end() || found->second.bundle.expired()) {
    std::erase_if(slots, [](const auto &pair) { return pair.second.bundle.expired(); });
    Slot made = {bundle, std::vector<std::atomic<Standing>>(entry.variants.size())};
    found = slots.emplace(&entry, std::move(made)).first;
  }
  return found->second.standings;
}

} // namespace iron::rt
