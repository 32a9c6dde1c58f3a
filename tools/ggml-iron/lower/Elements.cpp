// Ops that work on each element alone.

#include "lower/Lower.h"

#include <cmath>

namespace ggml_iron {
namespace {

const char *unaryFunction(ggml_unary_op op) {
  static const std::map<ggml_unary_op, const char *> functions = {
      {GGML_UNARY_OP_ABS, "absolute"},
      {GGML_UNARY_OP_SGN, "sign"},
      {GGML_UNARY_OP_NEG, "negative"},
      {GGML_UNARY_OP_STEP, "step"},
      {GGML_UNARY_OP_TANH, "tanh"},
      {GGML_UNARY_OP_ELU, "elu"},
      {GGML_UNARY_OP_RELU, "relu"},
      {GGML_UNARY_OP_SIGMOID, "sigmoid"},
      {GGML_UNARY_OP_GELU, "gelu_tanh"},
      {GGML_UNARY_OP_GELU_QUICK, "gelu_quick"},
      {GGML_UNARY_OP_SILU, "silu"},
      {GGML_UNARY_OP_HARDSWISH, "hardswish"},
      {GGML_UNARY_OP_HARDSIGMOID, "hardsigmoid"},
      {GGML_UNARY_OP_EXP, "exp"},
      {GGML_UNARY_OP_EXPM1, "expm1"},
      {GGML_UNARY_OP_SOFTPLUS, "softplus"},
      {GGML_UNARY_OP_GELU_ERF, "gelu"},
      {GGML_UNARY_OP_FLOOR, "floor"},
      {GGML_UNARY_OP_CEIL, "ceil"},
      {GGML_UNARY_OP_ROUND, "round_away"},
      {GGML_UNARY_OP_TRUNC, "trunc"}};
  require(functions.contains(op), "the back end has no such function");
  return functions.at(op);
}

} // namespace

void lowerUnary(Program &program, Node node) {
  auto apply = [&](const char *function, int firstScalar = 0, int scalarCount = 0) {
    std::vector<float> scalars(scalarCount);
    for (int i = 0; i < scalarCount; ++i)
      scalars[i] = floatParameter(node, firstScalar + i);
    map(program, function, viewOf(node), {viewOf(*node.src[0])}, scalars);
  };
  switch (node.op) {
  case GGML_OP_SQR:
    return apply("square");
  case GGML_OP_SQRT:
    return apply("sqrt");
  case GGML_OP_LOG:
    return apply("log");
  case GGML_OP_SIN:
    return apply("sin");
  case GGML_OP_COS:
    return apply("cos");
  case GGML_OP_SCALE:
    return apply("affine", 0, 2);
  case GGML_OP_CLAMP:
    return apply("clamp", 0, 2);
  case GGML_OP_LEAKY_RELU:
    return apply("leaky_relu", 0, 1);
  default:
    ggml_unary_op op = ggml_get_unary_op(&node);
    return op == GGML_UNARY_OP_XIELU ? apply("xielu", 1, 4) : apply(unaryFunction(op));
  }
}

void lowerBinary(Program &program, Node node) {
  const char *function = node.op == GGML_OP_SUB   ? "minus"
                         : node.op == GGML_OP_MUL ? "times"
                         : node.op == GGML_OP_DIV ? "over"
                                                  : "plus";
  View tile = viewOf(*node.src[1]);
  map(program, function, inTiles(viewOf(node), tile),
      {inTiles(viewOf(*node.src[0]), tile), asTile(tile)});
}

void lowerGated(Program &program, Node node) {
  View out = viewOf(node), gate = viewOf(*node.src[0]), up = gate;
  if (node.src[1]) {
    up = viewOf(*node.src[1]);
  } else {
    int64_t half = out.length(), isSwapped = node.op_params[1] != 0;
    gate = gate.slice(3, half * isSwapped, half);
    up = up.slice(3, half * !isSwapped, half);
  }
  auto apply = [&](const char *function, const std::vector<float> &scalars = {}) {
    map(program, function, out, {gate, up}, scalars);
  };
  switch (ggml_get_glu_op(&node)) {
  case GGML_GLU_OP_REGLU:
    return apply("reglu");
  case GGML_GLU_OP_GEGLU:
    return apply("geglu_tanh");
  case GGML_GLU_OP_GEGLU_ERF:
    return apply("geglu");
  case GGML_GLU_OP_GEGLU_QUICK:
    return apply("geglu_quick");
  case GGML_GLU_OP_SWIGLU:
    return apply("swiglu");
  case GGML_GLU_OP_SWIGLU_OAI:
    return apply("clamped_swiglu", {floatParameter(node, 3), floatParameter(node, 2), 1});
  case GGML_GLU_OP_SWIGLU_CLAMP:
    return apply("clamped_swiglu", {floatParameter(node, 3), 1, 0});
  default:
    throw Unsupported("the back end has no such gate");
  }
}

void lowerAddById(Program &program, Node node) {
  View out = viewOf(node), terms = program.scratch(f32, out.shape());
  program.launch({"gather_rows"}, {{"x", viewOf(*node.src[1]).at(0, 0).at(0, 0)},
                                   {"indices", indicesOf(*node.src[2]).at(0, 0)},
                                   {"out", terms}});
  map(program, "plus", out, {viewOf(*node.src[0]), terms});
}

void lowerTriangle(Program &program, Node node) {
  View out = viewOf(node);
  int64_t rows = out.size(2), columns = out.size(3), setting = node.op_params[0];
  // The diagonals that are kept, by their column minus their row.
  int64_t lowest = -rows, highest = columns;
  if (node.op == GGML_OP_DIAG)
    lowest = highest = 0;
  else if (node.op != GGML_OP_TRI)
    highest = setting;
  else if (setting == GGML_TRI_TYPE_LOWER || setting == GGML_TRI_TYPE_LOWER_DIAG)
    highest = setting == GGML_TRI_TYPE_LOWER ? -1 : 0;
  else
    lowest = setting == GGML_TRI_TYPE_UPPER ? 1 : 0;
  std::vector<float> isKept;
  for (int64_t diagonal = 1 - rows; diagonal < columns; ++diagonal)
    isKept.push_back(lowest <= diagonal && diagonal <= highest);
  View mask = program.constant(f32, isKept).slice(0, rows - 1, columns);
  mask.axes.insert(mask.axes.begin(), {rows, -1});
  map(program, "kept", out, {viewOf(*node.src[0]), mask},
      {node.op == GGML_OP_DIAG_MASK_INF ? -INFINITY : 0});
}

void lowerArange(Program &program, Node node) {
  map(program, "affine", vectorOf(node), {countingTo(program, node.ne[0])},
      {floatParameter(node, 2), floatParameter(node, 0)});
}

void lowerTimesteps(Program &program, Node node) {
  int64_t half = node.op_params[0] / 2;
  std::vector<float> periods(half);
  for (int64_t i = 0; i < half; ++i)
    periods[i] = std::pow(node.op_params[1], static_cast<double>(i) / half);
  View out = viewOf(node).at(0, 0).at(0, 0), times = vectorOf(*node.src[0]);
  times.axes.push_back({1, 0});
  std::vector<View> angle{times, program.constant(f32, std::vector{1.0f}),
                          program.constant(f32, periods)};
  map(program, "cosine_at", out.slice(1, 0, half), angle, {1});
  map(program, "sine_at", out.slice(1, half, half), angle, {1});
  fill(program, out.slice(1, 2 * half, out.length() - 2 * half), 0);
}

} // namespace ggml_iron
