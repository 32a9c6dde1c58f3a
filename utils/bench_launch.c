/* Times iron_launch for bench_launch.py, which compiles it as a library and passes the C API in,
 * so that it measures the runtime that Python has loaded. */

#include <iron/runtime.h>

#include <time.h>

static double now(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

typedef struct bench {
  iron_status (*launch)(iron_device *, const iron_call *);
  iron_device *device;
  iron_bundle *bundle;
  iron_buffer *x, *y;
} bench;

/* Launches `count` times, with the scalars `first`, `first + 1` and so on, starting again after
 * `period`. `seconds` gets the wall time and this thread's CPU time. */
int bench_launch(const bench *on, int count, int first, int period, double seconds[2]) {
  const int64_t shape[] = {64};
  iron_argument arguments[] = {
      {.struct_size = sizeof(iron_argument),
       .name = "x",
       .buffer = on->x,
       .dtype = "f32",
       .rank = 1,
       .shape = shape},
      {.struct_size = sizeof(iron_argument),
       .name = "y",
       .buffer = on->y,
       .dtype = "f32",
       .rank = 1,
       .shape = shape},
      {.struct_size = sizeof(iron_argument), .name = "a", .kind = IRON_ARGUMENT_FLOAT}};
  iron_call call = {sizeof call, on->bundle, "axpy", 3, arguments};
  double wall = now(CLOCK_MONOTONIC), cpu = now(CLOCK_THREAD_CPUTIME_ID);
  for (int i = 0; i < count; ++i) {
    arguments[2].float_value = first + i % period;
    iron_status status = on->launch(on->device, &call);
    if (status != IRON_OK)
      return status;
  }
  seconds[1] = now(CLOCK_THREAD_CPUTIME_ID) - cpu;
  seconds[0] = now(CLOCK_MONOTONIC) - wall;
  return IRON_OK;
}
