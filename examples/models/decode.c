/* Records one decoding step of a tiny random language model, and replays it for 32 tokens. A replay
 * reads only buffers afresh, so the token and its position live in them, and the step ends by
 * advancing both. The same calls, launched one by one, must give the same text and cache.
 *
 *   utils/run iron build examples/models/decode_kernels.py -o decode.vkpack --target native
 *   utils/run iron-example-decode decode.vkpack
 */
#include <iron/runtime.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LAYERS = 2, HEADS = 4, KV_HEADS = 2, HEAD_SIZE = 32, HIDDEN = 96, VOCABULARY = 200 };
enum { WIDTH = HEADS * HEAD_SIZE, QKV = WIDTH + 2 * KV_HEADS * HEAD_SIZE, STEPS = 32 };
enum { CACHE = 2 * KV_HEADS * STEPS * HEAD_SIZE };

static iron_device *device;
static iron_bundle *bundle;
static iron_buffer *buffers[64];
static size_t buffer_count;

static struct {
  iron_buffer *attention_norm, *qkv, *output, *mlp_norm, *gate, *up, *down, *cache;
} layers[LAYERS];
static iron_buffer *embedding, *norm, *head;
static iron_buffer *token, *positions, *text, *x, *normed, *qkv, *mixed, *hidden, *logits;

typedef struct {
  int32_t text[STEPS];
  float logits[VOCABULARY], caches[LAYERS][CACHE];
} outcome;

static void check(iron_status status) {
  if (status != IRON_OK) {
    fprintf(stderr, "error: %s\n", iron_last_error());
    exit(1);
  }
}

/* For f32 or i32. */
static iron_buffer *new_buffer(size_t count) {
  check(iron_buffer_create(device, count * 4, &buffers[buffer_count]));
  return buffers[buffer_count++];
}

static iron_buffer *random_buffer(size_t count, float low, float high) {
  static uint32_t state = 1;
  static float values[QKV * WIDTH];
  for (size_t i = 0; i < count; ++i) {
    state = state * 1664525u + 1013904223u;
    values[i] = low + (high - low) * (float)(state >> 8) / (1 << 24);
  }
  iron_buffer *buffer = new_buffer(count);
  check(iron_buffer_upload(buffer, 0, values, count * sizeof(float)));
  return buffer;
}

static iron_buffer *random_norm(void) { return random_buffer(WIDTH, 0.5f, 1.5f); }
static iron_buffer *random_matrix(size_t count) { return random_buffer(count, -0.25f, 0.25f); }

static void make_model(void) {
  embedding = random_matrix(VOCABULARY * WIDTH);
  for (int i = 0; i < LAYERS; ++i) {
    layers[i].attention_norm = random_norm();
    layers[i].qkv = random_matrix(QKV * WIDTH);
    layers[i].output = random_matrix(WIDTH * WIDTH);
    layers[i].mlp_norm = random_norm();
    layers[i].gate = random_matrix(HIDDEN * WIDTH);
    layers[i].up = random_matrix(HIDDEN * WIDTH);
    layers[i].down = random_matrix(WIDTH * HIDDEN);
    layers[i].cache = new_buffer(CACHE);
  }
  norm = random_norm();
  head = random_matrix(VOCABULARY * WIDTH);

  token = new_buffer(1);
  positions = new_buffer(2);
  text = new_buffer(STEPS);
  x = new_buffer(WIDTH);
  normed = new_buffer(WIDTH);
  qkv = new_buffer(QKV);
  mixed = new_buffer(WIDTH);
  hidden = new_buffer(HIDDEN);
  logits = new_buffer(VOCABULARY);
}

#define COUNT(type, ...) (sizeof((type[]){__VA_ARGS__}) / sizeof(type))
/* A dense tensor of these sizes, which starts `first` elements into its buffer. */
#define VIEW(label, type, data, first, ...)                                                        \
  {                                                                                                \
    .struct_size = sizeof(iron_argument), .name = label, .dtype = type, .buffer = data,            \
    .byte_offset = (first) * 4, .rank = COUNT(int64_t, __VA_ARGS__), .shape = (int64_t[]) {        \
      __VA_ARGS__                                                                                  \
    }                                                                                              \
  }
#define F32(label, data, ...) VIEW(label, "f32", data, 0, __VA_ARGS__)
#define I32(label, data, ...) VIEW(label, "i32", data, 0, __VA_ARGS__)
#define HEADS_OF(label, data, first, count, length)                                                \
  VIEW(label, "f32", data, (first) * (length) * HEAD_SIZE, 1, count, length, HEAD_SIZE)
#define SCALAR(label, KIND, field, value)                                                          \
  {.struct_size = sizeof(iron_argument),                                                           \
   .name = label,                                                                                  \
   .kind = IRON_ARGUMENT_##KIND,                                                                   \
   .field = value}
#define FLOAT(label, value) SCALAR(label, FLOAT, float_value, value)
#define CALL(entry, ...)                                                                           \
  call(batch, entry, COUNT(iron_argument, __VA_ARGS__), (iron_argument[]){__VA_ARGS__})

static void call(iron_batch *batch, const char *entry, size_t count, const iron_argument *list) {
  iron_call whole = {sizeof whole, bundle, entry, count, list};
  check(batch ? iron_batch_add(batch, &whole) : iron_launch(device, &whole));
}

static void normalise(iron_batch *batch, iron_buffer *weight) {
  CALL("rms_norm", F32("x", x, WIDTH), F32("weight", weight, WIDTH), FLOAT("eps", 1e-5),
       F32("out", normed, WIDTH));
}

static void add_product(iron_batch *batch, iron_buffer *input, iron_buffer *w, int length) {
  CALL("linear", F32("x", input, length), F32("w", w, WIDTH, length), F32("residual", x, WIDTH),
       F32("out", x, WIDTH));
}

/* llama.py's forward pass, for one token. It is added to the batch, or launched if that is NULL. */
static void step(iron_batch *batch) {
  CALL("embedding", I32("indices", token, 1), F32("w", embedding, VOCABULARY, WIDTH),
       F32("out", x, 1, WIDTH));
  for (int i = 0; i < LAYERS; ++i) {
    iron_buffer *cache = layers[i].cache;
    normalise(batch, layers[i].attention_norm);
    CALL("linear", F32("x", normed, WIDTH), F32("w", layers[i].qkv, QKV, WIDTH),
         F32("out", qkv, QKV));
    CALL("rope", HEADS_OF("x", qkv, 0, HEADS + KV_HEADS, 1), I32("positions", positions, 1),
         FLOAT("base", 10000), FLOAT("eps", 0), HEADS_OF("out", qkv, 0, HEADS + KV_HEADS, 1));
    CALL("cache_write", HEADS_OF("cache", cache, 0, 2 * KV_HEADS, STEPS),
         HEADS_OF("x", qkv, HEADS, 2 * KV_HEADS, 1), I32("start", positions, 1));
    CALL("attention", HEADS_OF("q", qkv, 0, HEADS, 1), HEADS_OF("k", cache, 0, KV_HEADS, STEPS),
         HEADS_OF("v", cache, KV_HEADS, KV_HEADS, STEPS), VIEW("kv_len", "i32", positions, 1, 1),
         SCALAR("causal", BOOL, int_value, 1), SCALAR("window", INT, int_value, 0),
         FLOAT("scale", 0.17677670 /* 1 / sqrt(HEAD_SIZE) */), HEADS_OF("out", mixed, 0, HEADS, 1));
    add_product(batch, mixed, layers[i].output, WIDTH);

    normalise(batch, layers[i].mlp_norm);
    CALL("glu", F32("x", normed, WIDTH), F32("w", layers[i].gate, HIDDEN, WIDTH),
         F32("up", layers[i].up, HIDDEN, WIDTH), F32("out", hidden, HIDDEN));
    add_product(batch, hidden, layers[i].down, HIDDEN);
  }
  normalise(batch, norm);
  CALL("linear", F32("x", normed, WIDTH), F32("w", head, VOCABULARY, WIDTH),
       F32("out", logits, VOCABULARY));
  CALL("argmax", F32("x", logits, 1, VOCABULARY), I32("out", token, 1));
  CALL("advance", I32("token", token, 1), I32("positions", positions, 2), I32("text", text, STEPS));
}

/* Starts afresh from token 0. What a step has yet to write is NaN, or -1 as a token. */
static void decode(iron_batch *recorded, outcome *result) {
  memset(result, 0xFF, sizeof *result);
  check(iron_buffer_upload(token, 0, (int32_t[]){0}, 4));
  check(iron_buffer_upload(positions, 0, (int32_t[]){0, 1}, 8));
  check(iron_buffer_upload(text, 0, result->text, sizeof result->text));
  for (int i = 0; i < LAYERS; ++i)
    check(iron_buffer_upload(layers[i].cache, 0, result->caches[i], sizeof result->caches[i]));

  for (int i = 0; i < STEPS; ++i) {
    if (recorded)
      check(iron_batch_submit(recorded));
    else
      step(NULL);
  }

  check(iron_buffer_download(text, 0, result->text, sizeof result->text));
  check(iron_buffer_download(logits, 0, result->logits, sizeof result->logits));
  for (int i = 0; i < LAYERS; ++i)
    check(iron_buffer_download(layers[i].cache, 0, result->caches[i], sizeof result->caches[i]));
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s BUNDLE.vkpack\n", argv[0]);
    return 2;
  }
  check(iron_bundle_load_file(argv[1], &bundle));
  check(iron_device_open(NULL, &device));
  make_model();

  iron_batch *batch;
  check(iron_batch_create(device, &batch));
  step(batch);

  static outcome replayed, launched;
  decode(batch, &replayed);
  decode(NULL, &launched);
  for (int i = 0; i < STEPS; ++i)
    printf("%d%c", (int)replayed.text[i], i + 1 < STEPS ? ' ' : '\n');
  /* Bit for bit, which is stricter than comparing floats. */
  int differs = memcmp((char *)&replayed, (char *)&launched, sizeof replayed) != 0;
  printf("the replays %s the unrecorded run\n", differs ? "differ from" : "match");

  iron_batch_release(batch);
  for (size_t i = 0; i < buffer_count; ++i)
    iron_buffer_release(buffers[i]);
  iron_device_release(device);
  iron_bundle_release(bundle);
  return differs;
}
