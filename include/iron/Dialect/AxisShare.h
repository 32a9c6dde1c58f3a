// How a layout deals one axis of a tile to its holders, which are threads or subgroups.

#ifndef IRON_DIALECT_AXISSHARE_H
#define IRON_DIALECT_AXISSHARE_H

#include <cstdint>

namespace iron {

/// A run of bits in a holder's number: `number / stride % count`.
struct Digit {
  int64_t count = 1, stride = 1;

  int64_t mask() const { return (count - 1) * stride; }
  bool operator==(const Digit &) const = default;
};

/// A holder's coordinates start at `((repeat * groups + group) * lanes + lane) * step`.
struct AxisShare {
  AxisShare(int64_t size, int64_t vector, int64_t step, Digit lanes, Digit groups)
      : size(size), vector(vector), step(step), lanes(lanes), groups(groups),
        coverage(step * lanes.count * groups.count), repeats((size + coverage - 1) / coverage) {}

  int64_t size;
  /// Adjacent values held together. A fragment is one value.
  int64_t vector;
  /// The elements that those values span.
  int64_t step;
  Digit lanes, groups;
  /// The elements that the workgroup spans in one repeat.
  int64_t coverage;
  int64_t repeats;

  int64_t held() const { return repeats * vector; }
  /// Whether the last repeat runs past the end, and so holds copies.
  bool wraps() const { return repeats * coverage != size; }
};

} // namespace iron

#endif
