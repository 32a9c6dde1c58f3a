// A table in an earlier file would only be guessing away from the shapes that it timed, so there it
// gives way to the last file's. After M = 1, 16 and 64, it keeps M = 1 and M from 16 to 64.

#include "iron/Link/TuningLookup.h"

#include "llvm/Support/CheckedArithmetic.h"

namespace iron {
namespace {

struct Range {
  int64_t low, high;
  auto operator<=>(const Range &) const = default;
};
using Region = std::map<std::string, Range>;

/// Two timed sizes cover those between them if one is at most this many times the other.
constexpr int64_t kWidestGap = 4;

/// Joins neighbours along one dimension after another, so that a grid becomes one region.
std::vector<Region> regionsOf(llvm::ArrayRef<TuningTable::Shape> shapes) {
  auto names = llvm::make_first_range(shapes[0]);
  std::vector<Region> regions;
  for (const TuningTable::Shape &shape : shapes) {
    if (!llvm::equal(llvm::make_first_range(shape), names))
      continue;
    Region &point = regions.emplace_back();
    for (const auto &[name, size] : shape)
      point[name] = {size, size};
  }
  for (const std::string &name : names) {
    std::ranges::stable_sort(regions, {}, [&](const Region &region) { return region.at(name); });
    std::map<Region, std::vector<Range>> lines;
    for (Region &region : regions) {
      Range range = region.extract(name).mapped();
      std::vector<Range> &line = lines[region];
      if (!line.empty() && range.low <= line.back().high * kWidestGap)
        line.back().high = range.high;
      else
        line.push_back(range);
    }
    regions.clear();
    for (const auto &[others, line] : lines)
      for (Range range : line)
        regions.emplace_back(others)[name] = range;
  }
  return regions;
}

Range rangeOf(const std::string &quantity, const Region &region) {
  Range product{1, 1};
  for (const std::string &name : factorsOf(quantity)) {
    Range factor = region.contains(name) ? region.at(name) : Range{0, 0};
    product = {llvm::checkedMul(product.low, factor.low).value_or(INT64_MAX),
               llvm::checkedMul(product.high, factor.high).value_or(INT64_MAX)};
  }
  return product;
}

std::optional<Box> overlap(const Box &box, const Region &region) {
  Region both = region;
  for (const auto &[quantity, bounds] : box) {
    Range whole = rangeOf(quantity, region);
    Range part{std::max(whole.low, bounds.low.value_or(0)),
               std::min(whole.high, bounds.high.value_or(INT64_MAX))};
    if (part.low > part.high)
      return std::nullopt;
    if (part != whole)
      both[quantity] = part;
  }
  Box result;
  for (const auto &[quantity, range] : both)
    result.push_back({quantity, {range.low, range.high}});
  return result;
}

} // namespace

std::vector<Box> ServingTable::boxesOf(const TunedVariant &variant) const {
  // A table that has no timings was written by hand, and means its boxes.
  if (!isOverlay || table->timedShapes.empty())
    return variant.boxes;
  std::vector<Region> regions = regionsOf(table->timedShapes);
  std::vector<Box> boxes;
  for (const Box &box : variant.boxes)
    for (const Region &region : regions)
      if (std::optional<Box> part = overlap(box, region))
        boxes.push_back(std::move(*part));
  return boxes;
}

} // namespace iron
