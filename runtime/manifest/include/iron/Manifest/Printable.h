// Makes text from files and drivers safe to show.

#ifndef IRON_MANIFEST_PRINTABLE_H
#define IRON_MANIFEST_PRINTABLE_H

#include <string>
#include <string_view>

namespace iron::rt {

/// Spells out what a terminal would obey, as `\u001b`, and bytes that are not UTF-8, as `\xff`.
/// Line feeds and tabs stay, and JSON keeps its meaning. `iron/_printable.py` does the same.
std::string printable(std::string_view text);

} // namespace iron::rt

#endif // IRON_MANIFEST_PRINTABLE_H
