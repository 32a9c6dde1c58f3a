// Small helpers for building messages.

#ifndef IRON_MANIFEST_TEXT_H
#define IRON_MANIFEST_TEXT_H

#include "iron/Manifest/Error.h"

#include <functional>
#include <string>
#include <type_traits>

namespace iron::rt {

/// Joins strings and integers.
template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::string text;
  auto append = [&]<typename Part>(const Part &part) {
    if constexpr (std::is_integral_v<Part>)
      text += std::to_string(part);
    else
      text += part;
  };
  (append(parts), ...);
  return text;
}

template <typename Range, typename Show = std::identity>
std::string join(const Range &items, std::string_view separator, Show show = {}) {
  std::string text;
  bool first = true;
  for (const auto &item : items) {
    text += concat(first ? "" : separator, std::invoke(show, item));
    first = false;
  }
  return text;
}

template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(iron_status status, const Parts &...parts) {
  throw Error(status, concat(parts...));
}

} // namespace iron::rt

#endif // IRON_MANIFEST_TEXT_H
