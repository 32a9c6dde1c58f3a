/* Runs the `linear` entry of a bundle, y = x @ w.T, from C, and checks the result.
 *
 *   utils/run iron build examples/01_matmul.py -o linear.vkpack
 *   utils/run iron-example-launch linear.vkpack
 */
#include <iron/runtime.h>

#include <stdio.h>
#include <stdlib.h>

enum { M = 100, N = 72, K = 50 };
static float x[M][K], w[N][K], y[M][N];

static void check(iron_status status) {
  if (status != IRON_OK) {
    fprintf(stderr, "error: %s\n", iron_last_error());
    exit(1);
  }
}

/* A dense f32 matrix in a new buffer. */
static iron_argument matrix(iron_device *device, const char *name, const int64_t *shape) {
  iron_argument argument = {.struct_size = sizeof argument,
                            .name = name,
                            .kind = IRON_ARGUMENT_TENSOR,
                            .dtype = "f32",
                            .rank = 2,
                            .shape = shape};
  check(iron_buffer_create(device, shape[0] * shape[1] * sizeof(float), &argument.buffer));
  return argument;
}

/* The inputs are small integers, so every sum is exact in any order. */
static void fill_inputs(void) {
  for (int k = 0; k < K; ++k) {
    for (int m = 0; m < M; ++m)
      x[m][k] = (float)(rand() % 17 - 8);
    for (int n = 0; n < N; ++n)
      w[n][k] = (float)(rand() % 17 - 8);
  }
}

static int count_wrong(void) {
  int wrong = 0;
  for (int m = 0; m < M; ++m) {
    for (int n = 0; n < N; ++n) {
      double sum = 0;
      for (int k = 0; k < K; ++k)
        sum += (double)x[m][k] * w[n][k];
      wrong += y[m][n] != sum;
    }
  }
  return wrong;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s BUNDLE.vkpack\n", argv[0]);
    return 2;
  }
  iron_bundle *bundle;
  iron_device *device;
  check(iron_bundle_load_file(argv[1], &bundle));
  check(iron_device_open(NULL, &device));

  const int64_t x_shape[] = {M, K}, w_shape[] = {N, K};
  iron_argument arguments[3] = {matrix(device, "x", x_shape), matrix(device, "w", w_shape)};
  iron_call call = {.struct_size = sizeof call,
                    .bundle = bundle,
                    .entry = "linear",
                    .argument_count = 2,
                    .arguments = arguments};

  /* The bundle knows the output's shape, given the inputs. */
  iron_tensor_info output = {.struct_size = sizeof output};
  check(iron_entry_query(&call, "y", &output));
  arguments[call.argument_count++] = matrix(device, "y", output.shape);

  fill_inputs();
  check(iron_buffer_upload(arguments[0].buffer, 0, x, sizeof x));
  check(iron_buffer_upload(arguments[1].buffer, 0, w, sizeof w));
  check(iron_launch(device, &call));
  check(iron_buffer_download(arguments[2].buffer, 0, y, sizeof y));

  /* Optional: ask which variant that call gets, and why. */
  iron_selection *selection;
  check(iron_select(device, &call, &selection));
  puts(iron_selection_get_info(selection)->explanation);

  int wrong = count_wrong();
  printf("%d of %d results are right\n", M * N - wrong, M * N);

  iron_selection_release(selection);
  for (int i = 0; i < 3; ++i)
    iron_buffer_release(arguments[i].buffer);
  iron_device_release(device);
  iron_bundle_release(bundle);
  return wrong != 0;
}
