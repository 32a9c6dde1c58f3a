#include "kernels.h"

#include <stdio.h>

int main(void) {
  int32_t values[3];
  int64_t shape[] = {3};
  iron_device *device;
  iron_bundle *bundle;
  kernels_tensor y = {NULL, "i32", 1, shape};
  if (iron_device_open(NULL, &device) || kernels_load(&bundle) ||
      iron_buffer_create(device, sizeof values, &y.buffer) ||
      kernels_launch_count(device, bundle, &y) ||
      iron_buffer_download(y.buffer, 0, values, sizeof values)) {
    fprintf(stderr, "%s\n", iron_last_error());
    return 1;
  }
  printf("%d %d %d\n", values[0], values[1], values[2]);
  iron_buffer_release(y.buffer);
  iron_bundle_release(bundle);
  iron_device_release(device);
  return 0;
}
