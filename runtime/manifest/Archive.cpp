#include "Archive.h"
#include "Checksums.h"
#include "iron/Manifest/Text.h"

#include <algorithm>
#include <cstring>
#include <ctime>

namespace iron::rt {

static constexpr uint64_t maxFileBytes = uint64_t{64} << 20, maxExpandedBytes = uint64_t{1} << 30;
static constexpr unsigned maxFiles = 65534;
/// The seal is the archive's comment: this, and the checksum.
static constexpr std::string_view sealPrefix = "iron:";
static constexpr size_t sealSize = sealPrefix.size() + 32;

static std::string sealOf(std::string_view bytes) { return concat(sealPrefix, fletcher(bytes)); }

ArchiveReader::ArchiveReader(std::string archive) : bytes(std::move(archive)) {
  if (!bytes.starts_with("PK"))
    fail(IRON_ERROR_BAD_BUNDLE, "not a bundle: a .vkpack is a ZIP archive");
  if (!mz_zip_reader_init_mem(&zip, bytes.data(), bytes.size(),
                              MZ_ZIP_FLAG_DO_NOT_SORT_CENTRAL_DIRECTORY))
    fail(IRON_ERROR_BAD_BUNDLE, "the bundle is cut short or damaged (", lastError(), ")");
  listFiles();
}

void ArchiveReader::listFiles() {
  unsigned count = mz_zip_reader_get_num_files(&zip), manifests = 0;
  if (count > maxFiles)
    fail(IRON_ERROR_BAD_BUNDLE, "the bundle's ", count, " files are past the limit of ", maxFiles);
  indices.reserve(count);
  // Sizes are read from the directory, since miniz's own report of a file calls mktime.
  std::string_view directory = std::string_view(bytes).substr(zip.m_central_directory_file_ofs);
  auto field = [&](size_t offset, size_t size) {
    uint32_t value = 0;
    directory.substr(offset).copy(reinterpret_cast<char *>(&value), size);
    return value;
  };
  uint64_t expanded = 0;
  for (unsigned index = 0; index < count; ++index) {
    // miniz has checked that each record lies within the archive.
    constexpr size_t sizeField = 24, nameLength = 28, extraLength = 30, commentLength = 32,
                     nameField = 46;
    std::string name(directory.substr(nameField, field(nameLength, 2)));
    uint64_t size = field(sizeField, 4);
    directory.remove_prefix(nameField + name.size() + field(extraLength, 2) +
                            field(commentLength, 2));
    if (mz_zip_archive_file_stat file;
        size == UINT32_MAX && mz_zip_reader_file_stat(&zip, index, &file))
      size = file.m_uncomp_size; // ZIP64 keeps it elsewhere.
    if (size > maxFileBytes || (expanded += size) > maxExpandedBytes)
      fail(IRON_ERROR_BAD_BUNDLE, "the bundle is too large at ", name, ": the limits are ",
           maxFileBytes >> 20, " MiB a file and ", maxExpandedBytes >> 20, " MiB in all");

    // Other tools write backslashes, or zip the folder along with its contents.
    std::ranges::replace(name, '\\', '/');
    if (size_t leaf = name.rfind('/') + 1; std::string_view(name).substr(leaf) == manifestPath) {
      root = name.substr(0, leaf);
      ++manifests;
    }
    if (!indices.emplace(name, index).second)
      fail(IRON_ERROR_BAD_BUNDLE, "the bundle has two files named ", name);
  }
  if (indices.contains(manifestPath))
    root.clear();
  else if (manifests != 1)
    fail(IRON_ERROR_BAD_BUNDLE, "not a bundle: the archive has ",
         manifests ? "more than one " : "no ", manifestPath);
}

bool ArchiveReader::isSealed() const {
  return bytes.size() > sealSize &&
         bytes.ends_with(sealOf(std::string_view(bytes).substr(0, bytes.size() - sealSize)));
}

unsigned ArchiveReader::indexOf(const std::string &path) const {
  auto found = indices.find(root + path);
  if (found == indices.end())
    fail(IRON_ERROR_BAD_BUNDLE, "the bundle has no ", path);
  return found->second;
}

std::string ArchiveReader::read(const std::string &path) {
  unsigned index = indexOf(path);
  std::scoped_lock lock(mutex);
  auto check = [&](bool succeeded) {
    if (!succeeded)
      fail(IRON_ERROR_BAD_BUNDLE, "the bundle is damaged at ", path, " (", lastError(), ")");
  };
  mz_zip_archive_file_stat file;
  check(mz_zip_reader_file_stat(&zip, index, &file) && file.m_uncomp_size <= maxFileBytes);
  if (!file.m_is_supported)
    fail(IRON_ERROR_BAD_BUNDLE, "cannot unpack ", path,
         ": a bundle's files must be stored or deflated, and not encrypted");
  std::string contents(file.m_uncomp_size, '\0');
  check(mz_zip_reader_extract_to_mem(&zip, index, contents.data(), contents.size(), 0));
  return contents;
}

ArchiveWriter::ArchiveWriter() {
  zip.m_pIO_opaque = &bytes;
  zip.m_pWrite = [](void *opaque, mz_uint64 offset, const void *data, size_t size) {
    auto &out = *static_cast<std::string *>(opaque);
    out.resize(std::max<size_t>(out.size(), offset + size));
    if (size)
      std::memcpy(out.data() + offset, data, size);
    return size;
  };
  check(mz_zip_writer_init(&zip, 0));
}

void ArchiveWriter::add(const std::string &path, const void *data, size_t size) {
  if (size > maxFileBytes)
    fail(IRON_ERROR_UNSUPPORTED, path, " is past the limit of ", maxFileBytes >> 20, " MiB");
  // ZIP stores local time, so a fixed local date gives the same bytes in every time zone.
  std::tm date{};
  date.tm_year = 100;
  date.tm_mday = 15;
  date.tm_hour = 12;
  date.tm_isdst = -1;
  MZ_TIME_T time = std::mktime(&date);
  check(mz_zip_writer_add_mem_ex_v2(&zip, path.c_str(), data, size, nullptr, 0, MZ_DEFAULT_LEVEL, 0,
                                    0, &time, nullptr, 0, nullptr, 0));
}

std::string ArchiveWriter::finish() {
  check(mz_zip_writer_finalize_archive(&zip));
  bytes[bytes.size() - 2] = sealSize; // The last field is the comment's length.
  bytes += sealOf(bytes);
  return std::move(bytes);
}

void ArchiveWriter::check(bool succeeded) {
  if (!succeeded)
    fail(IRON_ERROR_INTERNAL, "cannot write the bundle (", lastError(), ")");
}

} // namespace iron::rt
