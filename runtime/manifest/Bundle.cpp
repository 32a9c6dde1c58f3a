#include "iron/Manifest/Bundle.h"
#include "Archive.h"
#include "Checksums.h"
#include "iron/Manifest/Text.h"

#include <bit>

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

/// The 32 hex digits that name a module, or "" if it has another kind of name.
std::string_view hashInName(std::string_view path) {
  constexpr size_t digits = 32;
  std::string_view name = path.substr(path.rfind('/') + 1);
  return name.find_first_not_of("0123456789abcdef") == digits ? name.substr(0, digits) : "";
}

std::vector<uint32_t> readModule(const ArchiveReader &archive, const std::string &path) {
  std::string bytes = archive.read(path);
  std::vector<uint32_t> words(bytes.size() / 4);
  bytes.copy(reinterpret_cast<char *>(words.data()), words.size() * 4);
  if (bytes.size() % 4 != 0 || !isFramed(words))
    fail(IRON_ERROR_BAD_BUNDLE, "the bundle is damaged: ", path, " is not SPIR-V");
  if (std::string_view hash = hashInName(path); !hash.empty() && !sha256(bytes).starts_with(hash))
    fail(IRON_ERROR_BAD_BUNDLE, "the bundle was altered: ", path,
         " does not have the hash that names it");
  return words;
}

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
  return archive ? readModule(*archive, path) : modules.at(path);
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
  for (std::string_view path : modulePaths(bundle.manifest)) {
    if (sealed)
      archive->require(std::string(path));
    else
      readModule(*archive, std::string(path));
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
