// Multiplies 8x8 f16 fragments of twos and threes, so each of the 64 results is 48.
#version 450
#pragma use_vulkan_memory_model
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer Y { float y[]; };

#define Fragment(type, use) coopmat<type, gl_ScopeSubgroup, 8, 8, use>

void main() {
  coopMatStore(coopMatMulAdd(Fragment(float16_t, gl_MatrixUseA)(2),
                             Fragment(float16_t, gl_MatrixUseB)(3),
                             Fragment(float, gl_MatrixUseAccumulator)(0)),
               y, 0, 8, gl_CooperativeMatrixLayoutRowMajor);
}
