// ZIP archives in memory, through minizip. Failures throw Error.

#ifndef IRON_MANIFEST_ARCHIVE_H
#define IRON_MANIFEST_ARCHIVE_H

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <sstream>
#include <string>
#include <unordered_map>

namespace iron::rt {

inline constexpr const char *manifestPath = "manifest.json";

uint32_t crcOf(std::string_view bytes);
inline std::string_view bytesOf(std::span<const uint32_t> words) {
  return {reinterpret_cast<const char *>(words.data()), words.size_bytes()};
}

/// The seal is the archive's comment: "iron:", and the CRC-32 of all bytes before it.
inline constexpr size_t sealSize = 13;
std::string sealOf(std::string_view bytes);

void checkFileCount(uint64_t fileCount);

/// Refuses an archive whose files are too large once inflated.
class SizeLimits {
public:
  void add(std::string_view path, uint64_t size);

private:
  uint64_t total = 0;
};

/// Paths count from the folder that holds the manifest. Any thread may read.
class ArchiveReader {
public:
  /// Checks the limits, and inflates nothing.
  explicit ArchiveReader(std::string archive);

  bool isSealed() const;
  void require(const std::string &path) const { find(path); }
  /// Checks the file's CRC.
  std::string read(const std::string &path);

private:
  void listFiles();
  uint64_t find(const std::string &path) const;

  std::stringbuf bytes;
  /// It has one current file, so threads take turns.
  std::unique_ptr<void, int (*)(void *)> zip;
  std::mutex mutex;
  std::string root;
  /// Where each file's record is in the directory.
  std::unordered_map<std::string, uint64_t> files;
};

} // namespace iron::rt

#endif // IRON_MANIFEST_ARCHIVE_H
