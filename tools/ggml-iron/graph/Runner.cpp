#include "graph/Runner.h"

#include "graph/Steps.h"
#include "lower/Lower.h"

#include "ggml-impl.h"

#include <algorithm>

namespace ggml_iron {
namespace {

constexpr size_t kMostVerdicts = 1 << 12;
/// A model that is partly on the CPU has a graph or two for each layer.
constexpr size_t kMostGraphs = 256;
constexpr int64_t kMostHeldBytes = 64 << 20;
/// A batch has scratch of its own. A graph that needs more is slow enough to hide its launches.
constexpr int64_t kMostBatchScratch = 16 << 20;

/// Graphs with equal keys have the same launches.
std::string keyOf(const ggml_cgraph &graph) {
  std::string key;
  for (int index = 0; index < graph.n_nodes; ++index) {
    Node node = *graph.nodes[index];
    describe(node, key);
    appendBytes(key, &node, node.src, node.flags, node.buffer, node.data,
                ggml_node_get_use_count(&graph, index));
    for (const ggml_tensor *source : node.src)
      if (source)
        appendBytes(key, source->buffer, source->data);
  }
  return key;
}

int64_t scratchOf(const iron::Call &call) {
  iron_call raw = call.get();
  iron_tensor_info scratch{.struct_size = sizeof scratch};
  iron::check(iron_entry_query(&raw, IRON_SCRATCH, &scratch));
  return static_cast<int64_t>(scratch.byte_size);
}

} // namespace

bool Runner::supports(Node node) {
  if (verdicts.size() > kMostVerdicts)
    verdicts.clear();
  std::string key;
  describe(node, key);
  if (auto known = verdicts.find(key); known != verdicts.end())
    return known->second;
  try {
    Program trial(device);
    lower(trial, node);
    return verdicts[key] = true;
  } catch (const Unsupported &reason) {
    if (isTracing())
      GGML_LOG_INFO("ggml_iron: declines %s '%s': %s\n", ggml_op_desc(&node), node.name,
                    reason.what());
    return verdicts[key] = false;
  }
}

Runner::Compiled &Runner::compiledFor(const ggml_cgraph &graph) {
  auto found = graph.uid ? std::ranges::find(recent, graph.uid, &Compiled::uid) : recent.end();
  if (found == recent.end()) {
    std::string key = keyOf(graph);
    found = std::ranges::find(recent, key, &Compiled::key);
    if (found == recent.end()) {
      std::list<Compiled> fresh;
      Compiled &compiled = fresh.emplace_back(device);
      lowerGraph(compiled.program, graph);
      if (uint64_t needed = compiled.program.scratchBytes(); needed > device.scratch.size()) {
        forgetGraphs();
        device.scratch = iron::Buffer(nullptr);
        device.scratch = device.allocate(needed);
      }
      compiled.calls = compiled.program.place();
      compiled.key = std::move(key);
      compiled.heldBytes = compiled.program.ownBytes() + std::ssize(compiled.key);
      found = fresh.begin();
      recent.splice(recent.begin(), fresh);
    }
  }
  found->uid = graph.uid;
  recent.splice(recent.begin(), recent, found);
  return *found;
}

void Runner::record(Compiled &compiled) {
  int64_t scratch = 0;
  for (const iron::Call &call : compiled.calls)
    if ((scratch = std::max(scratch, scratchOf(call))) > kMostBatchScratch)
      return;
  iron::Batch batch = device.handle.createBatch();
  for (const iron::Call &call : compiled.calls)
    batch.add(call);
  compiled.batch = std::move(batch);
  compiled.heldBytes += scratch;
}

void Runner::trim() {
  int64_t held = 0;
  for (const Compiled &each : recent)
    held += each.heldBytes;
  for (; recent.size() > 1 && (recent.size() > kMostGraphs || held > kMostHeldBytes);
       recent.pop_back())
    held -= recent.back().heldBytes;
}

void Runner::run(const ggml_cgraph &graph) {
  Compiled &compiled = compiledFor(graph);
  if (compiled.batch) {
    if (isTracing())
      GGML_LOG_INFO("ggml_iron: replays %zu launches\n", compiled.calls.size());
    return compiled.batch->submit();
  }
  for (const iron::Call &call : compiled.calls)
    device.handle.launch(call);
  device.handle.flush();
  // The device is at work meanwhile.
  if (++compiled.runs == 2)
    record(compiled);
  trim();
}

} // namespace ggml_iron
