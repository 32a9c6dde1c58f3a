// Each workgroup adds its own number, from 1, to its own element.
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Y { uint y[]; };
layout(push_constant) uniform Arguments { uint B, C, baseA, baseB, baseC; };

void main() {
  uvec3 place = gl_WorkGroupID + uvec3(baseA, baseB, baseC);
  uint index = (place.x * B + place.y) * C + place.z;
  atomicAdd(y[index], index + 1);
}
