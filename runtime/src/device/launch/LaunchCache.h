// Prepared calls, remembered by their arguments, since programs repeat the same few.

#ifndef IRON_RUNTIME_DEVICE_LAUNCH_LAUNCHCACHE_H
#define IRON_RUNTIME_DEVICE_LAUNCH_LAUNCHCACHE_H

#include "device/launch/Launch.h"

#include <bitset>
#include <list>
#include <unordered_map>

namespace iron::rt {

/// A number that no other object of this process has had, as its address may.
uint64_t newIdentity();

/// Holds no buffer's memory. A key names its buffers by identity, so it is never met again once
/// one of them has gone.
class LaunchCache {
public:
  struct Found {
    /// Null if there is none.
    std::shared_ptr<const LaunchList> call;
    /// Whether the key has probably come before. One that has not is not worth inserting.
    bool isFamiliar;
  };

  Found find(std::string_view key);
  /// Forgets the call that was used longest ago, if it is full.
  void insert(std::string_view key, std::shared_ptr<const LaunchList> call);

  static constexpr size_t maxDispatchesHeld = 2048;

private:
  struct Item {
    std::string key;
    std::shared_ptr<const LaunchList> call;
    size_t weight;
  };

  /// Notes a key's hash in `met`, and says whether it was there.
  bool meet(size_t hash);
  void forget(std::list<Item>::iterator item);

  std::mutex mutex;
  /// A Bloom filter of the latest keys, so that calls which never come again push out no others.
  std::bitset<1 << 16> met;
  size_t metCount = 0;
  /// Latest first.
  std::list<Item> items;
  /// By the hash of the key. Of two keys with one hash, only the later is held.
  std::unordered_map<size_t, std::list<Item>::iterator> index;
  size_t weight = 0;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_DEVICE_LAUNCH_LAUNCHCACHE_H
