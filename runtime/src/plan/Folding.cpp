#include "plan/Folding.h"

#include <algorithm>

namespace iron::rt {
namespace {

/// Why running the kernel once a slice would change its meaning; "" if it would not.
std::string obstacleToSlices(const BoundArguments &call) {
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

bool isFolded(const BoundArguments &call, size_t parameter) {
  return call.tensor(parameter) && isBatched(call.entry.parameters[parameter]);
}

} // namespace

Folding::Folding(const BoundArguments &call, std::span<const Placement> placements)
    : views(placements.size()), rank(call.batchShape.size()) {
  const std::vector<Parameter> &parameters = call.entry.parameters;
  for (size_t i = 0; i < views.size(); ++i) {
    const Strides &strides = placements[i].strides;
    if (!isFolded(call, i)) {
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

  foldTrailing(call);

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
}

bool Folding::extend(Run &run, size_t axis, int64_t size) const {
  size_t innermost = run.innermost.value_or(axis);
  // No product overflows: a stride that is not 0 was checked with its tensor's span.
  if (std::ranges::any_of(views, [&](const View &view) {
        return view.batchStrides[axis] != view.batchStrides[innermost] * run.extent;
      }))
    return false;
  run.innermost = innermost;
  run.axes[axis] = true;
  run.extent *= size;
  return true;
}

void Folding::foldTrailing(const BoundArguments &call) {
  std::span<const int64_t> shape = call.batchShape;
  Run run;
  if (std::ranges::count(shape, 0))
    return fold(call, {.axes = run.axes.set(), .extent = 0});
  for (size_t axis = rank; axis-- > 0;)
    if (shape[axis] != 1 && !extend(run, axis, shape[axis]))
      break;
  fold(call, run);
}

void Folding::foldLongest(const BoundArguments &call) {
  std::span<const int64_t> shape = call.batchShape;
  for (size_t first = rank; first-- > 0;) {
    Run run;
    auto takes = [&](size_t axis) {
      return !run.axes[axis] && shape[axis] > 1 && shape[axis] <= INT32_MAX / run.extent &&
             extend(run, axis, shape[axis]);
    };
    for (bool grew = takes(first); std::exchange(grew, false);)
      for (size_t axis = rank; axis-- > 0;)
        grew |= takes(axis);
    if (run.extent > extent)
      fold(call, run);
  }
}

void Folding::fold(const BoundArguments &call, const Run &run) {
  extent = run.extent;
  slices = 1;
  for (size_t axis = 0; axis < rank; ++axis)
    slices *= outerShape[axis] = run.axes[axis] ? 1 : call.batchShape[axis];
  for (size_t i = 0; i < views.size(); ++i)
    if (isFolded(call, i))
      views[i].strides[0] = run.innermost ? views[i].batchStrides[*run.innermost]
                                          : call.entry.parameters[i].shape.size() == 1;
}

int64_t Folding::sliceOffset(size_t parameter, int64_t slice) const {
  int64_t offset = 0;
  for (size_t axis = rank; slice != 0 && axis-- > 0; slice /= outerShape[axis])
    offset += slice % outerShape[axis] * views[parameter].batchStrides[axis];
  return offset;
}

} // namespace iron::rt
