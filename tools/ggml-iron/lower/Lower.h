// The launches for each of ggml's ops. All of these throw `Unsupported` for what they cannot do.

#ifndef GGML_IRON_LOWER_LOWER_H
#define GGML_IRON_LOWER_LOWER_H

#include "lower/Tensors.h"

namespace ggml_iron {

void lower(Program &program, Node node);

/// An RMS norm of `x`, times `weight`, that a later node's launch takes on.
struct Norm {
  Node x, weight;
  float eps;
};

// Elements.cpp
void lowerUnary(Program &program, Node node);
void lowerBinary(Program &program, Node node);
void lowerGated(Program &program, Node node);
void lowerAddById(Program &program, Node node);
void lowerTriangle(Program &program, Node node);
void lowerArange(Program &program, Node node);
void lowerTimesteps(Program &program, Node node);

// Copies.cpp
void lowerCopy(Program &program, Node node);
void lowerConcat(Program &program, Node node);
void lowerRepeat(Program &program, Node node);
void lowerUpscale(Program &program, Node node);
void lowerPad(Program &program, Node node);
void lowerRoll(Program &program, Node node);
void lowerUpdate(Program &program, Node node);
void lowerGetRows(Program &program, Node node);
void lowerSetRows(Program &program, Node node);

// Rows.cpp
void lowerNorm(Program &program, Node node);
void lowerAffineNorm(Program &program, Node norm, Node weight, const ggml_tensor *bias, Node out);
void lowerGroupNorm(Program &program, Node node);
void lowerL2Norm(Program &program, Node node);
void lowerSoftmax(Program &program, Node node);
void lowerReduction(Program &program, Node node);
void lowerArgsort(Program &program, Node node);
void lowerTopK(Program &program, Node x, Node indices);
/// ALiBi's, for each head.
View slopesFor(Program &program, int64_t heads, float maxBias);

// Products.cpp
struct Epilogue {
  std::optional<Norm> norm;
  /// A bias or a residual.
  const ggml_tensor *addend = nullptr;
  const char *activation = nullptr;
  /// Another product of the same rows, which multiplies the activated one.
  const ggml_tensor *up = nullptr;
};
void lowerProduct(Program &program, Node node);
void lowerFusedProduct(Program &program, Node product, const Epilogue &epilogue, Node out);
void lowerExpertProduct(Program &program, Node node);
/// `parts` are views of `weighted`, which is the experts' results times their weights.
void lowerExpertSum(Program &program, Node weighted, const Nodes &parts,
                    const ggml_tensor *residual, Node out);

// Attention.cpp
void lowerAttention(Program &program, Node node);
void lowerIndexer(Program &program, Node node);

// Rope.cpp
void lowerRope(Program &program, Node node, const std::optional<Norm> &norm = {});
/// `setRows` takes the result of `rope`, with its heads joined.
void lowerRopeIntoCache(Program &program, Node rope, const std::optional<Norm> &norm, Node setRows);

// Layers.cpp
void lowerConvolution(Program &program, Node node);
void lowerUnfold(Program &program, Node node);
void lowerCausalConvolution(Program &program, Node node, const char *activation, Node out);
void lowerSelectiveScan(Program &program, Node node);
void lowerDeltaRule(Program &program, Node node);

/// A tensor that has only its last axis.
inline View vectorOf(Node tensor) {
  require(ggml_is_vector(&tensor), "a tensor is no vector");
  return viewOf(tensor).at(0, 0).at(0, 0).at(0, 0);
}

} // namespace ggml_iron

#endif // GGML_IRON_LOWER_LOWER_H
