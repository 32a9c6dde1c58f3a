// ggml's devices.

#include "interface/Context.h"

namespace ggml_iron {
namespace {

using enum Context::Stakes;

/// From this many rows, a product repays copying its weights from the host.
constexpr int64_t kRowsToOffload = 32;

void getMemory(ggml_backend_dev_t device, size_t *free, size_t *total) {
  *free = *total = 0;
  Context::of(device).attempt("measure its memory", Reported, [&](OpenDevice &open) {
    iron_memory_info memory = open.device.handle.queryMemory();
    *free = memory.budget - std::min(memory.usage, memory.budget);
    *total = memory.total;
  });
}

enum ggml_backend_dev_type typeOf(ggml_backend_dev_t device) {
  return Context::of(device).isIntegrated ? GGML_BACKEND_DEVICE_TYPE_IGPU
                                          : GGML_BACKEND_DEVICE_TYPE_GPU;
}

void getProperties(ggml_backend_dev_t device, ggml_backend_dev_props *properties) {
  const Context &context = Context::of(device);
  *properties = {.name = context.name.c_str(),
                 .description = context.description.c_str(),
                 .type = typeOf(device),
                 .caps = {.async = true, .mmap_support = true}};
  getMemory(device, &properties->memory_free, &properties->memory_total);
}

bool supportsOp(ggml_backend_dev_t device, const ggml_tensor *node) {
  // The scheduler would abort if no back end took a node that writes to this device's memory. So
  // such a node is kept, as are all those of a device that has failed, and its graph may then fail.
  if (writesElsewhere(*node) && contextOf(node->view_src->buffer) == &Context::of(device))
    return true;
  bool isSupported = true;
  Context::of(device).attempt("check a node", Silent,
                              [&](OpenDevice &open) { isSupported = open.runner.supports(*node); });
  return isSupported;
}

bool offloadsOp(ggml_backend_dev_t, const ggml_tensor *node) {
  if (node->op == GGML_OP_MUL_MAT || node->op == GGML_OP_MUL_MAT_ID)
    return node->ne[node->op == GGML_OP_MUL_MAT ? 1 : 2] >= kRowsToOffload;
  return node->op != GGML_OP_GET_ROWS && ggml_nrows(node) >= kRowsToOffload;
}

} // namespace

const ggml_backend_device_i kDeviceInterface = {
    .get_name = [](ggml_backend_dev_t device) { return Context::of(device).name.c_str(); },
    .get_description =
        [](ggml_backend_dev_t device) { return Context::of(device).description.c_str(); },
    .get_memory = getMemory,
    .get_type = typeOf,
    .get_props = getProperties,
    .init_backend = [](ggml_backend_dev_t device, const char *) { return makeBackend(device); },
    .get_buffer_type = [](ggml_backend_dev_t device) { return &Context::of(device).bufferType; },
    .supports_op = supportsOp,
    .supports_buft =
        [](ggml_backend_dev_t device, ggml_backend_buffer_type_t type) {
          return type == &Context::of(device).bufferType;
        },
    .offload_op = offloadsOp,
};

} // namespace ggml_iron
