// Only the compiler writes bundles, so only it links miniz.

#include "Archive.h"
#include "iron/Manifest/Bundle.h"
#include "iron/Manifest/Text.h"

#include <miniz.h>

#include <algorithm>
#include <cstring>
#include <ctime>

namespace iron::rt {
namespace {

/// Equal files give equal bytes. Failures throw Error.
class ArchiveWriter {
public:
  ArchiveWriter();
  ArchiveWriter(const ArchiveWriter &) = delete;
  ArchiveWriter &operator=(const ArchiveWriter &) = delete;
  ~ArchiveWriter() { mz_zip_end(&zip); }

  void add(const std::string &path, const void *data, size_t size);
  std::string finish();

private:
  void check(bool succeeded);

  mz_zip_archive zip{};
  std::string bytes;
};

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
    fail(IRON_ERROR_INTERNAL, "cannot write the bundle (",
         mz_zip_get_error_string(mz_zip_get_last_error(&zip)), ")");
}

} // namespace

std::string writeBundle(const Bundle &bundle) {
  verifyManifest(bundle.manifest);
  for (const Entry &entry : bundle.manifest.entries)
    for (const Variant &variant : entry.variants)
      if (!variant.module.empty() && !bundle.modules.contains(variant.module))
        fail(IRON_ERROR_BAD_BUNDLE, "entry ", entry.name, " lacks its module ", variant.module);
  ArchiveWriter archive;
  std::string text = writeManifest(bundle.manifest);
  archive.add(manifestPath, text.data(), text.size());
  for (const auto &[path, words] : bundle.modules)
    archive.add(path, words.data(), words.size() * 4);
  return archive.finish();
}

} // namespace iron::rt
