// Whole-file reads and writes. Paths are UTF-8, and failures throw Error.

#ifndef IRON_MANIFEST_FILES_H
#define IRON_MANIFEST_FILES_H

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace iron::rt {

inline std::filesystem::path toPath(const std::string &utf8) {
  return std::u8string(utf8.begin(), utf8.end());
}

/// A variable's value, as UTF-8 like the paths that it may hold. "" if it is not set.
std::string readEnvironment(const char *name);

std::string readFile(const std::string &path, uint64_t maxBytes = uint64_t{1} << 30);
/// Whether it is a pipe, a device or an open file such as /dev/stdout, which cannot be replaced.
bool isStream(const std::string &path);
/// Readers see the old file or the whole new one, which is open to no one that the old was not.
/// A link stays a link, and a stream is appended to.
void writeFileAtomically(const std::string &path, std::string_view bytes);
/// Throws what writeFileAtomically would, as far as that can be known ahead.
void checkWritable(const std::string &path);
/// Whether both paths lead to one file, which need not exist yet.
bool isSameFile(const std::string &first, const std::string &second);

} // namespace iron::rt

#endif // IRON_MANIFEST_FILES_H
