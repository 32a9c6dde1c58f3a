#include "iron/Manifest/Formats.h"
#include "iron/Manifest/Text.h"
#include "iron/Manifest/Types.h"

#include <algorithm>

namespace iron::rt {
namespace {

constexpr size_t maxFormats = 1024;

struct RowScope : Scope {
  explicit RowScope(int64_t length) : length(length) {}
  int64_t lookUp(const Reference &) const override { return length; }
  int64_t length;
};

char lowered(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

template <typename... Parts>
[[noreturn]] void refuse(const Format &format, const Parts &...parts) {
  fail(IRON_ERROR_BAD_BUNDLE, "format ", format.name, " is malformed: ", parts...);
}

} // namespace

int64_t Format::wordsIn(int64_t length) const {
  int64_t words = rowWords.evaluate(RowScope(length));
  if (words < 0 || words % alignedWords != 0)
    refuse(*this, "a row of ", length, " would take ", words, " words");
  return words;
}

Formats::Formats(std::vector<Format> formats)
    : list(std::make_shared<const std::vector<Format>>(std::move(formats))) {
  if (list->size() > maxFormats)
    fail(IRON_ERROR_BAD_BUNDLE, "the formats are past the limit of ", maxFormats);
  for (const Format &format : *list) {
    if (find(format.name) != &format)
      fail(IRON_ERROR_BAD_BUNDLE, "two formats are named ", format.name);
    if (format.name.empty() || findDType(format.name))
      refuse(format, "its name is empty or is a dtype's");
    if (format.block < 1)
      refuse(format, "its block is ", format.block);
    for (const Reference &reference : format.rowWords.references())
      if (reference != Reference{.name = "K"} || format.rowWords.isBatch())
        refuse(format, "\"", format.rowWords.text(), "\" is not an expression in K");
  }
}

const Format *Formats::find(std::string_view name) const {
  for (const Format &format : all())
    if (std::ranges::equal(format.name, name, {}, lowered, lowered))
      return &format;
  return nullptr;
}

std::string Formats::listing() const {
  return all().empty() ? "the bundle has no quantised formats"
                       : "the bundle's formats are " + join(all(), ", ", &Format::name);
}

} // namespace iron::rt
