// ZIP archives in memory.

#ifndef IRON_MANIFEST_ARCHIVE_H
#define IRON_MANIFEST_ARCHIVE_H

#include <miniz.h>

#include <mutex>
#include <string>
#include <unordered_map>

namespace iron::rt {

inline constexpr const char *manifestPath = "manifest.json";

class Zip {
public:
  Zip() = default;
  Zip(const Zip &) = delete;
  Zip &operator=(const Zip &) = delete;
  ~Zip() { mz_zip_end(&zip); }

protected:
  const char *lastError() { return mz_zip_get_error_string(mz_zip_get_last_error(&zip)); }

  mz_zip_archive zip{};
};

/// Paths count from the folder that holds the manifest. Any thread may read. Failures throw Error.
class ArchiveReader : Zip {
public:
  /// Checks the limits on size, count and expansion, and inflates nothing.
  explicit ArchiveReader(std::string archive);

  /// Whether it ends in ArchiveWriter's checksum of all the bytes before.
  bool isSealed() const;
  void require(const std::string &path) const { indexOf(path); }
  /// Checks the file's CRC.
  std::string read(const std::string &path);

private:
  void listFiles();
  unsigned indexOf(const std::string &path) const;

  std::string bytes, root;
  std::unordered_map<std::string, unsigned> indices;
  std::mutex mutex;
};

/// Equal files give equal bytes. Failures throw Error.
class ArchiveWriter : Zip {
public:
  ArchiveWriter();
  void add(const std::string &path, const void *data, size_t size);
  std::string finish();

private:
  void check(bool succeeded);

  std::string bytes;
};

} // namespace iron::rt

#endif // IRON_MANIFEST_ARCHIVE_H
