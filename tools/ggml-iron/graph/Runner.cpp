#include "graph/Runner.h"

#include "graph/Steps.h"
#include "lower/Lower.h"

#include "ggml-impl.h"

#include <algorithm>
#include <utility>

namespace ggml_iron {
namespace {

constexpr size_t kMostVerdicts = 1 << 12;
/// A model that is partly on the CPU has a graph or two for each layer.
constexpr size_t kMostGraphs = 256;
/// For the graphs' constants, and again for the scratch that each batch has to itself.
constexpr int64_t kMostHeldBytes = 64 << 20;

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

} // namespace

bool Runner::supports(Node node) {
  if (verdicts.size() > kMostVerdicts)
    verdicts.clear();
  std::string key;
  describe(node, key);
  if (auto known = verdicts.find(key); known != verdicts.end())
    return known->second;
  try {
    auto fits = [&](const ggml_tensor *each) { return ggml_nbytes(each) <= device.largestBuffer; };
    require(fits(&node) && std::ranges::all_of(sourcesOf(node), fits),
            "a tensor is larger than the device can allocate");
    Program trial(device);
    lower(trial, node);
    require(std::cmp_less_equal(trial.scratchBytes(), device.largestBuffer),
            "its scratch is larger than the device can allocate");
    return verdicts[key] = true;
  } catch (const Unsupported &reason) {
    if (isTracing())
      GGML_LOG_INFO("ggml_iron: declines %s '%s': %s\n", ggml_op_desc(&node), node.name,
                    reason.what());
    return verdicts[key] = false;
  }
}

void Runner::freeScratch() {
  forgetGraphs();
  device.scratch = iron::Buffer(nullptr);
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
        freeScratch();
        device.scratch = device.allocate(needed);
      }
      compiled.calls = compiled.program.place();
      compiled.key = std::move(key);
      found = fresh.begin();
      recent.splice(recent.begin(), fresh);
    }
  }
  found->uid = graph.uid;
  recent.splice(recent.begin(), recent, found);
  return *found;
}

void Runner::record(Compiled &compiled) {
  uint64_t before = device.handle.queryMemory().allocated;
  try {
    iron::Batch batch = device.handle.createBatch();
    for (const iron::Call &call : compiled.calls)
      batch.add(call);
    compiled.batch = std::move(batch);
  } catch (const iron::Error &error) {
    // The graph can still run launch by launch, on the device's scratch.
    if (error.status() != IRON_ERROR_OUT_OF_MEMORY)
      throw;
  }
  compiled.batchBytes = std::max(device.handle.queryMemory().allocated, before) - before;
}

void Runner::trim() {
  int64_t held = 0, inBatches = 0;
  size_t count = 0;
  for (auto each = recent.begin(); each != recent.end(); ++each) {
    held += each->program.ownBytes() + std::ssize(each->key);
    inBatches += each->batch ? each->batchBytes : 0;
    if (++count == 1)
      continue;
    if (count > kMostGraphs || held > kMostHeldBytes) {
      recent.erase(each, recent.end());
      return;
    }
    if (each->batch && inBatches > kMostHeldBytes) {
      inBatches -= each->batchBytes;
      each->batch.reset();
    }
  }
}

void Runner::run(const ggml_cgraph &graph) {
  Compiled &compiled = compiledFor(graph);
  if (++compiled.runs == 2)
    record(compiled);
  if (compiled.batch) {
    if (isTracing())
      GGML_LOG_INFO("ggml_iron: replays %zu launches\n", compiled.calls.size());
    compiled.batch->submit();
  } else {
    for (const iron::Call &call : compiled.calls)
      device.handle.launch(call);
    device.handle.flush();
  }
  if (compiled.runs <= 2)
    trim();
}

} // namespace ggml_iron
