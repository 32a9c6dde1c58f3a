#include "Folding.h"

#include <algorithm>

namespace iron::rt {
namespace {

/// Why running the kernel once a slice would change its meaning; "" if it would not.
std::string obstacleToSlices(const BoundCall &call) {
  for (size_t i = 0; i < call.entry.parameters.size(); ++i) {
    const Parameter &parameter = call.entry.parameters[i];
    if (!call.tensor(i))
      continue;
    if (parameter.role == Role::Out && !isBatched(parameter))
      return concat("the output ", parameter.name, " has no batch axes");
    for (const Expression &extent : parameter.shape)
      for (const Reference &reference : extent.references())
        if (!extent.isBatch() && call.isBatchDimension(reference.name))
          return concat("an axis of ", parameter.name, " is ", extent.text());
  }
  return "";
}

} // namespace

Folding::Folding(const BoundCall &call, std::span<const Placement> placements)
    : views(placements.size()) {
  const std::vector<Parameter> &parameters = call.entry.parameters;
  auto isFolded = [&](size_t i) { return call.tensor(i) && isBatched(parameters[i]); };
  for (size_t i = 0; i < views.size(); ++i) {
    const Strides &strides = placements[i].strides;
    if (!isFolded(i)) {
      views[i].strides = strides;
      continue;
    }
    std::span<const int64_t> leading = leadingAxes(parameters[i], *call.tensor(i));
    std::copy_n(strides.begin() + static_cast<ptrdiff_t>(leading.size()),
                parameters[i].shape.size() - 1, views[i].strides.begin() + 1);
    for (size_t axis = 0; axis < leading.size(); ++axis)
      if (leading[axis] > 1 && placements[i].bytes.size())
        views[i].batchStrides[call.batchShape.size() - leading.size() + axis] = strides[axis];
  }

  std::optional<size_t> innermost = fold(call);
  for (size_t i = 0; i < views.size(); ++i)
    if (isFolded(i))
      views[i].strides[0] =
          innermost ? views[i].batchStrides[*innermost] : parameters[i].shape.size() == 1;

  auto refuse = [&](iron_status status, const auto &...parts) {
    fail(status, call.entry.name, ": the batch axes [", join(call.batchShape, ", "), "] ",
         parts...);
  };
  constexpr const char *advice = "; pass dense tensors with the same batch axes";
  if (extent > INT32_MAX)
    refuse(IRON_ERROR_UNSUPPORTED, "have more than ", INT32_MAX,
           " elements, the limit of 32-bit indexing");
  if (slices == 1)
    return;
  if (std::string obstacle = obstacleToSlices(call); !obstacle.empty())
    refuse(IRON_ERROR_INVALID_ARGUMENT, "must fold into one, since ", obstacle,
           ", but their strides do not allow it", advice);
  if (slices > maxDispatches)
    refuse(IRON_ERROR_UNSUPPORTED, "need ", slices, " dispatches, past the limit of ",
           maxDispatches, advice);
}

std::optional<size_t> Folding::fold(const BoundCall &call) {
  std::span<const int64_t> shape = call.batchShape;
  std::optional<size_t> innermost;
  if (std::ranges::count(shape, 0)) {
    extent = 0;
    return innermost;
  }
  size_t outer = shape.size();
  for (; outer > 0; --outer) {
    size_t axis = outer - 1;
    if (shape[axis] == 1)
      continue;
    if (!innermost)
      innermost = axis;
    // No product overflows: a stride that is not 0 was checked with its tensor's span.
    if (std::ranges::any_of(views, [&](const View &view) {
          return view.batchStrides[axis] != view.batchStrides[*innermost] * extent;
        }))
      break;
    extent *= shape[axis];
  }
  for (int64_t size : shape.first(outer))
    slices *= outerShape.emplace_back(size);
  return innermost;
}

int64_t Folding::sliceOffset(size_t parameter, int64_t slice) const {
  int64_t offset = 0;
  for (size_t axis = outerShape.size(); axis-- > 0; slice /= outerShape[axis])
    offset += slice % outerShape[axis] * views[parameter].batchStrides[axis];
  return offset;
}

} // namespace iron::rt
