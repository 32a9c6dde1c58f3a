// Packs hold many modules in one file, so that each is deflated against the one before it. The
// module `packs/<n>/<hash>.spv` is a record of the file `packs/<n>.bin`.

#ifndef IRON_MANIFEST_PACKS_H
#define IRON_MANIFEST_PACKS_H

#include "iron/Manifest/Text.h"

#include <array>

namespace iron::rt {

/// It is followed by the module's code, from encodeModule.
struct PackRecord {
  using Name = std::array<char, 32>;
  Name name;
  uint32_t moduleBytes, codeBytes;

  static Name nameOf(std::string_view path) {
    Name name{};
    path.substr(path.rfind('/') + 1).copy(name.data(), name.size());
    return name;
  }
};

/// The file that holds a module, which is its own unless it is packed.
inline std::string fileOfModule(std::string_view path) {
  return path.starts_with("packs/") ? concat(path.substr(0, path.rfind('/')), ".bin")
                                    : std::string(path);
}

} // namespace iron::rt

#endif // IRON_MANIFEST_PACKS_H
