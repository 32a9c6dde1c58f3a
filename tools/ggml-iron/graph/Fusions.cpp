#include "graph/Fusions.h"

#include "device/Memory.h"
#include "lower/Lower.h"

#include <algorithm>

namespace ggml_iron {
namespace {

Nodes operator+(Nodes some, const Nodes &more) {
  some.insert(some.end(), more.begin(), more.end());
  return some;
}

/// Each method adds the fusions of one pattern that ends in `result`.
class Matcher {
public:
  Matcher(const Graph &graph, Node result) : graph(graph), result(result) {}

  void affineNorm();
  void normedProduct() { product(result, {}, {}); }
  void productAndAddend();
  void gatedProducts();
  void normedRope();
  void ropeIntoCache();
  void activatedConvolution();
  void expertSum();
  void leadingIndices();
  void clampedDivisor();

  std::vector<Fusion> found;

private:
  void add(Nodes bypassed, std::function<void(Program &)> lower,
           const ggml_tensor *inPlace = nullptr) {
    found.push_back({&result, std::move(bypassed), std::move(lower), inPlace});
  }
  /// Whether it is such a node, whose one use is the pattern's.
  bool isOwn(Node tensor, ggml_op op) const { return tensor.op == op && graph.hasOneUse(tensor); }
  std::optional<Norm> normIn(Node scaled) const;
  void product(Node node, Epilogue epilogue, const Nodes &bypassed);

  const Graph &graph;
  Node result;
};

/// Other nodes may use it too, since working it out again costs less than waiting for it.
std::optional<Norm> Matcher::normIn(Node scaled) const {
  if (scaled.op != GGML_OP_MUL || !graph.contains(scaled) || scaled.view_src ||
      !isOwn(*scaled.src[0], GGML_OP_RMS_NORM))
    return std::nullopt;
  return Norm{*scaled.src[0]->src[0], *scaled.src[1], floatParameter(*scaled.src[0], 0)};
}

void Matcher::affineNorm() {
  const ggml_tensor *scaled = &result, *bias = nullptr;
  Nodes bypassed;
  if (result.op == GGML_OP_ADD) {
    scaled = result.src[0], bias = result.src[1], bypassed = {scaled};
    if (!isOwn(*scaled, GGML_OP_MUL))
      return;
  }
  Node norm = *scaled->src[0];
  if (isOwn(norm, GGML_OP_NORM) || (!bias && isOwn(norm, GGML_OP_RMS_NORM)))
    add(
        bypassed + Nodes{&norm},
        [&norm, scaled, bias, &out = result](Program &program) {
          lowerAffineNorm(program, norm, *scaled->src[1], bias, out);
        },
        norm.src[0]);
}

void Matcher::product(Node node, Epilogue epilogue, const Nodes &bypassed) {
  auto lowering = [&](const Epilogue &whole) {
    return [&node, whole, &out = result](Program &program) {
      lowerFusedProduct(program, node, whole, out);
    };
  };
  Node rows = *node.src[1];
  if (std::optional<Norm> norm = normIn(rows); norm && epilogue.addend != &rows)
    add(bypassed + Nodes{&rows, rows.src[0]},
        lowering({norm, epilogue.addend, epilogue.activation, epilogue.up}));
  if (!bypassed.empty())
    add(bypassed, lowering(epilogue), epilogue.addend);
}

void Matcher::productAndAddend() {
  for (int side : {0, 1}) {
    Node node = *result.src[side];
    if (isOwn(node, GGML_OP_MUL_MAT))
      return product(node, {.addend = result.src[1 - side]}, {&node});
  }
}

void Matcher::gatedProducts() {
  const ggml_tensor *gate = result.src[0], *up = result.src[1];
  ggml_glu_op op = ggml_get_glu_op(&result);
  if (up && (op == GGML_GLU_OP_SWIGLU || op == GGML_GLU_OP_GEGLU) &&
      isOwn(*gate, GGML_OP_MUL_MAT) && isOwn(*up, GGML_OP_MUL_MAT) && gate->src[1] == up->src[1])
    product(*gate, {.activation = op == GGML_GLU_OP_SWIGLU ? "silu" : "gelu_tanh", .up = up},
            {gate, up});
}

void Matcher::normedRope() {
  Node scaled = *result.src[0];
  if (std::optional<Norm> norm = normIn(scaled); norm && graph.hasOneUse(scaled))
    add(
        {&scaled, scaled.src[0]},
        [&rope = result, norm](Program &program) { lowerRope(program, rope, norm); }, &norm->x);
}

void Matcher::ropeIntoCache() {
  Node rows = *result.src[0];
  if (!(isOwn(rows, GGML_OP_VIEW) || isOwn(rows, GGML_OP_RESHAPE)) ||
      !isOwn(*rows.src[0], GGML_OP_ROPE))
    return;
  Node rope = *rows.src[0], scaled = *rope.src[0];
  auto lowering = [&](const std::optional<Norm> &norm) {
    return [&rope, norm, &setRows = result](Program &program) {
      lowerRopeIntoCache(program, rope, norm, setRows);
    };
  };
  if (std::optional<Norm> norm = normIn(scaled); norm && graph.hasOneUse(scaled))
    add({&rows, &rope, &scaled, scaled.src[0]}, lowering(norm), result.src[2]);
  add({&rows, &rope}, lowering(std::nullopt), result.src[2]);
}

void Matcher::activatedConvolution() {
  Node node = *result.src[0];
  if (ggml_get_unary_op(&result) == GGML_UNARY_OP_SILU && isOwn(node, GGML_OP_SSM_CONV))
    add({&node}, [&node, &out = result](Program &program) {
      lowerCausalConvolution(program, node, "silu", out);
    });
}

/// `((parts[0] + parts[1]) + ...) + residual`, where the parts are views of `x * weights`.
void Matcher::expertSum() {
  for (const ggml_tensor *residual : {(ggml_tensor *)nullptr, result.src[1], result.src[0]}) {
    const ggml_tensor *sum = &result;
    Nodes bypassed, parts;
    if (residual) {
      sum = result.src[residual == result.src[0]];
      if (!isOwn(*sum, GGML_OP_ADD))
        continue;
      bypassed = {sum};
    }
    for (; isOwn(*sum->src[0], GGML_OP_ADD); bypassed.push_back(sum = sum->src[0]))
      parts.insert(parts.begin(), sum->src[1]);
    parts.insert(parts.begin(), {sum->src[0], sum->src[1]});
    const ggml_tensor *weighted = parts.front()->src[0];
    auto isPart = [&](const ggml_tensor *part) {
      return isOwn(*part, GGML_OP_VIEW) && part->src[0] == weighted;
    };
    if (!std::ranges::all_of(parts, isPart) || weighted->op != GGML_OP_MUL ||
        !graph.isInternal(*weighted) || graph.usersOf(*weighted).size() != parts.size())
      continue;
    add(
        bypassed + parts + Nodes{weighted},
        [weighted, parts, residual, &out = result](Program &program) {
          lowerExpertSum(program, *weighted, parts, residual, out);
        },
        residual);
  }
}

/// A sort of which only the first columns are read, as in routing. A softmax changes no order.
void Matcher::leadingIndices() {
  if (!graph.hasOneUse(result) || result.op_params[0] != GGML_SORT_ORDER_DESC)
    return;
  Node leading = *graph.usersOf(result).front(), scores = *result.src[0];
  auto lowering = [&](Node x) {
    return [&x, &leading, &order = result](Program &program) {
      require(leading.op == GGML_OP_VIEW && leading.view_offs == 0 &&
                  leading.ne[0] <= order.ne[0] &&
                  std::equal(order.nb, order.nb + GGML_MAX_DIMS, leading.nb) &&
                  std::equal(order.ne + 1, order.ne + GGML_MAX_DIMS, leading.ne + 1),
              "more than the first columns are read");
      lowerTopK(program, x, leading);
    };
  };
  if (scores.op == GGML_OP_SOFT_MAX && graph.contains(scores) && !scores.view_src &&
      !scores.src[1] && floatParameter(scores, 0) > 0)
    add({&scores}, lowering(*scores.src[0]));
  add({}, lowering(scores));
}

void Matcher::clampedDivisor() {
  Node clamp = *result.src[1];
  if (isOwn(clamp, GGML_OP_CLAMP))
    add(
        {&clamp},
        [&clamp, &out = result](Program &program) {
          View tile = viewOf(*clamp.src[0]);
          map(program, "over_clamped", inTiles(viewOf(out), tile),
              {inTiles(viewOf(*out.src[0]), tile), asTile(tile)},
              {floatParameter(clamp, 0), floatParameter(clamp, 1)});
        },
        result.src[0]);
}

/// Whether a bypassed node's result, or one of its inputs, is written to before the fusion's turn.
bool isDisturbed(const Graph &graph, const Fusion &fusion) {
  for (const ggml_tensor *node : fusion.bypassed) {
    Nodes touched = sourcesOf(*node) + Nodes{node};
    for (size_t at = graph.indexOf(*node); at < graph.indexOf(*fusion.result); ++at) {
      Node other = *graph.nodes[at];
      auto isWritten = [&](const ggml_tensor *each) { return &ownerOf(*each) == other.view_src; };
      if (writesElsewhere(other) && std::ranges::any_of(touched, isWritten))
        return true;
    }
  }
  return false;
}

} // namespace

Nodes Fusion::inputs() const {
  Nodes all = sourcesOf(*result);
  for (const ggml_tensor *node : bypassed)
    all = all + sourcesOf(*node);
  std::erase_if(all, [&](const ggml_tensor *each) { return std::ranges::count(bypassed, each); });
  return all;
}

std::vector<Fusion> fusionsFor(const Graph &graph, Node node) {
  Matcher matcher(graph, node);
  switch (node.op) {
  case GGML_OP_ADD:
    matcher.expertSum();
    matcher.productAndAddend();
    matcher.affineNorm();
    break;
  case GGML_OP_MUL:
    matcher.affineNorm();
    break;
  case GGML_OP_DIV:
    matcher.clampedDivisor();
    break;
  case GGML_OP_MUL_MAT:
    matcher.normedProduct();
    break;
  case GGML_OP_GLU:
    matcher.gatedProducts();
    break;
  case GGML_OP_UNARY:
    matcher.activatedConvolution();
    break;
  case GGML_OP_ROPE:
    matcher.normedRope();
    break;
  case GGML_OP_SET_ROWS:
    matcher.ropeIntoCache();
    break;
  case GGML_OP_ARGSORT:
    matcher.leadingIndices();
    break;
  default:
    break;
  }
  std::erase_if(matcher.found, [&](const Fusion &each) { return isDisturbed(graph, each); });
  return std::move(matcher.found);
}

} // namespace ggml_iron
