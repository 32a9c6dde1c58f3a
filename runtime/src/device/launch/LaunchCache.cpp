#include "device/launch/LaunchCache.h"

namespace iron::rt {

uint64_t newIdentity() {
  static std::atomic<uint64_t> count = 0;
  return ++count;
}

static size_t hashOf(std::string_view key) { return std::hash<std::string_view>()(key); }

bool LaunchCache::meet(size_t hash) {
  size_t first = hash % met.size(), second = hash / met.size() % met.size();
  if (met[first] && met[second])
    return true;
  if (++metCount > 2 * maxDispatchesHeld) {
    met.reset();
    metCount = 0;
  }
  met[first] = met[second] = true;
  return false;
}

LaunchCache::Found LaunchCache::find(std::string_view key) {
  size_t hash = hashOf(key);
  std::lock_guard lock(mutex);
  // The filter is small enough to stay in the processor's cache, which the index is not.
  if (!meet(hash))
    return {nullptr, false};
  auto found = index.find(hash);
  if (found == index.end() || found->second->key != key)
    return {nullptr, true};
  items.splice(items.begin(), items, found->second);
  return {found->second->call, true};
}

void LaunchCache::forget(std::list<Item>::iterator item) {
  weight -= item->weight;
  index.erase(hashOf(item->key));
  items.erase(item);
}

void LaunchCache::insert(std::string_view key, std::shared_ptr<const LaunchList> call) {
  size_t dispatches = call->launches.empty();
  for (const auto &launch : call->launches)
    dispatches += launch->plan.dispatches.size();
  if (dispatches > maxDispatchesHeld / 4)
    return;
  std::list<Item> made;
  made.push_back({std::string(key), std::move(call), dispatches});

  size_t hash = hashOf(key);
  std::lock_guard lock(mutex);
  if (auto known = index.find(hash); known != index.end())
    forget(known->second); // Its scratch may have gone.
  index.emplace(hash, made.begin());
  items.splice(items.begin(), made);
  for (weight += dispatches; weight > maxDispatchesHeld;)
    forget(std::prev(items.end()));
}

} // namespace iron::rt
