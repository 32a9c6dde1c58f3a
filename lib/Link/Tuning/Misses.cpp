#include "Misses.h"

#include "iron/Manifest/Text.h"

#include <ranges>

using namespace mlir;

namespace iron {
namespace {

constexpr size_t kMostListed = 8;
constexpr StringLiteral kLibraryPrefix = "iron.ops.";

bool isInLibrary(StringRef name) { return name.starts_with(kLibraryPrefix); }

StringRef stemOf(StringRef name) {
  name.consume_front(kLibraryPrefix);
  return name;
}

std::string listed(const Names &names) {
  std::string text = rt::join(names | std::views::take(kMostListed), ", ");
  return names.size() > kMostListed ? rt::concat(text, " and ", names.size() - kMostListed, " more")
                                    : text;
}

/// The library's prefix is left out of the comparison, since it is easily forgotten.
std::string nearMisses(const Names &names, const Names &known) {
  std::string text;
  for (size_t count = 0; const std::string &name : names) {
    auto distance = [&](const std::string &to) { return stemOf(name).edit_distance(stemOf(to)); };
    auto nearest = std::ranges::min_element(known, {}, distance);
    if (nearest != known.end() && distance(*nearest) <= (stemOf(name).size() + 1) / 3 &&
        ++count <= kMostListed)
      text += rt::concat("; for ", name, ", did you mean ", *nearest, "?");
  }
  return text;
}

template <typename Tables, typename Field>
Names namesIn(const Tables &tables, Field field) {
  Names names;
  for (const TuningTable &table : tables)
    names.insert(std::invoke(field, table));
  return names;
}

std::string describe(const TuningTable &table) {
  auto show = [](const auto &pair) { return pair.first + "=" + rt::toText(pair.second); };
  return rt::concat(table.kernel, "(", rt::join(table.constants, ", ", show), ")");
}

} // namespace

std::optional<std::string> missOfKernels(ArrayRef<TuningTable> tables, const Names &known) {
  Names names = namesIn(tables, &TuningTable::kernel), unknown = names, untuned = known;
  bool hasLibrary = llvm::any_of(known, isInLibrary); // Otherwise it may be imported later.
  std::erase_if(unknown, [&](const std::string &name) {
    return known.contains(name) || (!hasLibrary && isInLibrary(name));
  });
  std::erase_if(untuned, [&](const std::string &name) { return names.contains(name); });
  std::string near = nearMisses(unknown, untuned);
  if (unknown != names && near.empty())
    return std::nullopt;
  return rt::concat("has tables for ", listed(unknown), ", which no kernel is named", near);
}

std::optional<std::string> missOfFamilies(ArrayRef<TuningTable> tables, const Names &wanted) {
  Names found = namesIn(tables, &TuningTable::family);
  if (wanted.empty() || llvm::any_of(wanted, [&](auto &name) { return found.contains(name); }))
    return std::nullopt;
  return rt::concat("has no table for ", listed(wanted), ", only for ", listed(found),
                    nearMisses(found, wanted));
}

std::string missOfBuild(ArrayRef<TuningTable> tables, const Names &kernels, const Names &families) {
  if (tables.empty())
    return "has no tables";
  auto own = llvm::make_filter_range(tables, [&](auto &t) { return kernels.contains(t.kernel); });
  if (own.empty())
    return rt::concat("has tables for ", listed(namesIn(tables, &TuningTable::kernel)),
                      ", but this build has ", listed(kernels));
  auto suited = llvm::make_filter_range(own, [&](auto &t) { return families.contains(t.family); });
  if (suited.empty())
    return rt::concat("has tables for ", listed(namesIn(own, &TuningTable::family)),
                      ", and no target is of that family");
  return "has no table that suits this build's constants; it has " +
         listed(namesIn(suited, describe));
}

} // namespace iron
