// A file holds its owner and key in full, then the data's fingerprint, then the data. Drivers have
// crashed on pipeline caches that were cut or not their own, so they see only what passes all
// three.

#include "iron/Manifest/DiskCache.h"
#include "iron/Manifest/Files.h"
#include "iron/Manifest/Text.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <vector>

namespace fs = std::filesystem;

namespace iron::rt {

static constexpr size_t fingerprintDigits = 16;
static constexpr std::string_view hexDigits = "0123456789abcdef";

std::string defaultCacheFolder() {
  if (std::getenv("IRON_CACHE_DIR"))
    return readEnvironment("IRON_CACHE_DIR");
  std::string base = readEnvironment("XDG_CACHE_HOME");
  for (const char *variable : {"HOME", "USERPROFILE"})
    if (std::string home = readEnvironment(variable); base.empty() && !home.empty())
      base = home + "/.cache";
  return toPath(base).is_absolute() ? base + "/iron" : "";
}

std::string fingerprint(std::string_view bytes) {
  char text[fingerprintDigits + 1];
  std::snprintf(text, sizeof text, "%016" PRIx64, uint64_t{std::hash<std::string_view>()(bytes)});
  return text;
}

DiskCache::DiskCache(const std::string &root, std::string_view name, std::string owner,
                     size_t maxFiles)
    : folder(root.empty() ? "" : concat(root, "/", name)), owner(std::move(owner)),
      maxFiles(maxFiles) {}

std::string DiskCache::headerFor(std::string_view key) const {
  return concat("iron cache 1\n", owner, "\n", key, "\n");
}

std::string DiskCache::pathFor(const std::string &header) const {
  return concat(folder, "/", fingerprint(header));
}

std::optional<std::string> DiskCache::load(std::string_view key) const {
  std::string header = headerFor(key), path = pathFor(header), stored;
  try {
    if (!isOn() || !fs::is_regular_file(toPath(path)))
      return std::nullopt;
    stored = readFile(path, maxBytes);
  } catch (const std::runtime_error &) {
    return std::nullopt;
  }
  if (!stored.starts_with(header) || stored.size() < header.size() + fingerprintDigits)
    return std::nullopt;
  std::string data = stored.substr(header.size() + fingerprintDigits);
  if (stored.compare(header.size(), fingerprintDigits, fingerprint(data)) != 0)
    return std::nullopt;
  // The files that were used longest ago go first.
  std::error_code ignored;
  fs::last_write_time(toPath(path), fs::file_time_type::clock::now(), ignored);
  return data;
}

void DiskCache::store(std::string_view key, std::string_view data) const {
  if (!isOn())
    return;
  std::string header = headerFor(key), path = pathFor(header);
  try {
    std::error_code ignored;
    if (fs::create_directories(toPath(folder)))
      fs::permissions(toPath(folder), fs::perms::owner_all, ignored);
    // A write would go through a link, and block on a pipe.
    if (!fs::is_regular_file(fs::symlink_status(toPath(path), ignored)))
      fs::remove(toPath(path));
    writeFileAtomically(path, concat(header, fingerprint(data), data));
    // Listing a full folder costs more than many a compile. The key picks the stores that do it, so
    // that short-lived processes do their share and no more.
    if (constexpr unsigned storesPerTrim = 64;
        std::hash<std::string>()(header) % storesPerTrim == 0)
      trim();
  } catch (const std::runtime_error &) {
    return;
  }
}

void DiskCache::trim() const {
  struct File {
    fs::file_time_type used;
    uint64_t size;
    fs::path path;
  };
  std::vector<File> files;
  std::error_code gone; // Another process may be trimming too.
  for (const fs::directory_entry &entry : fs::directory_iterator(toPath(folder))) {
    std::u8string name = entry.path().filename().u8string();
    auto isDigit = [](char8_t c) { return std::ranges::count(hexDigits, static_cast<char>(c)); };
    if (name.size() != fingerprintDigits || !std::ranges::all_of(name, isDigit))
      continue;
    if (uint64_t size = entry.file_size(gone); !gone)
      files.push_back({entry.last_write_time(gone), size, entry.path()});
  }
  std::ranges::sort(files, std::greater(), &File::used);
  uint64_t total = 0;
  for (size_t i = 0; i < files.size(); ++i) {
    total += files[i].size;
    if (total > maxBytes || i >= maxFiles)
      fs::remove(files[i].path, gone);
  }
}

} // namespace iron::rt
