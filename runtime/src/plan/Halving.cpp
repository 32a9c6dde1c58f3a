#include "plan/Halving.h"

#include <algorithm>

namespace iron::rt {
namespace {

/// Long axes are cut at a multiple of this, so that tiles stay whole and rows aligned.
constexpr int64_t cutStep = 256;

/// Calls `visit` with each axis of a tensor, as it was passed, that is a divisible dimension.
template <typename Visit>
void forEachDivisibleAxis(const Request &call, size_t parameter, Visit visit) {
  const std::vector<Expression> &shape = call.entry.parameters[parameter].shape;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    if (auto name = shape[axis].bareName(); name && !shape[axis].isBatch())
      if (auto found = call.entry.divisible.find(*name); found != call.entry.divisible.end())
        visit(found->first, call.tensor(parameter)->rank + axis - shape.size());
}

std::vector<Argument> pieceOf(const Request &call, const std::string &dimension, int64_t first,
                              int64_t count) {
  std::vector<Argument> arguments(call.given.begin(), call.given.end());
  for (Argument &argument : arguments) {
    if (argument.name == call.entry.divisible.at(dimension))
      argument.value = Value(std::get<int64_t>(*call.constant(argument.name)) + first);
    auto *tensor = std::get_if<Tensor>(&argument.value);
    if (!tensor)
      continue;
    size_t parameter = call.indexOf(argument.name);
    const Placement &placement = call.placements[parameter];
    forEachDivisibleAxis(call, parameter, [&](const std::string &name, size_t axis) {
      if (name != dimension)
        return;
      tensor->shape[axis] = count;
      if (placement.bytes.size() == 0)
        return;
      tensor->dense = false;
      tensor->strides = placement.strides;
      tensor->byteOffset += first * placement.strides[axis] * tensor->dtype->bytes;
    });
  }
  return arguments;
}

} // namespace

bool mayNeedHalving(const Request &call) {
  return !call.entry.divisible.empty() &&
         std::ranges::any_of(call.placements, &Placement::isOutOfReach);
}

std::vector<std::vector<Argument>> halve(const Request &call) {
  const auto *placement = std::ranges::find_if(call.placements, &Placement::isOutOfReach);
  size_t parameter = placement - call.placements.begin();
  const std::string *dimension = nullptr;
  int64_t widest = 0, size = 0;
  forEachDivisibleAxis(call, parameter, [&](const std::string &name, size_t axis) {
    int64_t extent = call.tensor(parameter)->shape[axis];
    if (int64_t span = std::abs(placement->strides[axis]) * (extent - 1); span > widest)
      std::tie(dimension, widest, size) = std::tuple(&name, span, extent);
  });
  if (!dimension)
    return {};
  int64_t cut = size / 2 < cutStep ? size / 2 : size / 2 / cutStep * cutStep;
  return {pieceOf(call, *dimension, 0, cut), pieceOf(call, *dimension, cut, size - cut)};
}

} // namespace iron::rt
