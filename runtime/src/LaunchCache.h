// Prepared calls, remembered by their arguments, since programs repeat the same few.

#ifndef IRON_RUNTIME_LAUNCHCACHE_H
#define IRON_RUNTIME_LAUNCHCACHE_H

#include "Launch.h"

#include <list>
#include <unordered_map>

namespace iron::rt {

/// A number that no other object of this process has had, as its address may.
uint64_t newIdentity();

/// Holds no buffer's memory. A key names its buffers by identity, so it is never met again once
/// one of them has gone.
class LaunchCache {
public:
  /// Null if there is none.
  std::shared_ptr<const PreparedCall> find(std::string_view key);
  /// Forgets the call that was used longest ago, if it is full.
  void insert(std::string_view key, std::shared_ptr<const PreparedCall> call);

  static constexpr size_t maxDispatchesHeld = 2048;

private:
  struct Item {
    std::string key;
    std::shared_ptr<const PreparedCall> call;
    size_t weight;
  };

  std::mutex mutex;
  /// Latest first.
  std::list<Item> items;
  std::unordered_map<std::string_view, std::list<Item>::iterator> index;
  size_t weight = 0;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_LAUNCHCACHE_H
