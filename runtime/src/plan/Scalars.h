// Scalars and consts: from what the caller passed to what expressions and kernels see.

#ifndef IRON_RUNTIME_PLAN_SCALARS_H
#define IRON_RUNTIME_PLAN_SCALARS_H

#include "iron/Manifest/Manifest.h"

namespace iron::rt {

/// An integer past 2^63-1, which a Value cannot hold.
struct LargeUnsigned {
  uint64_t value;
};

inline std::optional<int64_t> asInteger(const Value &value) {
  if (const auto *integer = std::get_if<int64_t>(&value))
    return *integer;
  if (const auto *flag = std::get_if<bool>(&value))
    return *flag;
  return std::nullopt;
}

/// An integer as it is, and a float as the f32 bits of the nearest value of the scalar's dtype.
int64_t encodeScalar(const Entry &entry, const Parameter &parameter, const Value &value);
/// A u64 keeps its bits, and so is negative.
int64_t encodeScalar(const Entry &entry, const Parameter &parameter, LargeUnsigned large);

/// The listed value that equals `value`, as Python would have it: 1 is 1.0 and True.
const Value &matchConst(const Entry &entry, const Parameter &parameter, const Value &value);

} // namespace iron::rt

#endif // IRON_RUNTIME_PLAN_SCALARS_H
