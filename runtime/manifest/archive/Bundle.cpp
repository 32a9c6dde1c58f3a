#include "iron/Manifest/Bundle.h"
#include "Archive.h"
#include "Checksums.h"
#include "iron/Manifest/ModuleCoding.h"
#include "iron/Manifest/Text.h"

#include <bit>
#include <cstring>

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

constexpr size_t hashDigits = 32;

/// The hex digits that name a module, or "" if it has another kind of name.
std::string_view hashInName(std::string_view path) {
  std::string_view name = path.substr(path.rfind('/') + 1);
  return name.find_first_not_of("0123456789abcdef") == hashDigits ? name.substr(0, hashDigits) : "";
}

/// Reads a module from its own file or, at `packs/<n>/<hash>.spv`, from the file `packs/<n>.bin`.
class ModuleReader {
public:
  explicit ModuleReader(const ArchiveReader &archive) : archive(archive) {}

  static std::string fileOf(std::string_view path) {
    return path.starts_with("packs/") ? concat(path.substr(0, path.rfind('/')), ".bin")
                                      : std::string(path);
  }

  std::vector<uint32_t> read(std::string_view path) {
    if (std::string wanted = fileOf(path); wanted != file) {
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
    std::string_view bytes(reinterpret_cast<const char *>(words.data()), words.size() * 4);
    if (std::string_view hash = hashInName(path); !hash.empty() && !sha256(bytes).starts_with(hash))
      fail(IRON_ERROR_BAD_BUNDLE, "the bundle was altered: ", path,
           " does not have the hash that names it");
    return words;
  }

private:
  std::string_view codeOf(std::string_view path) const {
    struct {
      char hash[hashDigits];
      uint32_t moduleBytes, codeBytes;
    } record{};
    for (std::string_view rest = contents; rest.size() >= sizeof record;) {
      std::memcpy(&record, rest.data(), sizeof record);
      std::string_view code = rest.substr(sizeof record, record.codeBytes);
      if (std::string_view(record.hash, hashDigits) == hashInName(path))
        return code;
      rest.remove_prefix(sizeof record + code.size());
    }
    fail(IRON_ERROR_BAD_BUNDLE, "the bundle is damaged: ", file, " lacks ", path);
  }

  const ArchiveReader &archive;
  /// The latest file, since a pack's modules are read one after another.
  std::string file, contents;
};

/// Each once.
std::set<std::string_view> modulePaths(const Manifest &manifest) {
  std::set<std::string_view> paths;
  for (const Entry &entry : manifest.entries)
    for (const Variant &variant : entry.variants)
      if (!variant.module.empty())
        paths.insert(variant.module);
  return paths;
}

} // namespace

std::vector<uint32_t> Bundle::code(const std::string &path) const {
  return archive ? ModuleReader(*archive).read(path) : modules.at(path);
}

void checkBundleSize(uint64_t size) {
  if (size > maxBundleBytes)
    fail(IRON_ERROR_BAD_BUNDLE, "the bundle is past the limit of ", maxBundleBytes >> 20, " MiB");
}

Bundle openBundle(std::string bytes, std::string *manifestText) {
  auto archive = std::make_shared<ArchiveReader>(std::move(bytes));
  std::string text = archive->read(manifestPath);
  Bundle bundle{readManifest(text), {}, archive};
  bool sealed = archive->isSealed();
  ModuleReader reader(*archive);
  for (std::string_view path : modulePaths(bundle.manifest)) {
    if (sealed)
      archive->require(ModuleReader::fileOf(path));
    else
      reader.read(path);
  }
  if (manifestText)
    *manifestText = std::move(text);
  return bundle;
}

Bundle readBundle(std::string_view bytes) {
  Bundle bundle = openBundle(std::string(bytes));
  for (std::string_view path : modulePaths(bundle.manifest))
    bundle.modules.emplace(path, bundle.code(std::string(path)));
  bundle.archive.reset();
  return bundle;
}

} // namespace iron::rt
