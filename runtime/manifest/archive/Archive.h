// Reads ZIP archives in memory.

#ifndef IRON_MANIFEST_ARCHIVE_H
#define IRON_MANIFEST_ARCHIVE_H

#include <cstdint>
#include <string>
#include <unordered_map>

namespace iron::rt {

inline constexpr const char *manifestPath = "manifest.json";
inline constexpr uint64_t maxFileBytes = uint64_t{64} << 20;

/// The seal is the archive's comment: "iron:", and the checksum of all bytes before it.
inline constexpr size_t sealSize = 37;
std::string sealOf(std::string_view bytes);

/// Paths count from the folder that holds the manifest. Any thread may read. Failures throw Error.
class ArchiveReader {
public:
  /// Checks the limits on size, count and expansion, and inflates nothing.
  explicit ArchiveReader(std::string archive);

  bool isSealed() const;
  void require(const std::string &path) const { find(path); }
  /// Checks the file's CRC.
  std::string read(const std::string &path) const;

private:
  /// As the archive's directory has it.
  struct File {
    uint64_t flags, method, crc, size, packedSize, headerOffset;
  };

  void listFiles();
  const File &find(const std::string &path) const;

  std::string bytes, root;
  std::unordered_map<std::string, File> files;
};

} // namespace iron::rt

#endif // IRON_MANIFEST_ARCHIVE_H
