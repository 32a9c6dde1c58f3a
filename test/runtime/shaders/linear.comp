// y = x @ w.T, one thread an element, on any strides.
#version 450
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) readonly buffer W { float w[]; };
layout(binding = 2) writeonly buffer Y { float y[]; };
layout(push_constant) uniform Arguments { int M, N, K, x0, xM, xK, w0, wN, wK, y0, yM, yN; };

void main() {
  int m = int(gl_GlobalInvocationID.x), n = int(gl_GlobalInvocationID.y);
  if (m >= M || n >= N)
    return;
  float sum = 0;
  for (int start = 0; start < K; start += 4)
    [[unroll]] for (int step = 0; step < 4; ++step)
      if (start + step < K)
        sum += x[x0 + m * xM + (start + step) * xK] * w[w0 + n * wN + (start + step) * wK];
  y[y0 + m * yM + n * yN] = sum;
}
