// Writes its specialisation constants, and b's last element if b is there.
#version 450
layout(local_size_x = 1) in;
layout(constant_id = 0) const int mode = -1;
layout(constant_id = 1) const int hasB = -1;
layout(binding = 0) readonly buffer B { int b[]; };
layout(binding = 1) buffer Y { int y[]; };
layout(push_constant) uniform Arguments { int R, b0, y0; };

void main() {
  y[y0] = mode;
  y[y0 + 1] = hasB;
  y[y0 + 2] = hasB == 1 ? b[b0 + R - 1] : R;
}
