/* The Iron runtime: loads .vkpack bundles and launches their entries on a Vulkan device.
 *
 * - A function that can fail returns an iron_status; iron_last_error() then says why.
 * - Structs that the caller fills start with struct_size, which must be sizeof the struct.
 *   Zero in any other field is its default.
 * - Structs and strings that the library returns belong to the handle they came from.
 * - Any thread may call any function. Handles may be released in any order, and NULL is ignored:
 *   each keeps alive what it needs.
 * - A process that was forked while a device was open can use none. Its calls that need one return
 *   IRON_ERROR_NO_DEVICE, and its releases leave the parent's memory alone.
 * - Strings and paths are UTF-8.
 * - dtypes are named: f32 f16 bf16 i8 u8 i16 u16 i32 u32 i64 u64 bool.
 * - A quantised format of the bundle, such as q4_0 or Q4_0, stands wherever a tensor's dtype does.
 *   The shape counts weights, but strides count 32-bit words, and rows start at multiples of 16
 *   bytes. The entry "repack.<format>" fills such a tensor from a file's bytes.
 * - Tiers are named, lowest first: plain subgroup coopmat coopmat2.
 */
#ifndef IRON_RUNTIME_H
#define IRON_RUNTIME_H

/* NOLINTBEGIN: this header is C. */
#include <stddef.h>
#include <stdint.h>

/* The release that this header belongs to. */
#define IRON_VERSION_MAJOR 0
#define IRON_VERSION_MINOR 1
#define IRON_VERSION_PATCH 0

#if defined(IRON_STATIC)
#define IRON_API
#elif defined(_WIN32) && defined(IRON_BUILDING_RUNTIME)
#define IRON_API __declspec(dllexport)
#elif defined(_WIN32)
#define IRON_API __declspec(dllimport)
#else
#define IRON_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ---- */

typedef enum iron_status {
  IRON_OK = 0,
  IRON_ERROR_INVALID_ARGUMENT = 1, /* a wrong call or setting */
  IRON_ERROR_IO = 2,               /* a file cannot be read or written */
  IRON_ERROR_BAD_BUNDLE = 3,       /* damaged, foreign or too new */
  IRON_ERROR_NO_DEVICE = 4,        /* no loader, no driver, or no device of that name */
  IRON_ERROR_NO_VARIANT = 5,       /* the message lists why each variant lost */
  IRON_ERROR_UNSUPPORTED = 6,      /* past a limit, or something that the device lacks */
  IRON_ERROR_OUT_OF_MEMORY = 7,
  IRON_ERROR_DEVICE_LOST = 8,
  IRON_ERROR_VALIDATION = 9,   /* the validation layer complained, or is missing */
  IRON_ERROR_INTERNAL = 10,    /* any other failure of the driver or the library */
  IRON_ERROR_INTERRUPTED = 11, /* by the device's iron_interrupt_check */
  IRON_STATUS_MAX_ENUM = 0x7fffffff
} iron_status;

/* The message of this thread's latest failure. Valid until its next failure. */
IRON_API const char *iron_last_error(void);

/* ---- Devices ---- */

typedef struct iron_device_list iron_device_list;
typedef struct iron_device iron_device;

typedef enum iron_switch {
  IRON_SWITCH_DEFAULT = 0,
  IRON_SWITCH_OFF = 1,
  IRON_SWITCH_ON = 2,
  IRON_SWITCH_MAX_ENUM = 0x7fffffff
} iron_switch;

/* A NULL or default field is read from the environment variable beside it; "" means unset. */
typedef struct iron_device_options {
  size_t struct_size;
  const char *device;   /* IRON_DEVICE: an index, or part of a name */
  const char *tier;     /* IRON_TIER: the highest tier to use */
  const char *profile;  /* IRON_PROFILE: a built-in profile's name, or a file */
  iron_switch validate; /* IRON_VALIDATE: run under the Khronos validation layer */
  /* IRON_WORK_BUDGET: the most work in one submission, as flops plus 16 for each byte moved */
  uint64_t work_budget;
  /* IRON_CACHE_DIR: where pipelines and verdicts on the driver are kept; "" keeps none */
  const char *cache_dir;
} iron_device_options;

typedef struct iron_device_info {
  size_t struct_size;
  uint32_t index;
  const char *name;
  const char *type;        /* discrete, integrated, virtual, other or cpu */
  const char *driver;      /* name and version */
  const char *tier;        /* the highest tier that the device gets */
  const char *tier_reason; /* why it gets no higher one; "" if there is none higher */
  const char *json;        /* what selection sees, after profile, quirks and tier: a target */
} iron_device_info;

/* Lists devices, best first, as they would be opened under `options` (which may be NULL).
 * The `device` option is ignored, and `tier` only lowers tiers. Never returns an empty list. */
IRON_API iron_status iron_device_list_create(const iron_device_options *options,
                                             iron_device_list **list);
/* NULL past the last device. */
IRON_API const iron_device_info *iron_device_list_get(const iron_device_list *list, size_t index);
IRON_API void iron_device_list_release(iron_device_list *list);

/* `options` may be NULL. */
IRON_API iron_status iron_device_open(const iron_device_options *options, iron_device **device);
IRON_API const iron_device_info *iron_device_get_info(const iron_device *device);
IRON_API void iron_device_release(iron_device *device);

/* A function that waits for the device's launches, or for its driver's compiler, calls this on its
 * own thread about every 50 ms. It returns IRON_ERROR_INTERRUPTED if the result is not 0. The check
 * may use the device only when it is called from a wait, an upload or a download. */
typedef int (*iron_interrupt_check)(void *user_data);
/* `check` may be NULL, as it is at first. */
IRON_API iron_status iron_device_set_interrupt_check(iron_device *device,
                                                     iron_interrupt_check check, void *user_data);

/* ---- Buffers ---- */

typedef struct iron_buffer iron_buffer;

/* Device memory that reads as zeros. `size` may be 0. */
IRON_API iron_status iron_buffer_create(iron_device *device, uint64_t size, iron_buffer **buffer);
/* The same, but it may hold a released buffer's bytes. That saves a pass over memory that launches,
 * or several uploads, will fill. */
IRON_API iron_status iron_buffer_create_uninitialized(iron_device *device, uint64_t size,
                                                      iron_buffer **buffer);
IRON_API uint64_t iron_buffer_size(const iron_buffer *buffer);
/* Copies and launches take effect in the order of their calls. `data` is free on return. */
IRON_API iron_status iron_buffer_upload(iron_buffer *buffer, uint64_t offset, const void *data,
                                        size_t size);
IRON_API iron_status iron_buffer_download(iron_buffer *buffer, uint64_t offset, void *data,
                                          size_t size);
IRON_API void iron_buffer_release(iron_buffer *buffer);

/* ---- Copies that run beside kernels, and the memory budget ---- */

typedef struct iron_host_buffer iron_host_buffer;

/* Pinned host memory, which the device copies at the bus's full rate. It starts as zeros. */
IRON_API iron_status iron_host_buffer_create(iron_device *device, uint64_t size,
                                             iron_host_buffer **host);
/* Waits for the host buffer's copies, and gives its memory, aligned to 16 bytes. Use the memory
 * only until its next copy is started; then call this again. */
IRON_API iron_status iron_host_buffer_access(iron_host_buffer *host, void **data);
/* Waits for its copies, as iron_buffer_release does. */
IRON_API void iron_host_buffer_release(iron_host_buffer *host);

/* Each starts queued launches, waits for those that use `buffer`, and returns while the copy runs.
 * A later launch, batch or copy that uses `buffer` waits for it; other launches run beside it. */
IRON_API iron_status iron_buffer_start_upload(iron_buffer *buffer, uint64_t offset,
                                              iron_host_buffer *host, uint64_t host_offset,
                                              uint64_t size);
IRON_API iron_status iron_buffer_start_download(iron_buffer *buffer, uint64_t offset,
                                                iron_host_buffer *host, uint64_t host_offset,
                                                uint64_t size);

/* In bytes. The first three are of the largest device-local heap, or of all an integrated GPU's
 * heaps. Without VK_EXT_memory_budget, `budget` is 80% of `total`, and `usage` counts only what
 * this iron_device has taken. */
typedef struct iron_memory_info {
  size_t struct_size;
  uint64_t total;
  uint64_t budget;    /* what this process can use without harm; it changes as others allocate */
  uint64_t usage;     /* what this process uses, by the driver's count */
  uint64_t allocated; /* what this iron_device holds for tensors */
} iron_memory_info;

IRON_API iron_status iron_device_query_memory(iron_device *device, iron_memory_info *info);

/* ---- Bundles ---- */

typedef struct iron_bundle iron_bundle;

typedef enum iron_parameter_kind {
  IRON_PARAMETER_IN = 0, /* the first three are tensors */
  IRON_PARAMETER_OUT = 1,
  IRON_PARAMETER_INOUT = 2,
  IRON_PARAMETER_SCALAR = 3,
  IRON_PARAMETER_CONST = 4,
  IRON_PARAMETER_MAX_ENUM = 0x7fffffff
} iron_parameter_kind;

typedef struct iron_parameter_info {
  size_t struct_size;
  const char *name;
  iron_parameter_kind kind;
  const char *dtype; /* a dtype, a format or a dtype variable; "" for a const */
  size_t rank;
  const char *const *shape; /* one expression an axis; a first "batch(M)" takes any number */
  size_t value_count;
  const char *const *values; /* a const's values, each as JSON; the first is its default */
  int optional;              /* a tensor that a call may leave out */
} iron_parameter_info;

typedef struct iron_entry_info {
  size_t struct_size;
  const char *name;
  size_t parameter_count;
  const iron_parameter_info *const *parameters;
} iron_entry_info;

/* A bundle belongs to no device. `data` is free on return. */
IRON_API iron_status iron_bundle_load_file(const char *path, iron_bundle **bundle);
IRON_API iron_status iron_bundle_load_memory(const void *data, size_t size, iron_bundle **bundle);
/* NULL past the last entry. */
IRON_API const iron_entry_info *iron_bundle_get_entry(const iron_bundle *bundle, size_t index);
IRON_API iron_status iron_bundle_find_entry(const iron_bundle *bundle, const char *name,
                                            const iron_entry_info **entry);
/* The text of manifest.json, with any shared fields written out. NULL on failure. */
IRON_API const char *iron_bundle_manifest(const iron_bundle *bundle);
IRON_API void iron_bundle_release(iron_bundle *bundle);

/* ---- Calls ---- */

typedef enum iron_argument_kind {
  IRON_ARGUMENT_TENSOR = 0,
  IRON_ARGUMENT_INT = 1, /* the rest are for scalars and consts */
  IRON_ARGUMENT_FLOAT = 2,
  IRON_ARGUMENT_BOOL = 3,
  IRON_ARGUMENT_STRING = 4,
  IRON_ARGUMENT_UINT = 5, /* as INT, for values past 2^63-1 too */
  IRON_ARGUMENT_MAX_ENUM = 0x7fffffff
} iron_argument_kind;

typedef struct iron_argument {
  size_t struct_size;
  const char *name;
  iron_argument_kind kind;
  /* A tensor. */
  iron_buffer *buffer;
  uint64_t byte_offset; /* of element [0, ...]; a multiple of the element's size */
  const char *dtype;
  size_t rank;
  const int64_t *shape;
  const int64_t *strides; /* in elements, of any sign; NULL is dense and row-major */
  /* A value. */
  int64_t int_value; /* also a bool */
  double float_value;
  const char *string_value;
  uint64_t uint_value;
} iron_argument;

typedef struct iron_call {
  size_t struct_size;
  const iron_bundle *bundle;
  const char *entry;
  size_t argument_count;
  const iron_argument *arguments; /* in any order; consts and optional tensors may be left out */
} iron_call;

#define IRON_MAX_RANK 8

typedef struct iron_tensor_info {
  size_t struct_size;
  const char *dtype;
  size_t rank;
  int64_t shape[IRON_MAX_RANK];
  uint64_t byte_size; /* when dense */
} iron_tensor_info;

/* As the `name` of a query: the scratch that the runtime provides for the call, as a u8 vector. It
 * is empty for a kernel. Outputs and float scalars may be left out. */
#define IRON_SCRATCH "<scratch>"

/* The dtype and shape that the tensor parameter `name` must have. Needs no device: buffers may be
 * NULL, and any argument that the answer does not depend on may be left out. */
IRON_API iron_status iron_entry_query(const iron_call *call, const char *name,
                                      iron_tensor_info *info);

/* The size of a dense tensor of a dtype, or of one of the bundle's formats. `bundle` may be NULL
 * for a dtype. Rows lie one after another, so row r starts at r times the size of one. */
IRON_API iron_status iron_tensor_bytes(const iron_bundle *bundle, const char *dtype, size_t rank,
                                       const int64_t *shape, uint64_t *bytes);

/* Whether the call is right, and has a variant on the device. It compiles and runs nothing, so it
 * takes microseconds. Buffers may be NULL, as in iron_select. */
IRON_API iron_status iron_check_call(iron_device *device, const iron_call *call);

/* Checks the call, picks a variant and queues it, without waiting for it to run. Later launches and
 * copies see its results. Its buffers and bundle may be released at once. */
IRON_API iron_status iron_launch(iron_device *device, const iron_call *call);
/* Starts the queued launches. Otherwise they start once enough have gathered, or at a wait or a
 * copy that needs them. */
IRON_API iron_status iron_device_flush(iron_device *device);
/* Waits for all earlier launches, batches and copies, from every thread. */
IRON_API iron_status iron_device_wait(iron_device *device);

/* ---- Batches: launches that are recorded once and replayed ---- */

typedef struct iron_batch iron_batch;

IRON_API iron_status iron_batch_create(iron_device *device, iron_batch **batch);
/* Freezes the call's shapes and scalars. Launches that touch the same bytes, one of them writing,
 * run in order; others may overlap. A failure leaves the batch as it was. */
IRON_API iron_status iron_batch_add(iron_batch *batch, const iron_call *call);
/* Starts the batch, after earlier launches, on the buffers' contents as they then are. It may be
 * submitted again, which first waits for the run before. */
IRON_API iron_status iron_batch_submit(iron_batch *batch);
/* Waits for the latest run. `gpu_seconds`, unless NULL, gets its time by GPU timestamps (NaN if the
 * device has none). */
IRON_API iron_status iron_batch_wait(iron_batch *batch, double *gpu_seconds);
/* Submits and waits. */
IRON_API iron_status iron_batch_run(iron_batch *batch, double *gpu_seconds);
IRON_API void iron_batch_release(iron_batch *batch);

/* ---- Selections: which variant a call gets ---- */

typedef struct iron_selection iron_selection;

typedef struct iron_selection_info {
  size_t struct_size;
  size_t index; /* among the entry's variants */
  const char *tier;
  const char *target;
  const char *tuning;      /* a JSON object */
  size_t rule_count;       /* 0 if the variant suits every shape and alignment */
  const char *explanation; /* what was chosen, and why each earlier variant lost */
  double flops, bytes;     /* the call's work, by the kernel's formulas; NaN if unknown */
  const char *entry;       /* the name of the entry, which is a private one for a step */
} iron_selection_info;

/* Checks the call and chooses as iron_launch would, which compiles pipelines, but runs nothing. A
 * tensor whose buffer is NULL is taken to be at its byte_offset in a buffer of its own. */
IRON_API iron_status iron_select(iron_device *device, const iron_call *call,
                                 iron_selection **selection);
/* The same with no device or driver, for a profile and a highest tier (or NULL) as in
 * iron_device_options. Buffers are ignored, and fragments are taken to pass their check. */
IRON_API iron_status iron_select_for_profile(const char *profile, const char *tier,
                                             const iron_call *call, iron_selection **selection);
IRON_API const iron_selection_info *iron_selection_get_info(const iron_selection *selection);
/* The kernel variants that the call runs, each once, in order: a kernel's own, or those of an op's
 * steps. NULL past the last. They belong to `selection`, and their flops and bytes are NaN. */
IRON_API iron_selection *iron_selection_get_step(iron_selection *selection, size_t index);
/* The driver's figures for the variant's pipeline, such as registers and spills, as a JSON object
 * under the driver's own names. It is empty if the driver gives none. */
IRON_API iron_status iron_selection_statistics(iron_selection *selection, const char **json);
IRON_API void iron_selection_release(iron_selection *selection);

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif /* IRON_RUNTIME_H */
