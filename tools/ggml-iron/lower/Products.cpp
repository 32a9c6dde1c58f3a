// MUL_MAT and MUL_MAT_ID.

#include "lower/Lower.h"
#include "lower/Quantised.h"

namespace ggml_iron {
namespace {

/// Weights that no entry reads as they are go through scratch in pieces of about this many.
constexpr int64_t kMostDecoded = 1 << 24;
/// More matrices than this take one call, as if they were experts.
constexpr int64_t kMostCallsApart = 4;

/// The narrowest dtype that a product's rows may take, or nothing if that is ggml's 8-bit blocks.
/// Unless the node says, it is what ggml's CPU back end rounds them to.
std::optional<DType> narrowestRows(Node product) {
  ggml_type weights = product.src[0]->type;
  int32_t asked = product.op_params[3];
  auto allows = [&](ggml_prec prec) { return asked == GGML_PREC_UNDEFINED || asked >= prec; };
  if (ggml_is_quantized(weights) && allows(GGML_PREC_Q8))
    return std::nullopt;
  if (weights == GGML_TYPE_BF16)
    return asked == GGML_PREC_F16 || !allows(GGML_PREC_BF16) ? f32 : bf16;
  return weights != GGML_TYPE_F32 && allows(GGML_PREC_F16) ? f16 : f32;
}

/// A product's weights and rows, with all four axes.
struct Operands {
  Operands(Program &program, Node product) {
    Node weights = *product.src[0];
    require(weights.type != GGML_TYPE_I32, "the weights are integers");
    std::optional<DType> narrowest = narrowestRows(product);
    decodedAs = narrowest.value_or(f16);
    std::optional<View> rows = rowsOf(program, weights);
    w = rows ? *rows : valuesOf(program, weights, decodedAs);
    mayStayPacked = !narrowest || w.dtype == *narrowest;
    // The fast entries round f32 rows themselves, with no overflow.
    x = valuesOf(program, *product.src[1], decodedAs == bf16 ? bf16 : f32);
  }

  View w, x;
  bool mayStayPacked;
  DType decodedAs;
};

/// `w` ends in the axes N and K, and `out` in N. `others` are the call's further arguments.
void multiply(Program &program, Entries entries, const Operands &operands, const View &w,
              const View &out, const Arguments &others) {
  auto arguments = [&](const View &weights, const View &results) {
    Arguments all = others;
    all.insert(all.end(), {{"w", weights}, {"out", results}});
    return all;
  };
  if (operands.mayStayPacked && program.tryLaunch(entries, arguments(w, out)))
    return;
  size_t axis = w.rank() - 2;
  int64_t columns = w.size(axis);
  int64_t step = GGML_PAD(kMostDecoded / std::max<int64_t>(w.elementCount() / columns, 1) + 1, 64);
  int64_t mark = program.scratchMark();
  for (int64_t first = 0; first < columns; first += step) {
    program.rewindScratch(mark);
    int64_t count = std::min(step, columns - first);
    View piece = decoded(program, w.slice(axis, first, count), operands.decodedAs);
    program.launch(entries, arguments(piece, out.slice(out.rank() - 1, first, count)));
  }
}

constexpr Entries kLinear = {"linear", "other_linear", "exact_linear"};
constexpr Entries kExpertLinear = {"expert_linear", "exact_expert_linear"};

View matrixOf(Program &program, Node tensor) {
  std::optional<View> rows = rowsOf(program, tensor);
  require(rows && ggml_is_matrix(&tensor), "the weights are no plain matrix");
  return rows->at(0, 0).at(0, 0);
}

} // namespace

void lowerProduct(Program &program, Node node) {
  Operands operands(program, node);
  const View &w = operands.w, &x = operands.x;
  View out = viewOf(node);
  // So many matrices of x in turn share one of w.
  int64_t outerShare = x.size(0) / w.size(0), share = x.size(1) / w.size(1);
  for (int64_t outer = 0; outer < w.size(0); ++outer) {
    View rows = x.slice(0, outer * outerShare, outerShare);
    View results = out.slice(0, outer * outerShare, outerShare);
    if (w.size(1) <= kMostCallsApart) {
      for (int64_t inner = 0; inner < w.size(1); ++inner)
        multiply(program, kLinear, operands, w.at(0, outer).at(0, inner),
                 results.slice(1, inner * share, share),
                 {{"x", rows.slice(1, inner * share, share)}});
      continue;
    }
    std::vector<int32_t> matrices(x.size(1));
    for (int64_t inner = 0; inner < x.size(1); ++inner)
      matrices[inner] = inner / share;
    multiply(program, kExpertLinear, operands, w.at(0, outer), results.permuted({0, 2, 1, 3}),
             {{"x", rows.permuted({0, 2, 1, 3})}, {"experts", program.constant(i32, matrices)}});
  }
}

void lowerFusedProduct(Program &program, Node product, const Epilogue &epilogue, Node out) {
  View w = matrixOf(program, *product.src[0]);
  for (const ggml_tensor *each : {&product, epilogue.up})
    require(!each || narrowestRows(*each).value_or(w.dtype) == w.dtype, "the rows must be wider");
  require(ggml_are_same_shape(&product, &out), "the product is broadcast");
  const auto &[norm, addend, activation, up] = epilogue;
  Arguments arguments{{"x", viewOf(norm ? norm->x : *product.src[1])},
                      {"w", w},
                      {"activation", activation},
                      {"out", viewOf(out)}};
  if (up)
    arguments.emplace_back("up", matrixOf(program, *up->src[0]));
  if (addend && !norm && ggml_are_same_shape(addend, &out))
    arguments.emplace_back("residual", viewOf(*addend));
  else if (addend)
    arguments.emplace_back("bias", vectorOf(*addend));
  if (!norm)
    return program.launch({up ? "gated_linear" : "linear"}, arguments);
  // With more rows, each product that shares the norm would work it out in a launch of its own.
  require(ggml_nrows(&norm->x) == 1, "the norm is of several rows");
  arguments.insert(arguments.end(), {{"norm", vectorOf(norm->weight)}, {"eps", norm->eps}});
  program.launch({"rms_norm_linear"}, arguments);
}

void lowerExpertProduct(Program &program, Node node) {
  Operands operands(program, node);
  View x = operands.x.at(0, 0), out = viewOf(node).at(0, 0);
  View experts = indicesOf(*node.src[2]).at(0, 0).at(0, 0);
  multiply(program, kExpertLinear, operands, operands.w.at(0, 0), out,
           {{"x", x}, {"experts", experts}});
}

void lowerExpertSum(Program &program, Node weighted, const Nodes &parts,
                    const ggml_tensor *residual, Node out) {
  View whole = viewOf(weighted), weights = viewOf(*weighted.src[1]);
  require(whole.size(0) == 1 && whole.size(2) == std::ssize(parts) && weights.length() == 1,
          "the sum is not over each token's experts");
  for (size_t slot = 0; slot < parts.size(); ++slot)
    require(viewOf(*parts[slot]).reshaped({whole.size(1), whole.length()}) ==
                    whole.at(2, slot).reshaped({whole.size(1), whole.length()}) &&
                ggml_are_same_shape(parts[slot], &out) && out.ne[0] == whole.length(),
            "a part is not one expert's results");
  auto byTokens = [&](const View &view) { return view.at(0, 0).at(0, 0); };
  require(ggml_is_matrix(&out) && (!residual || ggml_are_same_shape(residual, &out)),
          "the residual is broadcast");
  program.launch({"expert_sum"}, {{"x", viewOf(*weighted.src[0]).at(0, 0)},
                                  {"weights", weights.at(3, 0).at(0, 0)},
                                  {"out", byTokens(viewOf(out))},
                                  {"residual", residual ? std::optional(byTokens(viewOf(*residual)))
                                                        : std::nullopt}});
}

} // namespace ggml_iron
