// Copies out its 38 argument words. The first is where they go.
#version 450
layout(local_size_x = 38) in;
layout(binding = 0) writeonly buffer Y { int y[]; };
layout(push_constant) uniform Pushed { int pushed[32]; };
layout(binding = 1) uniform Spilled { ivec4 spilled[2]; };

void main() {
  int i = int(gl_LocalInvocationID.x);
  for (int word = 0; word < 32; ++word)
    if (word == i)
      y[pushed[0] + i] = pushed[word];
  if (i >= 32)
    y[pushed[0] + i] = spilled[i / 4 - 8][i % 4];
}
