#include "lower/Lower.h"

#include "ggml-impl.h"

namespace ggml_iron {

void lower(Program &program, Node node) {
  if (ggml_op_is_empty(node.op) || ggml_is_empty(&node))
    return;
  switch (node.op) {
  case GGML_OP_UNARY:
  case GGML_OP_SQR:
  case GGML_OP_SQRT:
  case GGML_OP_LOG:
  case GGML_OP_SIN:
  case GGML_OP_COS:
  case GGML_OP_SCALE:
  case GGML_OP_CLAMP:
  case GGML_OP_LEAKY_RELU:
    return lowerUnary(program, node);
  case GGML_OP_ADD:
  case GGML_OP_ADD1:
  case GGML_OP_SUB:
  case GGML_OP_MUL:
  case GGML_OP_DIV:
    return lowerBinary(program, node);
  case GGML_OP_GLU:
    return lowerGated(program, node);
  case GGML_OP_ADD_ID:
    return lowerAddById(program, node);
  case GGML_OP_TRI:
  case GGML_OP_DIAG:
  case GGML_OP_DIAG_MASK_INF:
  case GGML_OP_DIAG_MASK_ZERO:
    return lowerTriangle(program, node);
  case GGML_OP_FILL:
    return fill(program, viewOf(node), floatParameter(node, 0));
  case GGML_OP_ARANGE:
    return lowerArange(program, node);
  case GGML_OP_TIMESTEP_EMBEDDING:
    return lowerTimesteps(program, node);
  case GGML_OP_DUP:
  case GGML_OP_CPY:
  case GGML_OP_CONT:
    return lowerCopy(program, node);
  case GGML_OP_CONCAT:
    return lowerConcat(program, node);
  case GGML_OP_REPEAT:
    return lowerRepeat(program, node);
  case GGML_OP_UPSCALE:
    return lowerUpscale(program, node);
  case GGML_OP_PAD:
  case GGML_OP_PAD_REFLECT_1D:
    return lowerPad(program, node);
  case GGML_OP_ROLL:
    return lowerRoll(program, node);
  case GGML_OP_SET:
  case GGML_OP_ACC:
    return lowerUpdate(program, node);
  case GGML_OP_GET_ROWS:
    return lowerGetRows(program, node);
  case GGML_OP_SET_ROWS:
    return lowerSetRows(program, node);
  case GGML_OP_NORM:
  case GGML_OP_RMS_NORM:
    return lowerNorm(program, node);
  case GGML_OP_GROUP_NORM:
    return lowerGroupNorm(program, node);
  case GGML_OP_L2_NORM:
    return lowerL2Norm(program, node);
  case GGML_OP_SOFT_MAX:
    return lowerSoftmax(program, node);
  case GGML_OP_SUM:
  case GGML_OP_SUM_ROWS:
  case GGML_OP_MEAN:
  case GGML_OP_CUMSUM:
  case GGML_OP_ARGMAX:
    return lowerReduction(program, node);
  case GGML_OP_ARGSORT:
    return lowerArgsort(program, node);
  case GGML_OP_TOP_K:
    return lowerTopK(program, *node.src[0], node);
  case GGML_OP_MUL_MAT:
    return lowerProduct(program, node);
  case GGML_OP_MUL_MAT_ID:
    return lowerExpertProduct(program, node);
  case GGML_OP_FLASH_ATTN_EXT:
    return lowerAttention(program, node);
  case GGML_OP_LIGHTNING_INDEXER:
    return lowerIndexer(program, node);
  case GGML_OP_ROPE:
  case GGML_OP_ROPE_BACK:
    return lowerRope(program, node);
  case GGML_OP_CONV_2D:
  case GGML_OP_CONV_2D_DW:
    return lowerConvolution(program, node);
  case GGML_OP_IM2COL:
    return lowerUnfold(program, node);
  case GGML_OP_SSM_CONV:
    return lowerCausalConvolution(program, node, nullptr, node);
  case GGML_OP_SSM_SCAN:
    return lowerSelectiveScan(program, node);
  case GGML_OP_GATED_DELTA_NET:
    return lowerDeltaRule(program, node);
  default:
    throw Unsupported("the back end has no such op");
  }
}

} // namespace ggml_iron
