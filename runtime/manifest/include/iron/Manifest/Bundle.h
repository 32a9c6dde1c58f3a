// The .vkpack container: a ZIP of manifest.json and SPIR-V modules.

#ifndef IRON_MANIFEST_BUNDLE_H
#define IRON_MANIFEST_BUNDLE_H

#include "iron/Manifest/Manifest.h"

#include <memory>

namespace iron::rt {

class ArchiveReader;

inline constexpr uint64_t maxBundleBytes = uint64_t{1} << 30;

struct Bundle {
  Manifest manifest;
  /// SPIR-V by its path in the archive, `modules/<hash>.spv`. Empty after openBundle.
  std::map<std::string, std::vector<uint32_t>, std::less<>> modules;
  /// Where openBundle leaves the modules.
  std::shared_ptr<ArchiveReader> archive;

  /// Those that variants name, each once, in their order.
  std::vector<std::string_view> modulePaths() const;
  /// A module, inflated and checked if need be. Any thread may ask. Throws Error.
  std::vector<uint32_t> code(const std::string &path) const;
  /// Of one that openBundle gave, with no shared fields.
  std::string manifestText() const;
};

/// Throws Error past maxBundleBytes.
void checkBundleSize(uint64_t size);
/// Reads the manifest. One checksum vouches for an archive that is as Iron wrote it; in any other,
/// every module is checked now. Throws Error.
Bundle openBundle(std::string bytes);
/// As openBundle, and fills `modules`.
Bundle readBundle(std::string_view bytes);

enum class Compression : uint8_t {
  /// For a bundle that stays in memory.
  None,
  Deflate,
  /// A fraction of the size, but standard tools cannot read its modules.
  Packs,
};

/// Equal bundles give equal bytes. Verifies the manifest first, and throws Error.
std::string writeBundle(const Bundle &bundle, Compression compression = Compression::Deflate);

} // namespace iron::rt

#endif // IRON_MANIFEST_BUNDLE_H
