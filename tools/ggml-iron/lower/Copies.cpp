// Ops that move elements.

#include "lower/Lower.h"
#include "lower/Quantised.h"

#include <algorithm>
#include <array>

namespace ggml_iron {
namespace {

/// Along one axis: `count` elements, from `first` on in steps of `step`.
struct Run {
  int64_t first, count, step = 1;
};
/// For each axis, the runs that lie end to end along the result's.
using Runs = std::array<std::vector<Run>, GGML_MAX_DIMS>;

void copyRuns(Program &program, const View &from, const View &to, const Runs &runs,
              size_t axis = 0) {
  if (axis == runs.size())
    return copy(program, from, to);
  int64_t done = 0;
  for (auto [first, count, step] : runs[axis]) {
    copyRuns(program, from.slice(axis, first, count, step), to.slice(axis, done, count), runs,
             axis + 1);
    done += count;
  }
}

/// The result's element `i` is the source's `(i - shift) mod size`, on each axis.
void copyWrapped(Program &program, Node node, const Shape &shifts) {
  View from = bitsOf(*node.src[0]), to = bitsOf(node);
  require(from.elementCount() > 0, "there is nothing to wrap");
  Runs runs;
  for (size_t axis = 0; axis < runs.size(); ++axis) {
    int64_t size = from.size(axis), first = (size - shifts[axis] % size) % size;
    for (int64_t left = to.size(axis); left > 0; left -= runs[axis].back().count, first = 0)
      runs[axis].push_back({first, std::min(size - first, left)});
  }
  copyRuns(program, from, to, runs);
}

void scatterRows(Program &program, const View &x, const View &indices, const View &out) {
  auto arguments = [&](const View &rows) {
    return Arguments{{"out", out}, {"indices", indices}, {"x", rows}};
  };
  if (!program.tryLaunch({"scatter_rows"}, arguments(x)))
    program.launch({"scatter_rows"}, arguments(converted(program, x, f32)));
}

} // namespace

void lowerCopy(Program &program, Node node) {
  Node source = *node.src[0];
  if (source.type == node.type) {
    View blocks = readBlocks(program, source);
    return writeBlocks(program, node, [&](const View &to) { copy(program, blocks, to); });
  }
  View values = ggml_is_quantized(source.type) ? valuesOf(program, source, f32) : viewOf(source);
  if (!ggml_is_quantized(node.type))
    return copy(program, values, viewOf(node));
  // Narrow floats often lie halfway between two codes, where ggml's encoders disagree.
  require(values.dtype == f32, "only f32 is quantised");
  auto encode = [&](const View &out) {
    scatterRows(program, reshaped(program, values, out.shape()),
                countingTo(program, out.size(out.rank() - 2)), out);
  };
  if (std::optional<View> rows = rowsOf(program, node))
    encode(*rows);
  else
    writeRows(program, node, encode);
}

void lowerConcat(Program &program, Node node) {
  size_t axis = GGML_MAX_DIMS - 1 - node.op_params[0];
  writeBlocks(program, node, [&](const View &out) {
    int64_t done = 0;
    for (const ggml_tensor *source : {node.src[0], node.src[1]}) {
      if (ggml_is_empty(source))
        continue;
      View part = readBlocks(program, *source);
      copy(program, part, out.slice(axis, done, part.size(axis)));
      done += part.size(axis);
    }
  });
}

void lowerRepeat(Program &program, Node node) {
  View tile = bitsOf(*node.src[0]), out = inTiles(bitsOf(node), tile);
  copy(program, asTile(tile).broadcast(out.shape()), out);
}

void lowerUpscale(Program &program, Node node) {
  require(node.op_params[0] == GGML_SCALE_MODE_NEAREST, "the scaling is not to the nearest pixel");
  View from = viewOf(*node.src[0]), spread{from.buffer, from.byteOffset, from.dtype, {}};
  Shape sizes = shapeOf(node);
  for (size_t axis = 0; axis < from.rank(); ++axis) {
    require(from.size(axis) > 0 && sizes[axis] % from.size(axis) == 0, "a factor is no integer");
    spread.axes.insert(spread.axes.end(), {from.axes[axis], {sizes[axis] / from.size(axis), 0}});
  }
  // As the last axis, the few copies of a pixel would leave most of each tile empty.
  View out = reshaped(program, viewOf(node), spread.shape());
  require(out.buffer == viewOf(node).buffer, "the result is not contiguous");
  for (int64_t i = 0; i < spread.length(); ++i)
    copy(program, spread.at(7, i), out.at(7, i));
}

void lowerPad(Program &program, Node node) {
  const int32_t *sizes = node.op_params;
  View from = viewOf(*node.src[0]), out = viewOf(node);
  if (node.op == GGML_OP_PAD_REFLECT_1D) {
    Runs runs;
    for (size_t axis = 0; axis < runs.size(); ++axis)
      runs[axis] = {{0, from.size(axis)}};
    runs[3] = {{sizes[0], sizes[0], -1}, {0, from.length()}, {from.length() - 2, sizes[1], -1}};
    return copyRuns(program, from, out, runs);
  }
  Shape before{sizes[6], sizes[4], sizes[2], sizes[0]};
  if (bool isCircular = sizes[8]; isCircular)
    return copyWrapped(program, node, before);
  fill(program, out, 0);
  for (size_t axis = 0; axis < before.size(); ++axis) {
    int64_t first = std::max<int64_t>(before[axis], 0);
    int64_t end = std::min(before[axis] + from.size(axis), out.size(axis));
    if (end <= first)
      return;
    from = from.slice(axis, first - before[axis], end - first);
    out = out.slice(axis, first, end - first);
  }
  copy(program, from, out);
}

void lowerRoll(Program &program, Node node) {
  const int32_t *shifts = node.op_params;
  copyWrapped(program, node, {shifts[3], shifts[2], shifts[1], shifts[0]});
}

void lowerUpdate(Program &program, Node node) {
  View out = viewOf(node), update = viewOf(*node.src[1]), part = out;
  copy(program, viewOf(*node.src[0]), out);
  part.byteOffset += node.op_params[3];
  for (size_t axis = 0; axis < part.rank(); ++axis)
    part.axes[axis] = {update.size(axis),
                       axis < 3 ? node.op_params[2 - axis] / out.dtype.bytes : 1};
  if (node.op == GGML_OP_SET)
    copy(program, update, part);
  else
    map(program, "plus", part, {part, update});
}

void lowerGetRows(Program &program, Node node) {
  Node source = *node.src[0];
  View indices = indicesOf(*node.src[1]).at(0, 0), out = viewOf(node);
  std::optional<View> rows = rowsOf(program, source);
  View table = rows ? *rows : valuesOf(program, source, f32);
  if (program.tryLaunch({"gather_rows", "gather_integers"},
                        {{"x", table}, {"indices", indices}, {"out", out}}))
    return;
  for (int64_t outer = 0; outer < out.size(0); ++outer)
    for (int64_t inner = 0; inner < out.size(1); ++inner)
      program.launch({"embedding"}, {{"indices", indices.at(0, outer).at(0, inner)},
                                     {"w", table.at(0, outer).at(0, inner)},
                                     {"out", out.at(0, outer).at(0, inner)}});
}

void lowerSetRows(Program &program, Node node) {
  if (ggml_is_empty(node.src[0]))
    return;
  std::optional<View> out = rowsOf(program, node);
  require(out.has_value(), "a view cuts quantised rows");
  View x = viewOf(*node.src[0]), indices = indicesOf(*node.src[1]).at(0, 0);
  // The leading axes repeat those of the indices.
  auto inRepeats = [&](const View &view) {
    View tile = view;
    std::copy_n(indices.axes.begin(), 2, tile.axes.begin());
    return inTiles(view, tile).at(6, 0).at(4, 0);
  };
  scatterRows(program, inRepeats(x), asTile(indices).at(4, 0), inRepeats(*out));
}

} // namespace ggml_iron
