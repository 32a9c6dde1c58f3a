#include "lower/Tensors.h"

#include "device/Memory.h"

#include <algorithm>
#include <numeric>

namespace ggml_iron {
namespace {

View viewAs(Node tensor, DType dtype) {
  Place place = placeOf(tensor);
  View view{place.buffer(), place.ownerOffset + static_cast<int64_t>(tensor.view_offs), dtype, {}};
  for (int axis = GGML_MAX_DIMS; axis-- > 0;) {
    require(tensor.ne[axis] == 1 || tensor.nb[axis] % dtype.bytes == 0,
            "a stride is no whole number of elements");
    view.axes.push_back({tensor.ne[axis], static_cast<int64_t>(tensor.nb[axis]) / dtype.bytes});
  }
  return view;
}

DType unsignedOf(int64_t bytes) { return bytes >= 4 ? u32 : bytes == 2 ? u16 : u8; }

/// `map`'s arguments, for the output and then the operands, all of one shape.
Arguments mapArguments(const char *function, std::vector<View> views,
                       const std::vector<float> &scalars) {
  static constexpr const char *tensorNames[] = {"out", "a", "b", "c"};
  static constexpr const char *scalarNames[] = {"s0", "s1", "s2", "s3"};
  coalesce(views);
  Arguments arguments{{"function", function}};
  for (size_t i = 0; i < views.size(); ++i) {
    View &view = views[i];
    view.axes.insert(view.axes.begin(), 2 - std::min<size_t>(view.rank(), 2), {1, 0});
    // As a column, it leaves the call its wide loads.
    if (i > 1 && view.axes.back().stride == 0)
      view.axes.back().size = 1;
    arguments.emplace_back(tensorNames[i], view);
  }
  for (size_t i = 0; i < std::size(scalarNames); ++i)
    arguments.emplace_back(scalarNames[i], i < scalars.size() ? scalars[i] : 0.0f);
  return arguments;
}

/// Between views of one shape that share no bytes.
void copyElements(Program &program, View from, View to) {
  if (from.dtype == to.dtype)
    from.dtype = to.dtype = unsignedOf(to.dtype.bytes);
  if (from.dtype != to.dtype && from.dtype != f32 && to.dtype != f32)
    from = converted(program, from, f32);
  program.launch({from.dtype == to.dtype ? "copy"
                  : to.dtype == f32      ? "to_f32"
                                         : "from_f32"},
                 mapArguments(nullptr, {to, from}, {}));
}

View inScratch(Program &program, const View &view, DType dtype) {
  View copied = program.scratch(dtype, view.shape());
  copyElements(program, view, copied);
  return copied;
}

/// Whether a launch that writes one may not read the other.
bool clash(const View &out, const View &in) {
  if (!out.meets(in))
    return false;
  std::vector<View> both{out, in};
  coalesce(both);
  return both[0] != both[1];
}

} // namespace

View viewOf(Node tensor) {
  switch (tensor.type) {
  case GGML_TYPE_F32:
    return viewAs(tensor, f32);
  case GGML_TYPE_F16:
    return viewAs(tensor, f16);
  case GGML_TYPE_BF16:
    return viewAs(tensor, bf16);
  case GGML_TYPE_I32:
    return viewAs(tensor, i32);
  default:
    throw Unsupported(std::string("a tensor is ") + ggml_type_name(tensor.type));
  }
}

std::optional<View> viewOf(const ggml_tensor *optional) {
  return optional ? std::optional(viewOf(*optional)) : std::nullopt;
}

View bitsOf(Node tensor) {
  require(!ggml_is_quantized(tensor.type), "a tensor is quantised");
  auto bytes = static_cast<int64_t>(ggml_type_size(tensor.type));
  View view = viewAs(tensor, unsignedOf(bytes));
  view.axes.push_back({bytes / view.dtype.bytes, 1});
  return view;
}

View indicesOf(Node tensor) {
  require(tensor.type == GGML_TYPE_I32 || tensor.type == GGML_TYPE_I64, "indices are no integers");
  return viewAs(tensor, i32);
}

void map(Program &program, const char *function, const View &out, std::vector<View> operands,
         const std::vector<float> &scalars) {
  if (out.elementCount() == 0)
    return;
  std::string entry =
      "map_" + std::to_string(operands.size()) + "_" + std::to_string(scalars.size());
  auto argumentsFor = [&](const View &result) {
    std::vector<View> views{result};
    for (const View &operand : operands)
      views.push_back(operand.broadcast(out.shape()));
    return mapArguments(function, std::move(views), scalars);
  };
  for (View &operand : operands)
    if (clash(out, operand.broadcast(out.shape())))
      operand = inScratch(program, operand, operand.dtype);
  if (program.tryLaunch({entry}, argumentsFor(out)))
    return;
  // Every function is there for f32.
  require(out.dtype != i32, "the result is an integer");
  for (View &operand : operands)
    operand = converted(program, operand, f32);
  View result = out.dtype == f32 ? out : program.scratch(f32, out.shape());
  program.launch({entry}, argumentsFor(result));
  copy(program, result, out);
}

void copy(Program &program, const View &from, const View &to) {
  // Until they have memory, all tensors of one layout look alike.
  if (to.elementCount() == 0 || (from == to && to.buffer))
    return;
  View source = from.meets(to) ? inScratch(program, from, from.dtype) : from;
  if (std::optional<View> target = to.reshaped(source.shape()))
    copyElements(program, source, *target);
  else
    copyElements(program, reshaped(program, source, to.shape()), to);
}

void fill(Program &program, const View &out, float value) {
  map(program, "filled", out, {out}, {value});
}

View converted(Program &program, const View &view, DType dtype) {
  return view.dtype == dtype ? view : inScratch(program, view, dtype);
}

View reshaped(Program &program, const View &view, const Shape &shape) {
  std::optional<View> result = view.reshaped(shape);
  if (!result)
    result = inScratch(program, view, view.dtype).reshaped(shape);
  require(result.has_value(), "two shapes have different numbers of elements");
  return *result;
}

View countingTo(Program &program, int64_t count) {
  std::vector<int32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return program.constant(i32, numbers);
}

View inTiles(const View &whole, const View &tile) {
  View view{whole.buffer, whole.byteOffset, whole.dtype, {}};
  for (size_t axis = 0; axis < whole.rank(); ++axis) {
    auto [size, stride] = whole.axes[axis];
    int64_t inner = tile.size(axis);
    require(inner > 0 && size % inner == 0, "a tile does not divide its tensor");
    view.axes.insert(view.axes.end(), {{size / inner, stride * inner}, {inner, stride}});
  }
  return view;
}

View asTile(const View &tile) { return inTiles(tile, tile); }

} // namespace ggml_iron
