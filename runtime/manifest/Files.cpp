#include "iron/Manifest/Files.h"
#include "iron/Manifest/Text.h"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <random>

namespace fs = std::filesystem;

namespace iron::rt {

static fs::path toPath(const std::string &utf8) { return std::u8string(utf8.begin(), utf8.end()); }

static std::error_code lastError() { return {errno ? errno : EIO, std::generic_category()}; }

std::string readFile(const std::string &path, uint64_t maxBytes) {
  errno = 0;
  std::ifstream file(toPath(path), std::ios::binary);
  std::string bytes;
  // In chunks, since pipes have no size.
  for (constexpr size_t chunk = 1 << 16; file;) {
    size_t size = bytes.size();
    bytes.resize(size + chunk);
    file.read(bytes.data() + size, chunk);
    bytes.resize(size + file.gcount());
    if (bytes.size() > maxBytes)
      fail(IRON_ERROR_IO, "cannot read ", path, ": it is past the limit of ", maxBytes, " bytes");
  }
  if (file.bad() || !file.eof())
    fail(IRON_ERROR_IO, "cannot read ", path, ": ", lastError().message());
  return bytes;
}

static std::error_code writeFile(const fs::path &path, std::string_view bytes) {
  errno = 0;
  std::ofstream file(path, std::ios::binary);
  file.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  file.close();
  return file ? std::error_code() : lastError();
}

void writeFileAtomically(const std::string &path, std::string_view bytes) {
  std::error_code error, ignored;
  fs::path target = toPath(path);
  fs::file_status existing = fs::status(target, ignored);
  if (fs::is_other(existing)) {
    // A pipe or device, such as /dev/null, must not be replaced.
    error = writeFile(target, bytes);
  } else {
    if (fs::path linked = fs::canonical(target, ignored); !linked.empty())
      target = linked;
    std::random_device random;
    fs::path temporary = target.parent_path() / concat(".iron-", random(), "-", random());
    error = writeFile(temporary, bytes);
    if (!error && fs::is_regular_file(existing))
      fs::permissions(temporary, existing.permissions(), ignored);
    if (!error)
      fs::rename(temporary, target, error);
    if (error)
      fs::remove(temporary, ignored);
  }
  if (error)
    fail(IRON_ERROR_IO, "cannot write ", path, ": ", error.message());
}

} // namespace iron::rt
