#include "lower/Quantised.h"

#include "device/Memory.h"

namespace ggml_iron {
namespace {

Packing required(const std::optional<Packing> &packing, ggml_type type) {
  if (!packing)
    throw Unsupported(std::string("the bundle has no ") + ggml_type_name(type));
  return *packing;
}

/// The owner's rows that a view touches.
struct Cover {
  Cover(Program &program, Node tensor)
      : tensor(tensor), packing(required(program.device.packingOf(tensor), tensor.type)),
        lead(tensor.view_offs % packing.fileRowBytes) {
    Place place = placeOf(tensor);
    int64_t first = tensor.view_offs / packing.fileRowBytes;
    int64_t count = (lead + ggml_nbytes(&tensor) - 1) / packing.fileRowBytes + 1;
    rows = packing.rows(place.buffer(), place.ownerOffset + first * packing.rowBytes, count);
  }

  /// The view's blocks in a dense copy of `rows` that has `each` elements for a block. Those are
  /// on a fifth axis.
  View blocksIn(View copy, int64_t each) const {
    auto blockBytes = static_cast<int64_t>(ggml_type_size(tensor.type));
    require(lead % blockBytes == 0, "a view starts inside a block");
    copy.byteOffset += lead / blockBytes * each * copy.dtype.bytes;
    copy.axes.clear();
    for (int axis = GGML_MAX_DIMS; axis-- > 0;) {
      require(tensor.nb[axis] % blockBytes == 0, "a stride is no whole number of blocks");
      copy.axes.push_back({tensor.ne[axis] / (axis ? 1 : ggml_blck_size(tensor.type)),
                           static_cast<int64_t>(tensor.nb[axis]) / blockBytes * each});
    }
    copy.axes.push_back({each, 1});
    return copy;
  }

  View fileRows(Program &program, bool areRead) const {
    View bytes = program.scratch(u8, {rows.size(0), packing.fileRowBytes});
    if (areRead)
      program.launch({"restore"}, {{"w", rows}, {"blocks", bytes}});
    return bytes;
  }

  Node tensor;
  Packing packing;
  /// The file's bytes from the start of the first row to the view.
  int64_t lead;
  View rows;
};

} // namespace

std::optional<View> rowsOf(Program &program, Node tensor) {
  if (!ggml_is_quantized(tensor.type))
    return viewOf(tensor);
  Cover cover(program, tensor);
  const Packing &packing = cover.packing;
  if (cover.lead != 0 || tensor.ne[0] != packing.length ||
      tensor.nb[0] != ggml_type_size(tensor.type))
    return std::nullopt;
  View view = cover.rows.at(0, 0);
  for (int axis = 1; axis < GGML_MAX_DIMS; ++axis) {
    auto stride = static_cast<int64_t>(tensor.ne[axis] == 1 ? 0 : tensor.nb[axis]);
    if (stride % packing.fileRowBytes != 0)
      return std::nullopt;
    int64_t words = stride / packing.fileRowBytes * cover.rows.axes[0].stride;
    view.axes.insert(view.axes.begin(), {tensor.ne[axis], words});
  }
  return view;
}

View decoded(Program &program, const View &rows, DType dtype) {
  if (rows.dtype == f32 || rows.dtype == f16 || rows.dtype == bf16 || rows.dtype == i32)
    return converted(program, rows, dtype);
  int64_t mark = program.scratchMark();
  View values = program.scratch(dtype, rows.shape());
  if (program.tryLaunch({"dequantize_cache"}, {{"w", rows}, {"out", values}}))
    return values;
  program.rewindScratch(mark);
  values = program.scratch(f32, rows.shape());
  program.launch({"dequantize"}, {{"w", rows}, {"out", values}});
  return converted(program, values, dtype);
}

View valuesOf(Program &program, Node tensor, DType dtype) {
  if (!ggml_is_quantized(tensor.type))
    return converted(program, viewOf(tensor), dtype);
  Cover cover(program, tensor);
  View blocks = cover.blocksIn(decoded(program, cover.rows, dtype), ggml_blck_size(tensor.type));
  return reshaped(program, blocks, shapeOf(tensor));
}

View readBlocks(Program &program, Node tensor) {
  if (!ggml_is_quantized(tensor.type))
    return bitsOf(tensor);
  Cover cover(program, tensor);
  return cover.blocksIn(cover.fileRows(program, true), ggml_type_size(tensor.type));
}

void writeBlocks(Program &program, Node tensor, const std::function<void(const View &)> &write) {
  if (!ggml_is_quantized(tensor.type))
    return write(bitsOf(tensor));
  Cover cover(program, tensor);
  int64_t own = ggml_row_size(tensor.type, ggml_nelements(&tensor));
  View bytes = cover.fileRows(program, own != cover.rows.size(0) * cover.packing.fileRowBytes);
  write(cover.blocksIn(bytes, ggml_type_size(tensor.type)));
  program.launch({cover.packing.repackEntry()}, {{"blocks", bytes}, {"w", cover.rows}});
}

void writeRows(Program &program, Node tensor, const std::function<void(const View &)> &write) {
  Packing packing = required(program.device.packingOf(tensor.type, tensor.ne[0]), tensor.type);
  int64_t count = ggml_nrows(&tensor);
  View words = program.scratch(u8, {count, packing.rowBytes});
  View rows = packing.rows(words.buffer, words.byteOffset, count);
  write(rows);
  View bytes = program.scratch(u8, {count, packing.fileRowBytes});
  program.launch({"restore"}, {{"w", rows}, {"blocks", bytes}});
  writeBlocks(program, tensor, [&](const View &to) { copy(program, bytes, to); });
}

} // namespace ggml_iron
