// ggml's tensors as views, and the copies and elementwise launches that every lowering builds on.

#ifndef GGML_IRON_LOWER_TENSORS_H
#define GGML_IRON_LOWER_TENSORS_H

#include "lower/Program.h"

#include <bit>

namespace ggml_iron {

using Node = const ggml_tensor &;
using Nodes = std::vector<const ggml_tensor *>;

inline Shape shapeOf(Node tensor) {
  return {tensor.ne[3], tensor.ne[2], tensor.ne[1], tensor.ne[0]};
}
inline float floatParameter(Node node, int index) {
  return std::bit_cast<float>(node.op_params[index]);
}

/// Four axes, of f32, f16, bf16 or i32.
View viewOf(Node tensor);
std::optional<View> viewOf(const ggml_tensor *optional);
/// For any type without blocks: unsigned integers, with a fifth axis for the words of an element.
View bitsOf(Node tensor);
/// As i32. Of an i64 that is the low half, since ggml's indices are inside their tensors.
View indicesOf(Node tensor);

/// `out = function(operands..., scalars...)`, for operands that broadcast to `out`. The functions
/// are those of kernels/functions.py.
void map(Program &program, const char *function, const View &out, std::vector<View> operands,
         const std::vector<float> &scalars = {});
/// In row-major order, between any shapes and dtypes.
void copy(Program &program, const View &from, const View &to);
void fill(Program &program, const View &out, float value);

/// These two copy to scratch only if they must.
View converted(Program &program, const View &view, DType dtype);
View reshaped(Program &program, const View &view, const Shape &shape);

/// 0, 1, 2 and so on.
View countingTo(Program &program, int64_t count);

/// ggml broadcasts by repeating a tile. With each axis cut into repeats and tile, that is NumPy's
/// broadcast of `asTile(tile)` to `inTiles(whole, tile)`.
View inTiles(const View &whole, const View &tile);
View asTile(const View &tile);

} // namespace ggml_iron

#endif // GGML_IRON_LOWER_TENSORS_H
