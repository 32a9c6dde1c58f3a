#include "iron/Manifest/Bundle.h"
#include "Archive.h"
#include "Packs.h"
#include "iron/Manifest/ModuleCoding.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <unordered_set>

namespace iron::rt {
namespace {

static_assert(std::endian::native == std::endian::little, "modules are stored little-endian");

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

class ModuleReader {
public:
  explicit ModuleReader(const Bundle &bundle)
      : archive(*bundle.archive), checksums(bundle.manifest.checksums) {}

  std::vector<uint32_t> read(std::string_view path) {
    if (std::string wanted = fileOfModule(path); wanted != file) {
      contents = archive.read(wanted);
      file = wanted;
    }
    std::vector<uint32_t> words;
    if (file != path) {
      words = decodeModule(codeOf(path));
    } else if (contents.size() % 4 == 0) {
      words.resize(contents.size() / 4);
      contents.copy(reinterpret_cast<char *>(words.data()), contents.size());
    }
    if (!isFramed(words))
      fail(IRON_ERROR_BAD_BUNDLE, "the bundle is damaged: ", path, " is not SPIR-V");
    if (auto crc = checksums.find(path);
        crc != checksums.end() && crc->second != crcOf(bytesOf(words)))
      fail(IRON_ERROR_BAD_BUNDLE, "the bundle was altered: ", path,
           " does not have the manifest's checksum");
    return words;
  }

private:
  std::string_view codeOf(std::string_view path) const {
    PackRecord record{};
    for (std::string_view rest = contents; rest.size() >= sizeof record;) {
      std::memcpy(&record, rest.data(), sizeof record);
      std::string_view code = rest.substr(sizeof record, record.codeBytes);
      if (record.name == PackRecord::nameOf(path))
        return code;
      rest.remove_prefix(sizeof record + code.size());
    }
    fail(IRON_ERROR_BAD_BUNDLE, "the bundle is damaged: ", file, " lacks ", path);
  }

  ArchiveReader &archive;
  const decltype(Manifest::checksums) &checksums;
  /// The latest file, since a pack's modules are read one after another.
  std::string file, contents;
};

} // namespace

std::vector<std::string_view> Bundle::modulePaths() const {
  std::vector<std::string_view> paths;
  std::unordered_set<std::string_view> seen = {""};
  for (const Entry &entry : manifest.entries)
    for (const Variant &variant : entry.variants)
      if (seen.insert(variant.module).second)
        paths.push_back(variant.module);
  return paths;
}

std::vector<uint32_t> Bundle::code(const std::string &path) const {
  return archive ? ModuleReader(*this).read(path) : modules.at(path);
}

std::string Bundle::manifestText() const {
  return withoutSharedFields(archive->read(manifestPath));
}

void checkBundleSize(uint64_t size) {
  if (size > maxBundleBytes)
    fail(IRON_ERROR_BAD_BUNDLE, "the bundle is past the limit of ", maxBundleBytes >> 20, " MiB");
}

Bundle openBundle(std::string bytes) {
  auto archive = std::make_shared<ArchiveReader>(std::move(bytes));
  Bundle bundle{readManifest(archive->read(manifestPath)), {}, archive};
  bool sealed = archive->isSealed();
  ModuleReader reader(bundle);
  std::vector<std::string_view> paths = bundle.modulePaths();
  std::ranges::sort(paths); // So that each pack is inflated once.
  for (std::string_view path : paths) {
    if (sealed)
      archive->require(fileOfModule(path));
    else
      reader.read(path);
  }
  return bundle;
}

Bundle readBundle(std::string_view bytes) {
  Bundle bundle = openBundle(std::string(bytes));
  for (std::string_view path : bundle.modulePaths())
    bundle.modules.emplace(path, bundle.code(std::string(path)));
  bundle.archive.reset();
  return bundle;
}

} // namespace iron::rt
