#include "lower/View.h"

#include <algorithm>
#include <numeric>

namespace ggml_iron {
namespace {

bool continues(Axis outer, Axis inner) { return outer.stride == inner.size * inner.stride; }

/// The first byte, and the one after the last.
std::pair<int64_t, int64_t> spanOf(const View &view) {
  int64_t low = 0, high = 1;
  for (auto [size, stride] : view.axes)
    (stride < 0 ? low : high) += (size - 1) * stride;
  return {view.byteOffset + low * view.dtype.bytes, view.byteOffset + high * view.dtype.bytes};
}

} // namespace

View View::dense(const iron::Buffer *buffer, int64_t byteOffset, DType dtype, const Shape &shape) {
  View view{buffer, byteOffset, dtype, std::vector<Axis>(shape.size())};
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis])
    view.axes[axis] = {shape[axis], stride};
  return view;
}

Shape View::shape() const {
  Shape sizes(rank());
  std::ranges::transform(axes, sizes.begin(), &Axis::size);
  return sizes;
}

int64_t View::elementCount() const {
  return std::accumulate(axes.begin(), axes.end(), int64_t{1},
                         [](int64_t count, Axis axis) { return count * axis.size; });
}

View View::at(size_t axis, int64_t index) const {
  View view = slice(axis, index, 1);
  view.axes.erase(view.axes.begin() + axis);
  return view;
}

View View::slice(size_t axis, int64_t first, int64_t count, int64_t step) const {
  View view = *this;
  view.byteOffset += first * axes[axis].stride * dtype.bytes;
  view.axes[axis] = {count, axes[axis].stride * step};
  return view;
}

View View::permuted(std::initializer_list<size_t> order) const {
  View view = *this;
  std::ranges::transform(order, view.axes.begin(), [&](size_t axis) { return axes[axis]; });
  return view;
}

View View::broadcast(const Shape &shape) const {
  View view = *this;
  view.axes.insert(view.axes.begin(), shape.size() - rank(), {1, 0});
  for (size_t axis = 0; axis < shape.size(); ++axis)
    if (view.size(axis) == 1)
      view.axes[axis] = {shape[axis], 0};
  return view;
}

std::optional<View> View::reshaped(const Shape &shape) const {
  View view = dense(buffer, byteOffset, dtype, shape);
  if (view.elementCount() != elementCount())
    return std::nullopt;
  if (elementCount() == 0)
    return view;
  auto next = axes.rbegin();
  Axis left{1, 1};
  for (size_t axis = shape.size(); axis-- > 0;) {
    for (; left.size % shape[axis] != 0; ++next) {
      if (left.size == 1)
        left = *next;
      else if (next->size == 1 || continues(*next, left))
        left.size *= next->size;
      else
        return std::nullopt;
    }
    view.axes[axis].stride = left.stride;
    left = {left.size / shape[axis], left.stride * shape[axis]};
  }
  return view;
}

bool View::meets(const View &other) const {
  auto [low, high] = spanOf(*this);
  auto [otherLow, otherHigh] = spanOf(other);
  return buffer && buffer == other.buffer && low < otherHigh && otherLow < high;
}

void coalesce(std::vector<View> &views) {
  const std::vector<View> given = views;
  const View &lead = given.front();
  std::vector<size_t> order(lead.rank());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](size_t axis) { return lead.size(axis) == 1; });
  std::ranges::stable_sort(order, std::greater(),
                           [&](size_t axis) { return std::abs(lead.axes[axis].stride); });
  for (View &view : views)
    view.axes.clear();
  for (size_t axis : order) {
    bool joins = !views.front().axes.empty();
    for (size_t i = 0; joins && i < views.size(); ++i)
      joins = continues(views[i].axes.back(), given[i].axes[axis]);
    for (size_t i = 0; i < views.size(); ++i) {
      Axis inner = given[i].axes[axis];
      if (joins)
        views[i].axes.back() = {views[i].length() * inner.size, inner.stride};
      else
        views[i].axes.push_back(inner);
    }
  }
}

} // namespace ggml_iron
