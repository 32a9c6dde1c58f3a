// Convolutions and recurrent layers.

#include "lower/Lower.h"

#include <algorithm>
#include <cmath>

namespace ggml_iron {
namespace {

/// ggml lists strides, paddings and dilations, each across and then down.
Arguments windowOf(Node node, bool hasHeight = true) {
  const int32_t *steps = node.op_params;
  return {{"stride_w", steps[0]},   {"stride_h", hasHeight ? steps[1] : 1},
          {"padding_w", steps[2]},  {"padding_h", hasHeight ? steps[3] : 0},
          {"dilation_w", steps[4]}, {"dilation_h", hasHeight ? steps[5] : 1}};
}

/// A recurrent op's result is its outputs, and then its states after each of its last tokens, the
/// latest first. `advance` takes a range of tokens from one state, or else the op's own, to
/// another.
void runWithSnapshots(
    Node node, const Shape &outputs, const Shape &state,
    const std::function<void(int64_t first, const View &out, const std::optional<View> &before,
                             const View &after)> &advance) {
  View whole = viewOf(node), out = View::dense(whole.buffer, whole.byteOffset, f32, outputs);
  int64_t tokens = out.size(1), count = std::clamp<int64_t>(node.op_params[0], 1, tokens);
  Shape stacked = state;
  stacked.insert(stacked.begin(), count);
  View states =
      View::dense(whole.buffer, whole.byteOffset + out.elementCount() * f32.bytes, f32, stacked);
  advance(0, out.slice(1, 0, tokens - count + 1), std::nullopt, states.at(0, count - 1));
  for (int64_t back = count - 1; back > 0; --back)
    advance(tokens - back, out.slice(1, tokens - back, 1), states.at(0, back),
            states.at(0, back - 1));
}

} // namespace

void lowerConvolution(Program &program, Node node) {
  View x = viewOf(*node.src[1]), weight = converted(program, viewOf(*node.src[0]), f32);
  Arguments arguments = windowOf(node);
  arguments.insert(arguments.end(), {{"x", x},
                                     {"weight", weight},
                                     {"groups", node.op == GGML_OP_CONV_2D_DW ? x.size(1) : 1},
                                     {"out", viewOf(node)}});
  program.launch({"conv2d"}, arguments);
}

void lowerUnfold(Program &program, Node node) {
  bool hasHeight = node.op_params[6] == 1;
  View x = viewOf(*node.src[1]), out = viewOf(node);
  if (!hasHeight) {
    require(x.size(0) == 1, "a signal has four axes");
    x = x.permuted({1, 2, 0, 3});
    out = out.permuted({1, 0, 2, 3});
  }
  Arguments arguments = windowOf(node, hasHeight);
  arguments.insert(arguments.end(), {{"x", converted(program, x, f32)},
                                     {"kernel_h", hasHeight ? node.src[0]->ne[1] : 1},
                                     {"kernel_w", node.src[0]->ne[0]},
                                     {"out", out}});
  program.launch({"image_patches"}, arguments);
}

void lowerCausalConvolution(Program &program, Node node, const char *activation, Node out) {
  View x = viewOf(*node.src[0]).at(0, 0), weight = viewOf(*node.src[1]).at(0, 0);
  int64_t earlier = weight.length() - 1;
  // The call updates its state, and ggml's input must stay as it is.
  View state = program.scratch(f32, {x.size(0), x.size(1), earlier});
  copy(program, x.slice(2, 0, earlier), state);
  program.launch({"conv1d"}, {{"x", x.slice(2, earlier, x.length() - earlier)},
                              {"weight", weight.permuted({1, 0, 2})},
                              {"activation", activation},
                              {"out", viewOf(out).at(0, 0).permuted({0, 2, 1})},
                              {"state", state}});
}

void lowerSelectiveScan(Program &program, Node node) {
  View initial = viewOf(*node.src[0]), u = viewOf(*node.src[1]);
  require(u.size(1) > 0, "there are no tokens");
  Shape state = initial.shape();
  state[0] = u.size(0);
  runWithSnapshots(
      node, u.shape(), state, [&](int64_t first, auto &out, auto &before, auto &after) {
        auto tokens = [&](const View &view) { return view.slice(1, first, out.size(1)); };
        program.launch(
            {"selective_scan"},
            {{"u", tokens(u)},
             {"delta", tokens(viewOf(*node.src[2]).at(0, 0))},
             {"A", viewOf(*node.src[3]).at(0, 0).at(0, 0)},
             {"B", tokens(viewOf(*node.src[4]))},
             {"C", tokens(viewOf(*node.src[5]))},
             {"initial_state", before.value_or(initial)},
             {"state_indices", before ? countingTo(program, u.size(0)) : vectorOf(*node.src[6])},
             {"out", out},
             {"final_state", after}});
      });
}

void lowerDeltaRule(Program &program, Node node) {
  View v = viewOf(*node.src[2]);
  require(node.src[3]->ne[0] == 1, "each key has a decay of its own");
  require(v.size(1) > 0 && node.src[0]->ne[1] > 0, "there are no tokens or no heads");
  auto forEachSequence = [&](Node tensor) {
    return viewOf(tensor).broadcast({v.size(0), v.size(1), tensor.ne[1], tensor.ne[0]});
  };
  View q = forEachSequence(*node.src[0]), k = forEachSequence(*node.src[1]);
  View g = viewOf(*node.src[3]).at(3, 0), beta = viewOf(*node.src[4]).at(3, 0);
  Shape state{v.size(0), v.size(2), v.length(), v.length()};
  View initial = reshaped(program, viewOf(*node.src[5]), state);
  int64_t heads = q.size(2);
  runWithSnapshots(
      node, v.shape(), state, [&](int64_t first, auto &out, auto &before, auto &after) {
        // Head h of v goes with head h % heads of q and k, so each round of them is a call.
        for (int64_t head = 0; head < v.size(2); head += heads) {
          auto tokens = [&](const View &view) { return view.slice(1, first, out.size(1)); };
          auto own = [&](const View &view) { return tokens(view).slice(2, head, heads); };
          auto keysFirst = [&](const View &states) {
            return states.slice(1, head, heads).permuted({0, 1, 3, 2});
          };
          program.launch({"gated_delta_rule"},
                         {{"q", tokens(q)},
                          {"k", tokens(k)},
                          {"v", own(v)},
                          {"g", own(g)},
                          {"beta", own(beta)},
                          {"scale", 1 / std::sqrt(static_cast<float>(v.length()))},
                          {"initial_state", keysFirst(before.value_or(initial))},
                          {"out", out.slice(2, head, heads)},
                          {"final_state", keysFirst(after)}});
        }
      });
}

} // namespace ggml_iron
