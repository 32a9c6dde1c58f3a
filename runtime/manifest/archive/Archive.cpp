#include "Archive.h"
#include "MemoryIo.h"
#include "iron/Manifest/Text.h"

#include <unzip.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>

namespace iron::rt {

static constexpr uint64_t maxFiles = 65534, maxFileBytes = 64 << 20, maxTotalBytes = 1 << 30;
/// The most that minizip gives in one call: a name, a comment or a part of a file.
static constexpr uint16_t maxChunk = UINT16_MAX;

static void checkWhole(bool holds, const char *cause) {
  if (!holds)
    fail(IRON_ERROR_BAD_BUNDLE, "the bundle is cut short or damaged (", cause, ")");
}

uint32_t crcOf(std::string_view bytes) {
  return crc32(0, reinterpret_cast<const Bytef *>(bytes.data()), bytes.size());
}

std::string sealOf(std::string_view bytes) {
  char seal[sealSize + 1];
  std::snprintf(seal, sizeof seal, "iron:%08x", crcOf(bytes));
  return seal;
}

void checkFileCount(uint64_t fileCount) {
  if (fileCount > maxFiles)
    fail(IRON_ERROR_BAD_BUNDLE, "the bundle's ", fileCount, " files are past the limit of ",
         maxFiles);
}

void SizeLimits::add(std::string_view path, uint64_t size) {
  total += size;
  if (size > maxFileBytes || total > maxTotalBytes)
    fail(IRON_ERROR_BAD_BUNDLE, "the bundle is too large at ", path, ": the limits are ",
         maxFileBytes >> 20, " MiB a file and ", maxTotalBytes >> 20, " MiB in all");
}

ArchiveReader::ArchiveReader(std::string archive)
    : bytes(std::move(archive), std::ios::in), zip(nullptr, unzClose) {
  if (!bytes.view().starts_with("PK"))
    fail(IRON_ERROR_BAD_BUNDLE, "not a bundle: a .vkpack is a ZIP archive");
  zlib_filefunc64_def io = memoryIo<std::ios::in>(bytes);
  zip.reset(unzOpen2_64("", &io));
  // Some tools write exactly 65,535 files without ZIP64, and minizip takes that for damage.
  constexpr char fullDirectoryEnd[] = "PK\5\6\0\0\0\0\xff\xff\xff\xff";
  if (!zip &&
      bytes.view().rfind({fullDirectoryEnd, sizeof fullDirectoryEnd - 1}) != std::string_view::npos)
    checkFileCount(UINT16_MAX);
  checkWhole(zip != nullptr, "it has no directory");
  listFiles();
}

void ArchiveReader::listFiles() {
  unz_global_info64 archive;
  unzGetGlobalInfo64(zip.get(), &archive);
  checkFileCount(archive.number_entry);
  SizeLimits limits;
  std::string text(maxChunk + 1, '\0');
  checkWhole(unzGetGlobalComment(zip.get(), text.data(), maxChunk) >= 0, "its end is missing");
  uint64_t unclaimed = bytes.view().size(), manifests = 0;
  for (uint64_t i = 0; i < archive.number_entry; ++i) {
    unz_file_info64 file;
    checkWhole((i ? unzGoToNextFile : unzGoToFirstFile)(zip.get()) == UNZ_OK &&
                   unzGetCurrentFileInfo64(zip.get(), &file, text.data(), maxChunk, nullptr, 0,
                                           nullptr, 0) == UNZ_OK,
               "its directory cannot be read");
    std::string name = text.substr(0, file.size_filename);
    limits.add(name, file.uncompressed_size);
    // Files that shared their bytes could take any time to inflate.
    checkWhole(file.compressed_size <= unclaimed, "its files claim more bytes than it has");
    unclaimed -= file.compressed_size;

    // Other tools write backslashes, or zip the folder along with its contents.
    std::ranges::replace(name, '\\', '/');
    if (size_t leaf = name.rfind('/') + 1; std::string_view(name).substr(leaf) == manifestPath) {
      root = name.substr(0, leaf);
      ++manifests;
    }
    if (!files.emplace(name, unzGetOffset64(zip.get())).second)
      fail(IRON_ERROR_BAD_BUNDLE, "the bundle has two files named ", name);
  }
  if (files.contains(manifestPath))
    root.clear();
  else if (manifests != 1)
    fail(IRON_ERROR_BAD_BUNDLE, "not a bundle: the archive has ",
         manifests ? "more than one " : "no ", manifestPath);
}

/// Format 1 ended in the sum of its 32-bit words and the sum of their running sums. Without this
/// test, a large bundle of packs would take seconds to open.
static bool hasFirstFormatsSeal(std::string_view archive) {
  char seal[sizeof "iron:" + 32];
  std::string_view body = archive.substr(0, archive.size() - (sizeof seal - 1));
  uint64_t sum = 0, sumOfSums = 0;
  for (size_t at = 0; at < body.size(); at += sizeof(uint32_t)) {
    uint32_t word = 0;
    body.copy(reinterpret_cast<char *>(&word), sizeof word, at);
    sum += word;
    sumOfSums += sum;
  }
  std::snprintf(seal, sizeof seal, "iron:%016" PRIx64 "%016" PRIx64, sum, sumOfSums);
  return archive.ends_with(seal);
}

bool ArchiveReader::isSealed() const {
  std::string_view all = bytes.view();
  return all.ends_with(sealOf(all.substr(0, all.size() - sealSize))) || hasFirstFormatsSeal(all);
}

uint64_t ArchiveReader::find(const std::string &path) const {
  auto found = files.find(root + path);
  if (found == files.end())
    fail(IRON_ERROR_BAD_BUNDLE, "the bundle has no ", path);
  return found->second;
}

std::string ArchiveReader::read(const std::string &path) {
  auto check = [&](bool holds, const char *cause) {
    if (!holds)
      fail(IRON_ERROR_BAD_BUNDLE, "the bundle is damaged at ", path, " (", cause, ")");
  };
  std::scoped_lock lock(mutex);
  unz_file_info64 file{};
  unzSetOffset64(zip.get(), find(path));
  unzGetCurrentFileInfo64(zip.get(), &file, nullptr, 0, nullptr, 0, nullptr, 0);
  constexpr unsigned encrypted = 1, stored = 0;
  if (file.flag & encrypted ||
      (file.compression_method != stored && file.compression_method != Z_DEFLATED))
    fail(IRON_ERROR_BAD_BUNDLE, "cannot unpack ", path,
         ": a bundle's files must be stored or deflated, and not encrypted");
  check(unzOpenCurrentFile(zip.get()) == UNZ_OK, "its header differs from the directory");
  std::string contents(file.uncompressed_size, '\0');
  for (size_t at = 0; at < contents.size(); at += maxChunk) {
    int size = static_cast<int>(std::min<size_t>(contents.size() - at, maxChunk));
    check(unzReadCurrentFile(zip.get(), &contents[at], size) == size,
          "it does not inflate to its size");
  }
  check(unzCloseCurrentFile(zip.get()) == UNZ_OK, "its CRC is wrong");
  return contents;
}

} // namespace iron::rt
