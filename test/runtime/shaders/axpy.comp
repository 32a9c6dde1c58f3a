// y += a * x.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform Arguments { int N, x0, xN, y0, yN, base; float a; };

void main() {
  int n = (int(gl_WorkGroupID.x) + base) * 64 + int(gl_LocalInvocationID.x);
  if (n < N)
    y[y0 + n * yN] += a * x[x0 + n * xN];
}
