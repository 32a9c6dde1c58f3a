// The .vkpack container: a ZIP of manifest.json and SPIR-V modules.

#ifndef IRON_MANIFEST_BUNDLE_H
#define IRON_MANIFEST_BUNDLE_H

#include "iron/Manifest/Manifest.h"

namespace iron::rt {

struct Bundle {
  Manifest manifest;
  /// SPIR-V by its path in the archive, `modules/<hash>.spv`.
  std::map<std::string, std::vector<uint32_t>, std::less<>> modules;
};

/// Checks every checksum and each module's framing. Throws Error.
Bundle readBundle(std::string_view bytes, std::string *manifestText = nullptr);
/// Equal bundles give equal bytes. Verifies the manifest first, and throws Error.
std::string writeBundle(const Bundle &bundle);

} // namespace iron::rt

#endif // IRON_MANIFEST_BUNDLE_H
