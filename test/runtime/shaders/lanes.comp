// Each thread counts the lanes of its subgroup.
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 64) in;
layout(binding = 0) writeonly buffer Y { int y[]; };

void main() { y[gl_LocalInvocationID.x] = subgroupAdd(1); }
