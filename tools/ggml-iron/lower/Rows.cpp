// Ops that work along rows: norms, softmax, reductions and sorting.

#include "lower/Lower.h"

#include <cmath>

namespace ggml_iron {
namespace {

const char *normEntry(Node norm) { return norm.op == GGML_OP_NORM ? "layer_norm" : "rms_norm"; }

/// A reduction's result, without the axis of one element that ggml keeps.
View oneForEachRow(Node node) { return viewOf(node).at(3, 0); }

} // namespace

void lowerNorm(Program &program, Node node) {
  program.launch(
      {normEntry(node)},
      {{"x", viewOf(*node.src[0])}, {"eps", floatParameter(node, 0)}, {"out", viewOf(node)}});
}

void lowerAffineNorm(Program &program, Node norm, Node weight, const ggml_tensor *bias, Node out) {
  program.launch({normEntry(norm)}, {{"x", viewOf(*norm.src[0])},
                                     {"weight", vectorOf(weight)},
                                     {"bias", bias ? std::optional(vectorOf(*bias)) : std::nullopt},
                                     {"eps", floatParameter(norm, 0)},
                                     {"out", viewOf(out)}});
}

void lowerGroupNorm(Program &program, Node node) {
  int64_t groups = node.op_params[0], channels = node.ne[2], pixels = node.ne[1] * node.ne[0];
  require(groups > 0, "there are no groups");
  int64_t each = (channels + groups - 1) / groups, inWholeGroups = channels / each * each;
  auto normalise = [&](int64_t first, int64_t count, int64_t size) {
    Shape rows{node.ne[3], count / size, size * pixels};
    std::optional<View> out = viewOf(node).slice(1, first, count).reshaped(rows);
    require(out.has_value(), "the result is not contiguous");
    View x = reshaped(program, viewOf(*node.src[0]).slice(1, first, count), rows);
    program.launch({"layer_norm"}, {{"x", x}, {"eps", floatParameter(node, 1)}, {"out", *out}});
  };
  normalise(0, inWholeGroups, each);
  if (int64_t rest = channels - inWholeGroups)
    normalise(inWholeGroups, rest, rest);
}

void lowerL2Norm(Program &program, Node node) {
  View x = viewOf(*node.src[0]), squares = program.scratch(f32, x.shape());
  View sums = program.scratch(f32, {x.size(0), x.size(1), x.size(2), 1});
  map(program, "square", squares, {x});
  program.launch({"sum"}, {{"x", squares}, {"out", sums.at(3, 0)}});
  map(program, "over_root", viewOf(node), {x, sums}, {floatParameter(node, 0)});
}

View slopesFor(Program &program, int64_t heads, float maxBias) {
  auto whole = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(heads)));
  std::vector<float> slopes(heads, 1);
  // Heads past the last power of two take slopes between those of the first.
  for (int64_t head = 0; head < heads && maxBias > 0; ++head)
    slopes[head] = std::exp2(-maxBias * (head < whole ? head + 1 : head - whole + 0.5) / whole);
  return program.constant(f32, slopes);
}

void lowerSoftmax(Program &program, Node node) {
  View x = viewOf(*node.src[0]), out = viewOf(node), logits = out;
  const ggml_tensor *mask = node.src[1], *sinks = node.src[2];
  float scale = floatParameter(node, 0);
  int64_t length = x.length();
  auto byHead = [&](View vector) {
    vector.axes.insert(vector.axes.end(), 2, {1, 0});
    return vector;
  };
  if (sinks) {
    // A sink is one more logit. Unused ones after it keep the rows aligned.
    Shape shape = x.shape();
    shape.back() = GGML_PAD(length + 1, 4);
    logits = program.scratch(f32, shape).slice(3, 0, length + 1);
    View last = logits.slice(3, length, 1);
    copy(program, byHead(vectorOf(*sinks)).broadcast(last.shape()), last);
  }
  View scores = logits.slice(3, 0, length);
  if (mask) {
    View terms = viewOf(*mask).slice(2, 0, x.size(2));
    View slopes = byHead(slopesFor(program, x.size(1), floatParameter(node, 1)));
    map(program, "masked", inTiles(scores, terms),
        {inTiles(x, terms), asTile(terms), inTiles(slopes.broadcast(x.shape()), terms)}, {scale});
  } else if (sinks || scale != 1) {
    map(program, "affine", scores, {x}, {scale, 0});
  } else {
    return program.launch({"softmax"}, {{"x", x}, {"out", out}});
  }
  program.launch({"softmax"}, {{"x", logits}, {"out", logits}});
  copy(program, scores, out);
}

void lowerReduction(Program &program, Node node) {
  View x = viewOf(*node.src[0]);
  switch (node.op) {
  case GGML_OP_CUMSUM:
    return program.launch({"cumsum"}, {{"x", x}, {"out", viewOf(node)}});
  case GGML_OP_ARGMAX:
    return program.launch({"argmax"}, {{"x", x.at(0, 0).at(0, 0)}, {"out", vectorOf(node)}});
  case GGML_OP_SUM:
    require(ggml_is_contiguous_rows(node.src[0]), "ggml defines no sum of strided rows");
    x = reshaped(program, x, {1, 1, 1, x.elementCount()});
    [[fallthrough]];
  default:
    program.launch({"sum"}, {{"x", x}, {"out", oneForEachRow(node)}});
    if (node.op == GGML_OP_MEAN)
      map(program, "affine", viewOf(node), {viewOf(node)}, {1.0f / x.length(), 0});
  }
}

void lowerArgsort(Program &program, Node node) {
  program.launch({"argsort"}, {{"x", viewOf(*node.src[0])},
                               {"descending", node.op_params[0] == GGML_SORT_ORDER_DESC},
                               {"out", viewOf(node)}});
}

void lowerTopK(Program &program, Node x, Node indices) {
  program.launch({"topk"}, {{"x", viewOf(x)},
                            {"k", indices.ne[0]},
                            {"values", program.scratch(f32, shapeOf(indices))},
                            {"indices", viewOf(indices)}});
}

} // namespace ggml_iron
