/* Runs a stack of linear layers whose weights do not fit in a memory budget. They pass through two
 * slots: while one layer runs, the next one's weights are copied into the other slot.
 *
 *   utils/run iron build examples/01_matmul.py -o linear.vkpack
 *   utils/run iron-example-stream-weights linear.vkpack
 */
#include <iron/runtime.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LAYERS = 12, ROWS = 16, WIDTH = 256 };
enum { WEIGHT_BYTES = WIDTH * WIDTH * sizeof(float), STATE_BYTES = ROWS * WIDTH * sizeof(float) };

static iron_device *device;
static iron_bundle *bundle;
static iron_host_buffer *weights;
static float input[ROWS * WIDTH];

static void check(iron_status status) {
  if (status != IRON_OK) {
    fprintf(stderr, "error: %s\n", iron_last_error());
    exit(1);
  }
}

static iron_memory_info memory(void) {
  iron_memory_info info = {.struct_size = sizeof info};
  check(iron_device_query_memory(device, &info));
  return info;
}

static void fill(float *values, size_t count, float scale) {
  for (size_t i = 0; i < count; ++i)
    values[i] = scale * (float)(rand() % 2001 - 1000) / 1000;
}

static void launch_layer(iron_buffer *x, iron_buffer *w, iron_buffer *y) {
  const int64_t state_shape[] = {ROWS, WIDTH}, weight_shape[] = {WIDTH, WIDTH};
  iron_argument arguments[] = {{.name = "x", .buffer = x, .shape = state_shape},
                               {.name = "w", .buffer = w, .shape = weight_shape},
                               {.name = "y", .buffer = y, .shape = state_shape}};
  for (int i = 0; i < 3; ++i) {
    arguments[i].struct_size = sizeof arguments[i];
    arguments[i].dtype = "f32";
    arguments[i].rank = 2;
  }
  iron_call call = {.struct_size = sizeof call,
                    .bundle = bundle,
                    .entry = "linear",
                    .argument_count = 3,
                    .arguments = arguments};
  check(iron_launch(device, &call));
}

static void start_loading(iron_buffer *slot, int layer) {
  check(iron_buffer_start_upload(slot, 0, weights, (uint64_t)layer * WEIGHT_BYTES, WEIGHT_BYTES));
}

/* Returns the bytes of device memory that the run held. */
static uint64_t run(int slot_count, float *output) {
  uint64_t before = memory().allocated;
  iron_buffer *slots[LAYERS], *states[2];
  for (int i = 0; i < slot_count; ++i)
    check(iron_buffer_create(device, WEIGHT_BYTES, &slots[i]));
  for (int i = 0; i < 2; ++i)
    check(iron_buffer_create(device, STATE_BYTES, &states[i]));
  uint64_t held = memory().allocated - before;

  check(iron_buffer_upload(states[0], 0, input, STATE_BYTES));
  for (int layer = 0; layer < slot_count - 1; ++layer)
    start_loading(slots[layer], layer);
  for (int layer = 0; layer < LAYERS; ++layer) {
    /* No fences: a layer waits for its slot's copy, and a copy for its slot's last layer. */
    launch_layer(states[layer % 2], slots[layer % slot_count], states[(layer + 1) % 2]);
    int ahead = layer + slot_count - 1;
    if (ahead < LAYERS)
      start_loading(slots[ahead % slot_count], ahead);
  }
  check(iron_buffer_download(states[LAYERS % 2], 0, output, STATE_BYTES));

  for (int i = 0; i < slot_count; ++i)
    iron_buffer_release(slots[i]);
  for (int i = 0; i < 2; ++i)
    iron_buffer_release(states[i]);
  return held;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s BUNDLE.vkpack\n", argv[0]);
    return 2;
  }
  check(iron_bundle_load_file(argv[1], &bundle));
  check(iron_device_open(NULL, &device));

  /* A real program would read its model's file straight into this memory. */
  void *data;
  check(iron_host_buffer_create(device, (uint64_t)LAYERS * WEIGHT_BYTES, &weights));
  check(iron_host_buffer_access(weights, &data));
  fill(data, (size_t)LAYERS * WIDTH * WIDTH, 0.1f);
  fill(input, (size_t)ROWS * WIDTH, 1);

  /* What the device can spare, but so little that these small weights must be streamed. */
  iron_memory_info info = memory();
  uint64_t budget = info.budget > info.usage ? info.budget - info.usage : 0;
  if (budget > (uint64_t)3 * WEIGHT_BYTES)
    budget = (uint64_t)3 * WEIGHT_BYTES;
  printf("budget    %4d KiB\n", (int)(budget >> 10));

  static float streamed[ROWS * WIDTH], resident[ROWS * WIDTH];
  uint64_t held = run(2, streamed);
  printf("streamed  %4d KiB, %s the budget\n", (int)(held >> 10),
         held <= budget ? "within" : "past");
  printf("resident  %4d KiB\n", (int)(run(LAYERS, resident) >> 10));
  int same = memcmp((void *)streamed, (void *)resident, STATE_BYTES) == 0;
  printf("the results have %s bits; the first is %g\n", same ? "the same" : "different",
         streamed[0]);

  iron_host_buffer_release(weights);
  iron_device_release(device);
  iron_bundle_release(bundle);
  return !same || held > budget;
}
