#include "iron/Manifest/Files.h"
#include "iron/Manifest/Text.h"

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>

#ifdef __linux__
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>
#endif

namespace fs = std::filesystem;

namespace iron::rt {

static std::error_code lastError() { return {errno ? errno : EIO, std::generic_category()}; }

std::string readEnvironment(const char *name) {
#ifdef _WIN32 // Its narrow functions use the local code page.
  const wchar_t *value = _wgetenv(toPath(name).c_str());
  std::u8string utf8 = fs::path(value ? value : L"").u8string();
  return {utf8.begin(), utf8.end()};
#else
  const char *value = std::getenv(name);
  return value ? value : "";
#endif
}

std::string readFile(const std::string &path, uint64_t maxBytes) {
  errno = 0;
  std::ifstream file(toPath(path), std::ios::binary);
  std::string bytes;
  auto checkSize = [&](uint64_t size) {
    if (size > maxBytes)
      fail(IRON_ERROR_IO, "cannot read ", path, ": it is past the limit of ", maxBytes, " bytes");
  };
  constexpr size_t chunk = 1 << 16;
  std::error_code noSize;
  if (uint64_t size = file ? fs::file_size(toPath(path), noSize) : 0; !noSize) {
    checkSize(size);
    bytes.reserve(size + chunk);
  }
  // In chunks, since pipes have no size.
  while (file) {
    size_t size = bytes.size();
    bytes.resize(size + chunk);
    file.read(bytes.data() + size, chunk);
    bytes.resize(size + file.gcount());
    checkSize(bytes.size());
  }
  if (file.bad() || !file.eof())
    fail(IRON_ERROR_IO, "cannot read ", path, ": ", lastError().message());
  return bytes;
}

static std::error_code appendTo(const fs::path &path, std::string_view bytes) {
  errno = 0;
  std::ofstream file(path, std::ios::binary | std::ios::app);
  file.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  file.close();
  return file ? std::error_code() : lastError();
}

/// Whether a link stands for an open file, and not for a name.
static bool isDescriptor(const fs::path &link) {
  std::error_code ignored;
  return fs::canonical(link.parent_path(), ignored).generic_u8string().starts_with(u8"/proc/");
}

/// Where a chain of links ends, which need not exist. It stops at a descriptor.
static fs::path followLinks(fs::path path) {
  constexpr int maxLinks = 40;
  std::error_code ignored;
  for (int i = 0; i < maxLinks && fs::is_symlink(path, ignored) && !isDescriptor(path); ++i)
    path = path.parent_path() / fs::read_symlink(path, ignored);
  return path;
}

bool isStream(const std::string &path) {
  std::error_code ignored;
  fs::path target = followLinks(toPath(path));
  return fs::is_fifo(target, ignored) || fs::is_character_file(target, ignored) ||
         fs::is_symlink(target, ignored);
}

static fs::path temporaryBeside(const fs::path &path) {
  std::random_device random;
  return path.parent_path() / concat(".iron-", random(), "-", random());
}

static void checkWrite(const std::string &path, std::error_code error) {
  if (error)
    fail(IRON_ERROR_IO, "cannot write ", path, ": ", error.message());
}

/// Writes a new file with the owner and permissions of `old`, and that is private until then.
static std::error_code writeLike(const fs::path &old, const fs::path &path,
                                 std::string_view bytes) {
  std::error_code error;
  fs::perms permissions = fs::status(old, error).permissions();
#ifdef __linux__
  int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0)
    return lastError();
  close(file);
  if ((error = appendTo(path, bytes)))
    return error;
  // Only root can give a file away, and only a member can give it to a group.
  struct stat owner = {};
  bool keepsGroup =
      stat(old.c_str(), &owner) == 0 && (chown(path.c_str(), owner.st_uid, owner.st_gid) == 0 ||
                                         chown(path.c_str(), -1, owner.st_gid) == 0);
  const char *aclName = "system.posix_acl_access";
  std::string acl(1 << 16, 0);
  ssize_t size = getxattr(old.c_str(), aclName, acl.data(), acl.size());
  if (size <= 0)
    removexattr(path.c_str(), aclName);
  if (!keepsGroup || (size > 0 && setxattr(path.c_str(), aclName, acl.data(), size, 0) != 0))
    permissions &= ~fs::perms::group_all;
#else
  if ((error = appendTo(path, bytes)))
    return error;
#endif
  fs::permissions(path, permissions, error); // Some file systems have none.
  return {};
}

void writeFileAtomically(const std::string &path, std::string_view bytes) {
  if (isStream(path))
    return checkWrite(path, appendTo(toPath(path), bytes));
  std::error_code ignored;
  fs::path target = followLinks(toPath(path)), temporary = temporaryBeside(target);
  std::error_code error = fs::exists(target, ignored) ? writeLike(target, temporary, bytes)
                                                      : appendTo(temporary, bytes);
  if (!error)
    fs::rename(temporary, target, error);
  if (error)
    fs::remove(temporary, ignored);
  checkWrite(path, error);
}

void checkWritable(const std::string &path) {
  std::error_code error;
  fs::file_status existing = fs::status(toPath(path), error);
  if (!fs::status_known(existing))
    checkWrite(path, error);
  if (path.empty())
    fail(IRON_ERROR_IO, "cannot write a file with no name");
  if (fs::is_directory(existing))
    checkWrite(path, std::make_error_code(std::errc::is_a_directory));
  if (isStream(path))
    return;
  if (fs::is_other(existing))
    fail(IRON_ERROR_IO, "cannot write ", path, ": it is not a plain file");
  fs::path temporary = temporaryBeside(followLinks(toPath(path)));
  checkWrite(path, appendTo(temporary, ""));
  fs::remove(temporary, error);
}

bool isSameFile(const std::string &first, const std::string &second) {
  std::error_code ignored;
  auto resolve = [&](const std::string &path) {
    return fs::weakly_canonical(fs::absolute(followLinks(toPath(path)), ignored), ignored);
  };
  fs::path resolved = resolve(first);
  return fs::equivalent(toPath(first), toPath(second), ignored) ||
         (!resolved.empty() && resolved == resolve(second));
}

} // namespace iron::rt
