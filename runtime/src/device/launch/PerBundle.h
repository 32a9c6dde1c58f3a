// What a device remembers of the parts of bundles, for as long as those bundles live.

#ifndef IRON_RUNTIME_DEVICE_LAUNCH_PERBUNDLE_H
#define IRON_RUNTIME_DEVICE_LAUNCH_PERBUNDLE_H

#include "iron/Manifest/Bundle.h"

#include <mutex>

namespace iron::rt {

/// A `Key` points into a bundle. Any thread may use it.
template <typename Key, typename Item>
class PerBundle {
public:
  /// Makes the item from `initial` if it is new.
  template <typename... Initial>
  Item &at(const std::shared_ptr<const Bundle> &bundle, const Key &key, Initial... initial) {
    std::lock_guard lock(mutex);
    auto found = items.find(key);
    // A new bundle's part may have the address of a released one's.
    if (found == items.end() || found->second.first.expired()) {
      std::erase_if(items, [](const auto &pair) { return pair.second.first.expired(); });
      found = items.try_emplace(key, bundle, std::make_unique<Item>(initial...)).first;
    }
    return *found->second.second;
  }

private:
  std::mutex mutex;
  std::map<Key, std::pair<std::weak_ptr<const Bundle>, std::unique_ptr<Item>>> items;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_LAUNCH_PERBUNDLE_H
