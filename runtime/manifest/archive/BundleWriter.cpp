// Only the compiler writes bundles, so only it links libdeflate, which is several times as fast as
// zlib, and gives the same bytes whichever zlib a system has.

#include "Archive.h"
#include "MemoryIo.h"
#include "Packs.h"
#include "iron/Manifest/Bundle.h"
#include "iron/Manifest/ModuleCoding.h"

#include <libdeflate.h>
#include <zip.h>

#include <algorithm>
#include <bitset>
#include <cstring>

namespace iron::rt {
namespace {

/// Paths and contents.
using Files = std::vector<std::pair<std::string, std::string>>;

/// Level 0 stores.
std::string zipFiles(const Files &files, int level) {
  checkFileCount(files.size());
  SizeLimits limits;
  for (const auto &[path, contents] : files)
    limits.add(path, contents.size());
  auto check = [](bool succeeded) {
    if (!succeeded)
      throw std::bad_alloc(); // Nothing else can fail in memory.
  };
  std::stringbuf bytes(std::ios::out);
  zlib_filefunc64_def io = memoryIo<std::ios::out>(bytes);
  auto close = [](zipFile zip) { zipClose(zip, std::string(sealSize, ' ').c_str()); };
  std::unique_ptr<void, decltype(close)> zip(zipOpen2_64("", APPEND_STATUS_CREATE, nullptr, &io));
  std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(level), libdeflate_free_compressor);
  check(zip && compressor);
  constexpr zip_fileinfo info = {.dos_date = 0x282f6000}; // Noon on 15 January 2000.
  std::string deflated;
  for (const auto &[path, contents] : files) {
    if (level) {
      deflated.resize(libdeflate_deflate_compress_bound(compressor.get(), contents.size()));
      deflated.resize(libdeflate_deflate_compress(
          compressor.get(), contents.data(), contents.size(), deflated.data(), deflated.size()));
    }
    const std::string &data = level ? deflated : contents;
    check(zipOpenNewFileInZip2(zip.get(), path.c_str(), &info, nullptr, 0, nullptr, 0, nullptr,
                               level ? Z_DEFLATED : 0, Z_DEFAULT_COMPRESSION,
                               /*raw=*/1) == ZIP_OK &&
          zipWriteInFileInZip(zip.get(), data.data(), data.size()) == ZIP_OK &&
          zipCloseFileInZipRaw(zip.get(), contents.size(), crcOf(contents)) == ZIP_OK);
  }
  zip.reset();
  std::string archive = std::move(bytes).str();
  archive.resize(archive.size() - sealSize);
  archive += sealOf(archive);
  checkBundleSize(archive.size());
  return archive;
}

struct CodedModule {
  CodedModule(std::string_view path, std::span<const uint32_t> words)
      : path(path), size(words.size_bytes()), code(encodeModule(words)) {
    for (uint64_t run = 0; unsigned char byte : code) {
      run = run << 8 | byte;
      sketch.set(run * 0x9E3779B97F4A7C15 >> (64 - sketchBits));
    }
    sketchSize = sketch.count();
  }

  /// The share of their runs that both have.
  double likeness(const CodedModule &other) const {
    size_t shared = (sketch & other.sketch).count();
    return static_cast<double>(shared) /
           static_cast<double>(sketchSize + other.sketchSize - shared);
  }

  static constexpr unsigned sketchBits = 14;
  std::string_view path;
  uint32_t size;
  std::string code;
  /// A bit for each run of eight bytes of the code.
  std::bitset<1 << sketchBits> sketch;
  size_t sketchSize;
};

/// Follows each module with the most similar of the next ones, since deflate sees only 32 KiB back.
void orderByLikeness(std::span<CodedModule> modules) {
  constexpr size_t compared = 2048;
  for (; modules.size() > 1; modules = modules.subspan(1)) {
    std::vector<double> scores;
    for (const CodedModule &other : modules.subspan(1, std::min(modules.size() - 1, compared)))
      scores.push_back(modules[0].likeness(other));
    std::swap(modules[1], modules[1 + (std::ranges::max_element(scores) - scores.begin())]);
  }
}

Files packedFiles(const Bundle &bundle, Manifest &manifest) {
  constexpr size_t packBytes = 1 << 20; // The runtime inflates a whole pack to get one module.
  std::vector<CodedModule> modules;
  for (std::string_view path : bundle.modulePaths())
    modules.emplace_back(path, bundle.modules.find(path)->second);
  orderByLikeness(modules);
  Files files = {{manifestPath, ""}};
  std::map<std::string_view, std::string> moved = {{"", ""}};
  for (const CodedModule &module : modules) {
    bool startsPack = files.size() == 1 || files.back().second.size() > packBytes;
    std::string path = concat("packs/", files.size() + startsPack - 2, "/",
                              module.path.substr(module.path.rfind('/') + 1));
    if (startsPack)
      files.emplace_back(fileOfModule(path), "");
    PackRecord record{PackRecord::nameOf(path), module.size,
                      static_cast<uint32_t>(module.code.size())};
    files.back().second.append(reinterpret_cast<char *>(&record), sizeof record) += module.code;
    moved[module.path] = path;
    manifest.checksums[path] = crcOf(bytesOf(bundle.modules.find(module.path)->second));
  }
  for (Entry &entry : manifest.entries)
    for (Variant &variant : entry.variants)
      variant.module = moved.at(variant.module);
  files[0].second = writeManifest(manifest, /*sharesFields=*/true);
  return files;
}

Files plainFiles(const Bundle &bundle, Manifest &manifest) {
  Files files = {{manifestPath, ""}};
  for (std::string_view path : bundle.modulePaths()) {
    std::string_view bytes = bytesOf(bundle.modules.find(path)->second);
    manifest.checksums.emplace(path, crcOf(bytes));
    files.emplace_back(path, bytes);
  }
  files[0].second = writeManifest(manifest);
  return files;
}

} // namespace

std::string writeBundle(const Bundle &bundle, Compression compression) {
  verifyManifest(bundle.manifest);
  for (std::string_view path : bundle.modulePaths())
    if (!bundle.modules.contains(path))
      fail(IRON_ERROR_BAD_BUNDLE, "the bundle lacks its module ", path);
  Manifest manifest{bundle.manifest.entries, bundle.manifest.formats};
  // Level 10 is the first that searches for the best parse. Plain modules gain little past it.
  constexpr int usualLevel = 10, bestLevel = 12;
  if (compression == Compression::Packs)
    return zipFiles(packedFiles(bundle, manifest), bestLevel);
  return zipFiles(plainFiles(bundle, manifest), compression == Compression::None ? 0 : usualLevel);
}

} // namespace iron::rt
