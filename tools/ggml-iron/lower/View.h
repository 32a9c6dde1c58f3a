// A strided tensor, as Iron's calls take one. Its outermost axis comes first, unlike ggml's.

#ifndef GGML_IRON_LOWER_VIEW_H
#define GGML_IRON_LOWER_VIEW_H

#include "iron/runtime.hpp"

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

namespace ggml_iron {

using Shape = std::vector<int64_t>;

struct DType {
  std::string_view name;
  /// What a stride counts: an element, or a quantised format's word.
  int64_t bytes;

  bool operator==(const DType &) const = default;
};

inline constexpr DType f32{"f32", 4}, f16{"f16", 2}, bf16{"bf16", 2}, i32{"i32", 4}, u32{"u32", 4},
    u16{"u16", 2}, u8{"u8", 1};

struct Axis {
  int64_t size, stride;

  bool operator==(const Axis &) const = default;
};

struct View {
  /// Null for a tensor that has no memory on the device yet.
  const iron::Buffer *buffer;
  int64_t byteOffset;
  DType dtype;
  std::vector<Axis> axes;

  static View dense(const iron::Buffer *buffer, int64_t byteOffset, DType dtype,
                    const Shape &shape);

  size_t rank() const { return axes.size(); }
  int64_t size(size_t axis) const { return axes[axis].size; }
  int64_t length() const { return axes.back().size; }
  Shape shape() const;
  int64_t elementCount() const;

  /// `view[index]` on that axis, which goes.
  View at(size_t axis, int64_t index) const;
  View slice(size_t axis, int64_t first, int64_t count, int64_t step = 1) const;
  View permuted(std::initializer_list<size_t> order) const;
  /// As in NumPy, with strides of 0.
  View broadcast(const Shape &shape) const;
  /// Nothing if that would take a copy.
  std::optional<View> reshaped(const Shape &shape) const;

  /// Whether the ranges that two dense dtypes' views span share a byte.
  bool meets(const View &other) const;

  bool operator==(const View &) const = default;
};

/// Gives views of one shape as few axes as can describe them all, in the first's order in memory.
void coalesce(std::vector<View> &views);

} // namespace ggml_iron

#endif // GGML_IRON_LOWER_VIEW_H
