// ROPE. The host works out each pair's rate, and the angles are shared by all of a graph's layers.

#include "lower/Lower.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ggml_iron {
namespace {

constexpr int kPositionAxes = 4;

class Rotation {
public:
  Rotation(Program &program, Node rope)
      : program(program), rope(rope), mode(rope.op_params[2]),
        pairs(mode == GGML_ROPE_TYPE_VISION ? rope.ne[0] / 2 : rope.op_params[1] / 2) {
    require(pairs > 0, "nothing is turned");
    require(!hasSections() || sectionPairs() > 0, "the sections are empty");
  }

  int64_t firstColumn() const { return rope.op_params[15]; }
  int64_t width() const { return 2 * pairs; }
  bool isInterleaved() const { return mode == GGML_ROPE_TYPE_NORMAL; }
  bool hasSections() const { return mode & GGML_ROPE_TYPE_MROPE; }

  /// YaRN lengthens what it turns.
  float magnitude() const {
    return floatParameter(rope, 8) * (yarnWeight() == 0 ? 1 : 1 - 0.1f * std::log(stretch()));
  }

  /// Radians a position, for each pair.
  View frequencies() {
    if (!rope.src[2])
      return rates();
    return program.shared(keyFor("frequencies"), f32, {pairs}, [&](const View &out) {
      map(program, "over", out, {rates(), divisors()});
    });
  }

  /// With a row for each token.
  View table(const char *function, float factor) {
    return program.shared(keyFor(function), f32, {rope.ne[2], pairs}, [&](const View &out) {
      map(program, function, out, {positions(), rates(), divisors()}, {factor});
    });
  }

private:
  int32_t sectionPairs() const { return std::reduce(rope.op_params + 11, rope.op_params + 15); }
  float stretch() const { return floatParameter(rope, 6); }
  float yarnWeight() const { return floatParameter(rope, 7); }

  std::string keyFor(std::string purpose) const {
    appendBytes(purpose, rope.op, rope.op_params, pairs);
    program.identify(rope.src[1], purpose);
    program.identify(rope.src[2], purpose);
    return purpose;
  }

  /// Which of a token's positions turns a pair, and the pair's place in the series of rates.
  std::pair<int32_t, int64_t> sourceOf(int64_t pair) const {
    if (!hasSections())
      return {0, pair};
    const int32_t *sections = rope.op_params + 11;
    int64_t place = pair % sectionPairs();
    if (mode == GGML_ROPE_TYPE_IMROPE)
      return {place < 3 * sections[place % 3] ? place % 3 : 3, pair};
    int32_t axis = 0;
    while (place >= sections[axis])
      place -= sections[axis++];
    return {axis, mode == GGML_ROPE_TYPE_VISION ? place : pair};
  }

  View rates() {
    return program.shared(keyFor("rates"), [&] {
      int32_t turned = rope.op_params[1];
      double base = floatParameter(rope, 5);
      float ramp[2];
      ggml_rope_yarn_corr_dims(turned, rope.op_params[4], base, floatParameter(rope, 9),
                               floatParameter(rope, 10), ramp);
      std::vector<float> values(pairs);
      for (int64_t pair = 0; pair < pairs; ++pair) {
        float along = (pair - ramp[0]) / std::max(ramp[1] - ramp[0], 0.001f);
        float unstretched = yarnWeight() == 0 ? 0 : yarnWeight() * std::clamp(1 - along, 0.f, 1.f);
        values[pair] = std::pow(base, -2.0 * sourceOf(pair).second / turned) *
                       std::lerp(stretch(), 1.0f, unstretched);
      }
      return program.constant(f32, values);
    });
  }

  View divisors() {
    if (!rope.src[2])
      return program.constant(f32, std::vector{1.0f});
    require(rope.src[2]->ne[0] >= pairs, "some pairs have no frequency factor");
    return vectorOf(*rope.src[2]).slice(0, 0, pairs);
  }

  /// `(tokens, pairs)`, or with one column for all.
  View positions() {
    int64_t tokens = rope.ne[2];
    Shape shape{hasSections() ? pairs : 1, tokens};
    auto choose = [&](const View &out) {
      View given = vectorOf(*rope.src[1]);
      if (!hasSections())
        return copy(program, given, out);
      std::vector<int32_t> axes(pairs);
      for (int64_t pair = 0; pair < pairs; ++pair)
        axes[pair] = sourceOf(pair).first;
      View byAxes = reshaped(program, converted(program, given, f32), {kPositionAxes, tokens});
      program.launch({"gather_rows"},
                     {{"x", byAxes}, {"indices", program.constant(i32, axes)}, {"out", out}});
    };
    return program.shared(keyFor("positions"), f32, shape, choose).permuted({1, 0});
  }

  Program &program;
  Node rope;
  int32_t mode;
  int64_t pairs;
};

/// ggml has heads inside tokens, and the library tokens inside heads.
View byHeads(Node tensor) { return viewOf(tensor).permuted({0, 2, 1, 3}); }

std::optional<View> weightOf(const std::optional<Norm> &norm) {
  return norm ? std::optional(vectorOf(norm->weight)) : std::nullopt;
}

} // namespace

void lowerRope(Program &program, Node node, const std::optional<Norm> &norm) {
  if (!norm && node.op_params[1] == 0)
    return copy(program, viewOf(*node.src[0]), viewOf(node));
  Rotation rotation(program, node);
  View x = byHeads(norm ? norm->x : *node.src[0]), out = byHeads(node);
  int64_t first = rotation.firstColumn(), end = first + rotation.width();
  require(!norm || rotation.width() == x.length(), "the norm is of more than is turned");
  float magnitude = rotation.magnitude();
  View cos = rotation.table("cosine_at", magnitude);
  View sin = rotation.table("sine_at", node.op == GGML_OP_ROPE_BACK ? -magnitude : magnitude);
  View turned = out.slice(3, first, rotation.width());
  View wide = turned.dtype == f32 ? turned : program.scratch(f32, turned.shape());
  program.launch({"rope"}, {{"x", converted(program, x.slice(3, first, rotation.width()), f32)},
                            {"base", 1.0f},
                            {"interleaved", rotation.isInterleaved()},
                            {"cos", cos},
                            {"sin", sin},
                            {"norm_weight", weightOf(norm)},
                            {"eps", norm ? norm->eps : 0.0f},
                            {"out", wide}});
  copy(program, wide, turned);
  copy(program, x.slice(3, 0, first), out.slice(3, 0, first));
  copy(program, x.slice(3, end, x.length() - end), out.slice(3, end, x.length() - end));
}

void lowerRopeIntoCache(Program &program, Node rope, const std::optional<Norm> &norm,
                        Node setRows) {
  Rotation rotation(program, rope);
  View k = byHeads(norm ? norm->x : *rope.src[0]);
  int64_t heads = k.size(1), tokens = k.size(2);
  require(rotation.width() == k.length() && !rotation.hasSections() && rotation.magnitude() == 1,
          "the rotation needs tables");
  Node rows = *setRows.src[0];
  require(k.size(0) == 1 && shapeOf(rows) == Shape{1, 1, tokens, heads * k.length()} &&
              ggml_is_contiguous(&rows),
          "a token is not one row of the cache");
  // Each row of the cache is a page, and the indices are their table.
  std::optional<View> pages = viewOf(setRows).reshaped({setRows.ne[1], heads, 1, k.length()});
  require(pages.has_value(), "the cache's rows cannot be cut into heads");
  std::string key = "indices";
  program.identify(setRows.src[1], key);
  View table = indicesOf(*setRows.src[1]).at(0, 0).at(0, 0);
  if (tokens > 1) {
    const View halves = table;
    table = program.shared(key, i32, {1, tokens},
                           [&](const View &dense) { copy(program, halves, dense); });
  }
  program.launch({"rope_cache_write"}, {{"k_cache", *pages},
                                        {"k", k},
                                        {"start", countingTo(program, 1)},
                                        {"base", 1.0f},
                                        {"interleaved", rotation.isInterleaved()},
                                        {"positions", viewOf(*rope.src[1]).at(0, 0).at(0, 0)},
                                        {"frequencies", rotation.frequencies()},
                                        {"k_norm_weight", weightOf(norm)},
                                        {"eps", norm ? norm->eps : 0.0f},
                                        {"page_table", table}});
}

} // namespace ggml_iron
