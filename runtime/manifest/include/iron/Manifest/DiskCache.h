// A folder of files that processes share. It only saves time, so no failure of it is an error.

#ifndef IRON_MANIFEST_DISKCACHE_H
#define IRON_MANIFEST_DISKCACHE_H

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace iron::rt {

/// IRON_CACHE_DIR, or the user's cache folder if that is not set. "" if there is to be no cache.
std::string defaultCacheFolder();

/// 16 hex digits that tell apart what differs by accident.
std::string fingerprint(std::string_view bytes);

/// Any thread may use it.
class DiskCache {
public:
  /// Keeps its files in `root`/`name`, or none if `root` is "". What was stored for another `owner`
  /// is never loaded.
  DiskCache(const std::string &root, std::string_view name, std::string owner,
            size_t maxFiles = 4096);

  bool isOn() const { return !folder.empty(); }
  /// What was stored under `key`, unless it is gone or damaged.
  std::optional<std::string> load(std::string_view key) const;
  void store(std::string_view key, std::string_view data) const;

  static constexpr uint64_t maxBytes = 256 << 20;

private:
  std::string headerFor(std::string_view key) const;
  std::string pathFor(const std::string &header) const;
  void trim() const;

  std::string folder, owner;
  size_t maxFiles;
};

} // namespace iron::rt

#endif // IRON_MANIFEST_DISKCACHE_H
