#include "iron/Manifest/Bundle.h"
#include "iron/Manifest/Text.h"

#include <miniz.h>

#include <bit>
#include <cstring>
#include <ctime>

namespace iron::rt {
namespace {

static_assert(std::endian::native == std::endian::little, "modules are stored little-endian");

constexpr const char *manifestPath = "manifest.json";
constexpr uint64_t maxFileBytes = uint64_t{64} << 20, maxExpandedBytes = uint64_t{1} << 30;

struct Archive {
  Archive() = default;
  Archive(const Archive &) = delete;
  Archive &operator=(const Archive &) = delete;
  ~Archive() { mz_zip_end(&zip); }
  const char *lastError() { return mz_zip_get_error_string(mz_zip_get_last_error(&zip)); }

  mz_zip_archive zip{};
};

class ArchiveReader : Archive {
public:
  explicit ArchiveReader(std::string_view bytes) {
    if (!bytes.starts_with("PK"))
      fail(IRON_ERROR_BAD_BUNDLE, "not a bundle: a .vkpack is a ZIP archive");
    if (!mz_zip_reader_init_mem(&zip, bytes.data(), bytes.size(), 0))
      fail(IRON_ERROR_BAD_BUNDLE, "the bundle is cut short or damaged (", lastError(), ")");
  }

  std::string read(const std::string &path) {
    int index = mz_zip_reader_locate_file(&zip, path.c_str(), nullptr, 0);
    if (index < 0)
      fail(IRON_ERROR_BAD_BUNDLE, "the bundle has no ", path);
    mz_zip_archive_file_stat file;
    check(mz_zip_reader_file_stat(&zip, index, &file), path);
    if (file.m_uncomp_size > maxFileBytes || (expanded += file.m_uncomp_size) > maxExpandedBytes)
      fail(IRON_ERROR_BAD_BUNDLE, "the bundle is too large at ", path, ": the limits are ",
           maxFileBytes >> 20, " MiB a file and ", maxExpandedBytes >> 20, " MiB in all");
    std::string bytes(file.m_uncomp_size, '\0');
    check(mz_zip_reader_extract_to_mem(&zip, index, bytes.data(), bytes.size(), 0), path);
    return bytes;
  }

private:
  void check(bool succeeded, const std::string &path) {
    if (!succeeded)
      fail(IRON_ERROR_BAD_BUNDLE, "the bundle is damaged at ", path, " (", lastError(), ")");
  }

  uint64_t expanded = 0;
};

class ArchiveWriter : Archive {
public:
  ArchiveWriter() {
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

  void add(const std::string &path, const void *data, size_t size) {
    if (size > maxFileBytes)
      fail(IRON_ERROR_UNSUPPORTED, path, " is past the limit of ", maxFileBytes >> 20, " MiB");
    // ZIP stores local time, so a fixed local date gives the same bytes in every time zone.
    std::tm date{};
    date.tm_year = 100;
    date.tm_mday = 15;
    date.tm_hour = 12;
    date.tm_isdst = -1;
    MZ_TIME_T time = std::mktime(&date);
    check(mz_zip_writer_add_mem_ex_v2(&zip, path.c_str(), data, size, nullptr, 0, MZ_DEFAULT_LEVEL,
                                      0, 0, &time, nullptr, 0, nullptr, 0));
  }

  std::string finish() {
    check(mz_zip_writer_finalize_archive(&zip));
    return std::move(bytes);
  }

private:
  void check(bool succeeded) {
    if (!succeeded)
      fail(IRON_ERROR_INTERNAL, "cannot write the bundle (", lastError(), ")");
  }

  std::string bytes;
};

/// Whether the words are a SPIR-V header and whole instructions.
bool isFramed(const std::vector<uint32_t> &words) {
  constexpr uint32_t magic = 0x07230203;
  size_t at = 5;
  if (words.size() <= at || words[0] != magic)
    return false;
  while (at < words.size() && words[at] >> 16)
    at += words[at] >> 16;
  return at == words.size();
}

} // namespace

Bundle readBundle(std::string_view bytes, std::string *manifestText) {
  ArchiveReader archive(bytes);
  std::string text = archive.read(manifestPath);
  Bundle bundle{readManifest(text), {}};
  for (const Entry &entry : bundle.manifest.entries) {
    for (const Variant &variant : entry.variants) {
      if (variant.module.empty() || bundle.modules.contains(variant.module))
        continue;
      std::string module = archive.read(variant.module);
      std::vector<uint32_t> &words = bundle.modules[variant.module];
      words.resize(module.size() / 4);
      module.copy(reinterpret_cast<char *>(words.data()), words.size() * 4);
      if (module.size() % 4 != 0 || !isFramed(words))
        fail(IRON_ERROR_BAD_BUNDLE, "the bundle is damaged: ", variant.module, " is not SPIR-V");
    }
  }
  if (manifestText)
    *manifestText = std::move(text);
  return bundle;
}

std::string writeBundle(const Bundle &bundle) {
  verifyManifest(bundle.manifest);
  for (const Entry &entry : bundle.manifest.entries)
    for (const Variant &variant : entry.variants)
      if (!bundle.modules.contains(variant.module))
        fail(IRON_ERROR_BAD_BUNDLE, "entry ", entry.name, " lacks its module ", variant.module);
  ArchiveWriter archive;
  std::string text = writeManifest(bundle.manifest);
  archive.add(manifestPath, text.data(), text.size());
  for (const auto &[path, words] : bundle.modules)
    archive.add(path, words.data(), words.size() * 4);
  return archive.finish();
}

} // namespace iron::rt
