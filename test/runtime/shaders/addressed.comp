// y = x + 1 on bytes, reached by device address with 64-bit offsets.
#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(local_size_x = 64) in;
layout(buffer_reference, buffer_reference_align = 1) buffer Byte { uint8_t value; };
struct View { uint low, high; int offset, row, column; };
layout(push_constant) uniform Arguments { int M, N; View x, y; };

Byte at(View t, int m, int n) {
  int64_t distance = t.offset + int64_t(m) * t.row + int64_t(n) * t.column;
  return Byte(packUint2x32(uvec2(t.low, t.high)) + uint64_t(distance));
}

void main() {
  int m = int(gl_GlobalInvocationID.x);
  if (m < M)
    for (int n = 0; n < N; ++n)
      at(y, m, n).value = uint8_t(uint(at(x, m, n).value) + 1);
}
