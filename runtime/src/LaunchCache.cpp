#include "LaunchCache.h"

namespace iron::rt {

uint64_t newIdentity() {
  static std::atomic<uint64_t> count = 0;
  return ++count;
}

std::shared_ptr<const PreparedCall> LaunchCache::find(std::string_view key) {
  std::lock_guard lock(mutex);
  auto found = index.find(key);
  if (found == index.end())
    return nullptr;
  items.splice(items.begin(), items, found->second);
  return found->second->call;
}

void LaunchCache::insert(std::string_view key, std::shared_ptr<const PreparedCall> call) {
  size_t dispatches = call->launches.empty();
  for (const auto &launch : call->launches)
    dispatches += launch->plan.dispatches.size();
  if (dispatches > maxDispatchesHeld / 4)
    return;
  std::list<Item> made;
  made.push_back({std::string(key), std::move(call), dispatches});

  std::lock_guard lock(mutex);
  if (auto [known, isNew] = index.emplace(made.front().key, made.begin()); !isNew) {
    known->second->call = std::move(made.front().call); // The old one's scratch may have gone.
    return;
  }
  items.splice(items.begin(), made);
  for (weight += dispatches; weight > maxDispatchesHeld; items.pop_back()) {
    weight -= items.back().weight;
    index.erase(items.back().key);
  }
}

} // namespace iron::rt
