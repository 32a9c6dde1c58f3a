#include "Archive.h"
#include "Checksums.h"
#include "Inflate.h"
#include "iron/Manifest/Text.h"

#include <algorithm>

namespace iron::rt {
namespace {

constexpr uint64_t maxExpandedBytes = uint64_t{1} << 30;
constexpr unsigned maxFiles = 65534;

[[noreturn]] void refuseAsDamaged(const char *cause) {
  fail(IRON_ERROR_BAD_BUNDLE, "the bundle is cut short or damaged (", cause, ")");
}

/// Reads little-endian fields in turn, and never past the end.
class Fields {
public:
  explicit Fields(std::string_view bytes, uint64_t start = 0) : rest(bytes) { take(start); }

  std::string_view take(uint64_t size) {
    if (size > rest.size())
      refuseAsDamaged("a record runs past its end");
    std::string_view taken = rest.substr(0, size);
    rest.remove_prefix(size);
    return taken;
  }
  uint64_t number(size_t size) {
    uint64_t value = 0;
    take(size).copy(reinterpret_cast<char *>(&value), size);
    return value;
  }
  void expect(std::string_view signature) {
    if (take(signature.size()) != signature)
      refuseAsDamaged("a record is not where the directory says");
  }

private:
  std::string_view rest;
};

struct Directory {
  uint64_t count, offset;
};

Directory findDirectory(std::string_view bytes) {
  constexpr size_t endSize = 22, longestComment = 65535, locatorSize = 20;
  size_t tail = bytes.size() - std::min(bytes.size(), endSize + longestComment);
  size_t at = bytes.substr(tail).rfind("PK\5\6");
  if (at == std::string_view::npos)
    refuseAsDamaged("it has no directory");
  at += tail;
  Fields end(bytes, at + 10);
  uint64_t count = end.number(2);
  end.take(4); // The directory's size.
  uint64_t offset = end.number(4);
  end.take(end.number(2)); // The comment.
  if (at < locatorSize || !bytes.substr(at - locatorSize).starts_with("PK\6\7"))
    return {count, offset};

  Fields end64(bytes, Fields(bytes, at - locatorSize + 8).number(8));
  end64.expect("PK\6\6");
  end64.take(28); // Its size, versions and disks.
  count = end64.number(8);
  end64.take(8); // The directory's size.
  return {count, end64.number(8)};
}

/// ZIP64 keeps each number that has all of its 32 bits set among a record's extra fields.
void widen(std::initializer_list<uint64_t *> numbers, Fields extras) {
  constexpr uint64_t zip64Tag = 1;
  for (uint64_t *first : numbers) {
    if (*first != UINT32_MAX)
      continue;
    while (extras.number(2) != zip64Tag)
      extras.take(extras.number(2));
    Fields wide(extras.take(extras.number(2)));
    for (uint64_t *number : numbers)
      if (*number == UINT32_MAX)
        *number = wide.number(8);
    return;
  }
}

} // namespace

std::string sealOf(std::string_view bytes) { return concat("iron:", fletcher(bytes)); }

ArchiveReader::ArchiveReader(std::string archive) : bytes(std::move(archive)) {
  if (!bytes.starts_with("PK"))
    fail(IRON_ERROR_BAD_BUNDLE, "not a bundle: a .vkpack is a ZIP archive");
  listFiles();
}

void ArchiveReader::listFiles() {
  auto [count, offset] = findDirectory(bytes);
  if (count > maxFiles)
    fail(IRON_ERROR_BAD_BUNDLE, "the bundle's ", count, " files are past the limit of ", maxFiles);
  files.reserve(count);
  Fields directory(bytes, offset);
  uint64_t expanded = 0, unclaimed = bytes.size(), manifests = 0;
  while (count--) {
    File file{};
    directory.expect("PK\1\2");
    directory.take(4); // Versions.
    file.flags = directory.number(2);
    file.method = directory.number(2);
    directory.take(4); // The date.
    file.crc = directory.number(4);
    file.packedSize = directory.number(4);
    file.size = directory.number(4);
    uint64_t nameSize = directory.number(2), extrasSize = directory.number(2),
             commentSize = directory.number(2);
    directory.take(8); // The disk, and attributes.
    file.headerOffset = directory.number(4);
    std::string name(directory.take(nameSize));
    widen({&file.size, &file.packedSize, &file.headerOffset}, Fields(directory.take(extrasSize)));
    directory.take(commentSize);

    if (file.size > maxFileBytes || (expanded += file.size) > maxExpandedBytes)
      fail(IRON_ERROR_BAD_BUNDLE, "the bundle is too large at ", name, ": the limits are ",
           maxFileBytes >> 20, " MiB a file and ", maxExpandedBytes >> 20, " MiB in all");
    // Files that shared their bytes could take any time to inflate.
    if (file.packedSize > unclaimed)
      refuseAsDamaged("its files claim more bytes than it has");
    unclaimed -= file.packedSize;

    // Other tools write backslashes, or zip the folder along with its contents.
    std::ranges::replace(name, '\\', '/');
    if (size_t leaf = name.rfind('/') + 1; std::string_view(name).substr(leaf) == manifestPath) {
      root = name.substr(0, leaf);
      ++manifests;
    }
    if (!files.emplace(name, file).second)
      fail(IRON_ERROR_BAD_BUNDLE, "the bundle has two files named ", name);
  }
  if (files.contains(manifestPath))
    root.clear();
  else if (manifests != 1)
    fail(IRON_ERROR_BAD_BUNDLE, "not a bundle: the archive has ",
         manifests ? "more than one " : "no ", manifestPath);
}

bool ArchiveReader::isSealed() const {
  return bytes.size() > sealSize &&
         bytes.ends_with(sealOf(std::string_view(bytes).substr(0, bytes.size() - sealSize)));
}

const ArchiveReader::File &ArchiveReader::find(const std::string &path) const {
  auto found = files.find(root + path);
  if (found == files.end())
    fail(IRON_ERROR_BAD_BUNDLE, "the bundle has no ", path);
  return found->second;
}

std::string ArchiveReader::read(const std::string &path) const {
  constexpr uint64_t stored = 0, deflated = 8, encrypted = 1;
  const File &file = find(path);
  if (file.flags & encrypted || (file.method != stored && file.method != deflated))
    fail(IRON_ERROR_BAD_BUNDLE, "cannot unpack ", path,
         ": a bundle's files must be stored or deflated, and not encrypted");
  Fields header(bytes, file.headerOffset);
  header.expect("PK\3\4");
  header.take(22); // What the directory has too.
  uint64_t nameSize = header.number(2), extrasSize = header.number(2);
  header.take(nameSize + extrasSize);
  std::string_view packed = header.take(file.packedSize);

  auto check = [&](bool holds, const char *cause) {
    if (!holds)
      fail(IRON_ERROR_BAD_BUNDLE, "the bundle is damaged at ", path, " (", cause, ")");
  };
  std::string contents;
  if (file.method == stored) {
    check(packed.size() == file.size, "its two sizes differ");
    contents = packed;
  } else {
    contents.resize(file.size);
    check(inflate(packed, contents), "it does not inflate to its size");
  }
  check(crc32(contents) == file.crc, "its CRC is wrong");
  return contents;
}

} // namespace iron::rt
