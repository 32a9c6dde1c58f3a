// Reverses 16-bit elements. It needs 16-bit storage.
#version 450
#extension GL_EXT_shader_16bit_storage : require
layout(local_size_x = 1) in;
layout(binding = 0) readonly buffer X { uint16_t x[]; };
layout(binding = 1) writeonly buffer Y { uint16_t y[]; };

void main() { y[gl_WorkGroupID.x] = x[gl_NumWorkGroups.x - 1 - gl_WorkGroupID.x]; }
