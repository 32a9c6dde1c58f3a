// Quantised formats, as far as a launch must know them: how much memory a row takes.

#ifndef IRON_MANIFEST_FORMATS_H
#define IRON_MANIFEST_FORMATS_H

#include "iron/Manifest/Expression.h"

#include <span>

namespace iron::rt {

/// A tensor of shape [..., K] in a format is 32-bit words of shape [..., rowWords].
struct Format {
  /// Each row starts at a multiple of this many words.
  static constexpr int64_t alignedWords = 4;

  std::string name;
  /// It divides K.
  int64_t block;
  /// In terms of K alone.
  Expression rowWords;

  /// Throws Error if `rowWords` gives no size that a row can have.
  int64_t wordsIn(int64_t length) const;
};

/// Copies share one list, so a Format lives as long as any of them.
class Formats {
public:
  Formats() = default;
  /// Throws Error if one is malformed, or two have one name.
  explicit Formats(std::vector<Format> formats);

  std::span<const Format> all() const { return list ? *list : std::span<const Format>(); }
  /// In either letter case. Null if there is none of that name.
  const Format *find(std::string_view name) const;
  /// For a message about an unknown name.
  std::string listing() const;

private:
  std::shared_ptr<const std::vector<Format>> list;
};

} // namespace iron::rt

#endif // IRON_MANIFEST_FORMATS_H
