// ggml's back end, which computes graphs. All of a device's share one queue.

#include "graph/Ordering.h"
#include "interface/Context.h"

#include "ggml-impl.h"

namespace ggml_iron {
namespace {

using enum Context::Stakes;

/// Whether the graph has outputs that are all empty, as in the early batches of a long prompt.
bool hasNoReader(const ggml_cgraph &graph) {
  bool hasOutputs = false;
  for (const ggml_tensor *node : std::span(graph.nodes, graph.n_nodes)) {
    bool isOutput = node->flags & GGML_TENSOR_FLAG_OUTPUT;
    if (isOutput && !ggml_is_empty(node))
      return false;
    hasOutputs |= isOutput;
  }
  return hasOutputs;
}

ggml_status compute(ggml_backend_t backend, ggml_cgraph *graph) {
  Context &context = Context::of(backend->device);
  context.attempt("write a tensor", Silent,
                  [](OpenDevice &open) { open.transfers.finishWrites(); });
  return context.attempt("compute a graph", Reported, [&](OpenDevice &open) {
    open.runner.run(*graph);
    // This is the last call that can tell ggml of a lost device before it takes the results.
    if (!hasNoReader(*graph))
      open.device.handle.wait();
  });
}

void synchronize(ggml_backend_t backend) {
  Context::of(backend->device).attempt("finish its work", Silent, [](OpenDevice &open) {
    open.device.handle.wait();
  });
}

void freeBackend(ggml_backend_t backend) {
  synchronize(backend);
  Context::of(backend->device).release([](OpenDevice &open) { open.runner.freeScratch(); });
  delete backend;
}

void optimize(ggml_backend_t, ggml_cgraph *graph, ggml_backend_graph_optimize_params *params) {
  reorder(*graph, [&](Node tensor, Node until) {
    params->add_alloc_dep(params->user_data, const_cast<ggml_tensor *>(&tensor),
                          const_cast<ggml_tensor *>(&until));
  });
}

/// Copies take their turn in the queue, so none needs ggml to wait first.
bool copyInTurn(ggml_backend_t from, ggml_backend_t to, const ggml_tensor *source,
                ggml_tensor *target) {
  return from->device == to->device && ggml_backend_buffer_copy_tensor(source, target);
}

constexpr ggml_backend_i kBackendInterface = {
    .get_name = [](ggml_backend_t backend) { return Context::of(backend->device).name.c_str(); },
    .free = freeBackend,
    .set_tensor_async = [](ggml_backend_t, ggml_tensor *tensor, const void *data, size_t offset,
                           size_t size) { ggml_backend_tensor_set(tensor, data, offset, size); },
    .get_tensor_async = [](ggml_backend_t, const ggml_tensor *tensor, void *data, size_t offset,
                           size_t size) { ggml_backend_tensor_get(tensor, data, offset, size); },
    .cpy_tensor_async = copyInTurn,
    .synchronize = synchronize,
    .graph_compute = compute,
    .graph_optimize = optimize,
};

} // namespace

ggml_backend_t makeBackend(ggml_backend_dev_t device) {
  static ggml_guid guid = {0x9d, 0x41, 0x6c, 0x0e, 0x52, 0xb7, 0x4f, 0x83,
                           0xa6, 0x1f, 0xe0, 0x38, 0x7b, 0xc5, 0x24, 0xda};
  ggml_backend_t backend = nullptr;
  Context::of(device).attempt("start", Reported, [&](OpenDevice &) {
    backend = new ggml_backend{&guid, kBackendInterface, device, nullptr};
  });
  return backend;
}

} // namespace ggml_iron
