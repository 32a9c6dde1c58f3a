// FLASH_ATTN_EXT, and the scores by which sparse attention picks its keys.

#include "lower/Lower.h"
#include "lower/Quantised.h"

#include <algorithm>
#include <cmath>

namespace ggml_iron {
namespace {

struct HeadSizes {
  int64_t keys, values;
};
/// What a head is padded to if no entry has its own sizes.
constexpr HeadSizes kPaddedSizes[] = {{64, 64}, {128, 128}, {256, 256}, {576, 512}};

/// The indexer's products wait in scratch, this many at a time.
constexpr int64_t kMostProducts = 1 << 24;

constexpr Entries kPlain = {"attention", "attention_192", "attention_576"};
constexpr Entries kWithSinks = {"sink_attention"};
constexpr Entries kGeneral = {"any_attention", "any_attention_576", "exact_attention",
                              "exact_attention_576"};

/// One call's tensors, as `attention` takes them.
struct Heads {
  View q, k, v, mask, out;

  /// Not yet filled.
  Heads padded(Program &program, HeadSizes sizes) const {
    auto room = [&](const View &view, int64_t length) {
      Shape shape = view.shape();
      shape.back() = length;
      return length == view.length() ? view : program.scratch(view.dtype, shape);
    };
    return {room(q, sizes.keys), room(k, sizes.keys), room(v, sizes.values), mask,
            room(out, sizes.values)};
  }
};

/// The leanest entries that have the node's options, with their arguments, if any takes the heads.
std::optional<std::pair<Entries, Arguments>> callFor(Program &program, Node node,
                                                     const Heads &heads) {
  float maxBias = floatParameter(node, 1), softcap = floatParameter(node, 2);
  int64_t count = heads.q.size(1);
  Arguments arguments{
      {"q", heads.q},     {"k", heads.k},    {"v", heads.v}, {"mask", heads.mask},
      {"out", heads.out}, {"causal", false}, {"window", 0},  {"scale", floatParameter(node, 0)}};
  const ggml_tensor *sinks = node.src[4];
  if (sinks)
    arguments.emplace_back("sinks", vectorOf(*sinks));
  Entries lean = sinks ? kWithSinks : kPlain;
  if (maxBias <= 0 && softcap == 0 && program.accepts(lean, arguments))
    return {{lean, arguments}};
  if (!sinks)
    arguments.emplace_back("sinks", program.constant(f32, std::vector(count, -INFINITY)));
  arguments.insert(arguments.end(),
                   {{"softcap", softcap}, {"mask_scales", slopesFor(program, count, maxBias)}});
  if (program.accepts(kGeneral, arguments))
    return {{kGeneral, arguments}};
  return std::nullopt;
}

void pad(Program &program, const View &from, const View &to) {
  copy(program, from, to.slice(3, 0, from.length()));
  fill(program, to.slice(3, from.length(), to.length() - from.length()), 0);
}

void attend(Program &program, Node node, const Heads &heads) {
  if (auto call = callFor(program, node, heads))
    return program.launch(call->first, call->second);
  int64_t mark = program.scratchMark();
  for (HeadSizes sizes : kPaddedSizes) {
    if (sizes.keys < heads.k.length() || sizes.values < heads.v.length())
      continue;
    program.rewindScratch(mark);
    Heads wide = heads.padded(program, sizes);
    if (auto call = callFor(program, node, wide)) {
      pad(program, heads.q, wide.q);
      pad(program, heads.k, wide.k);
      pad(program, heads.v, wide.v);
      program.launch(call->first, call->second);
      return copy(program, wide.out.slice(3, 0, heads.out.length()), heads.out);
    }
  }
  throw Unsupported("no attention in the bundle suits these heads");
}

bool fitsHalves(Node cache) { return cache.type == GGML_TYPE_F16 || ggml_is_quantized(cache.type); }

} // namespace

void lowerAttention(Program &program, Node node) {
  Node keys = *node.src[1], values = *node.src[2];
  require(!ggml_is_empty(&keys), "there are no keys");
  DType dtype = fitsHalves(keys) && fitsHalves(values) ? f16 : f32;
  View q = valuesOf(program, *node.src[0], f32), out = viewOf(node).permuted({0, 2, 1, 3});
  View k = valuesOf(program, keys, dtype), v = valuesOf(program, values, dtype);
  // Every entry takes a mask. One that hides nothing costs next to nothing.
  View mask =
      node.src[3]
          ? viewOf(*node.src[3]).slice(2, 0, q.size(2))
          : program.constant(f16, std::vector<uint16_t>(k.size(2))).broadcast({1, 1, 1, k.size(2)});
  int64_t batch = q.size(0);
  if (k.size(0) == batch && v.size(0) == batch && (mask.size(0) == batch || mask.size(0) == 1))
    return attend(program, node, {q, k, v, mask, out});
  int64_t mark = program.scratchMark();
  for (int64_t item = 0; item < batch; ++item) {
    auto own = [&](const View &view) { return view.slice(0, item / (batch / view.size(0)), 1); };
    program.rewindScratch(mark);
    attend(program, node,
           {own(q), own(k), own(v), mask.slice(0, item % mask.size(0), 1), own(out)});
  }
}

void lowerIndexer(Program &program, Node node) {
  View q = viewOf(*node.src[0]), k = valuesOf(program, *node.src[1], f32).at(2, 0);
  View weights = viewOf(*node.src[2]).at(1, 0), mask = viewOf(*node.src[3]).at(1, 0);
  View out = viewOf(node).at(1, 0);
  int64_t tokens = q.size(1), heads = q.size(2), keys = k.size(1);
  int64_t step = std::clamp<int64_t>(kMostProducts / std::max<int64_t>(heads * keys, 1), 1, tokens);
  View room = program.scratch(f32, {step, heads, keys});
  for (int64_t item = 0; item < q.size(0); ++item) {
    for (int64_t first = 0; first < tokens; first += step) {
      int64_t count = std::min(step, tokens - first);
      auto own = [&](const View &view) {
        return view.at(0, item % view.size(0)).slice(0, first, count);
      };
      View products = room.slice(0, 0, count);
      program.launch({"exact_linear"}, {{"x", own(q)}, {"w", k.at(0, item)}, {"out", products}});
      map(program, "relu", products, {products});
      copy(program, own(mask), own(out));
      program.launch(
          {"expert_sum"},
          {{"x", products}, {"weights", own(weights)}, {"out", own(out)}, {"residual", own(out)}});
    }
  }
}

} // namespace ggml_iron
