#include "plan/Scalars.h"
#include "plan/Arguments.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

namespace iron::rt {
namespace {

std::optional<double> asNumber(const Value &value) {
  if (const auto *number = std::get_if<double>(&value))
    return *number;
  if (auto integer = asInteger(value))
    return static_cast<double>(*integer);
  return std::nullopt;
}

std::string show(const Value &value) { return toJson(value); }

/// Rounds once, to nearest even. Going through f32 would round a 16-bit float twice.
uint32_t encodeFloat(const Entry &entry, const Parameter &parameter, const DType &dtype,
                     const double given) {
  double number = given;
  if (dtype.bytes == 4 && std::abs(number) <= FLT_MAX)
    return std::bit_cast<uint32_t>(static_cast<float>(number));
  std::string_view name = dtype.name;
  int digits = name == "f32" ? 24 : name == "f16" ? 11 : 8;
  int maxExponent = name == "f16" ? 15 : 127;
  if (std::isfinite(number) && number != 0) {
    int lastPlace = std::max(std::ilogb(number), 1 - maxExponent) - (digits - 1);
    number = std::ldexp(std::nearbyint(std::ldexp(number, -lastPlace)), lastPlace);
    if (std::abs(number) >= std::ldexp(2.0, maxExponent))
      refuseCall(entry, parameter.name, " is ", show(given), ", which does not fit ", name);
  }
  return std::bit_cast<uint32_t>(static_cast<float>(number));
}

} // namespace

int64_t encodeScalar(const Entry &entry, const Parameter &parameter, const Value &value) {
  const DType &dtype = *findDType(parameter.dtype);
  if (auto number = asNumber(value); number && dtype.kind == DType::Kind::Float)
    return encodeFloat(entry, parameter, dtype, *number);
  std::optional<int64_t> integer = asInteger(value);
  if (!integer)
    refuseCall(entry, parameter.name, " is a scalar of dtype ", dtype.name, ", but got ",
               show(value));
  bool isSigned = dtype.kind == DType::Kind::Signed;
  unsigned valueBits = dtype.kind == DType::Kind::Bool ? 1 : dtype.bytes * 8 - isSigned;
  int64_t beyond = *integer >> std::min(valueBits, 63u);
  if (beyond != 0 && (!isSigned || beyond != -1))
    refuseCall(entry, parameter.name, " is ", *integer, ", which does not fit ", dtype.name);
  return *integer;
}

int64_t encodeScalar(const Entry &entry, const Parameter &parameter, LargeUnsigned large) {
  const DType &dtype = *findDType(parameter.dtype);
  if (dtype.kind == DType::Kind::Float)
    return encodeFloat(entry, parameter, dtype, static_cast<double>(large.value));
  if (parameter.dtype != "u64")
    refuseCall(entry, parameter.name, " is ", large.value, ", which does not fit ", dtype.name);
  return static_cast<int64_t>(large.value);
}

const Value &matchConst(const Entry &entry, const Parameter &parameter, const Value &value) {
  if (auto same = std::ranges::find(parameter.values, value); same != parameter.values.end())
    return *same;
  for (const Value &listed : parameter.values)
    if (listed.index() != value.index() && asNumber(listed) && asNumber(listed) == asNumber(value))
      return listed;
  refuseCall(entry, parameter.name, " is ", show(value), ", but the bundle has only ",
             join(parameter.values, ", ", show));
}

} // namespace iron::rt
