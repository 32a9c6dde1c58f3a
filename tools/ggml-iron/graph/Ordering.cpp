#include "graph/Ordering.h"

#include "device/Memory.h"
#include "graph/Steps.h"

#include "ggml-impl.h"

#include <algorithm>
#include <list>
#include <unordered_set>

namespace ggml_iron {
namespace {

/// A step moves up past at most this many, so that few results wait in memory.
constexpr int kLookahead = 8;

using Owners = std::unordered_set<const ggml_tensor *>;

/// Takes the first step, with those soon after it that depend on none before them. Edges do not
/// tell all, since a write to a cache has none to its readers. The tensors' owners do.
std::vector<Fusion> takeWave(std::list<Fusion> &waiting) {
  std::vector<Fusion> wave;
  Owners read, written;
  auto step = waiting.begin();
  for (int seen = 0; seen <= kLookahead && step != waiting.end(); ++seen) {
    const ggml_tensor *target = &ownerOf(*step->result);
    bool isFree = !read.contains(target) && !written.contains(target);
    for (const ggml_tensor *input : step->inputs()) {
      isFree &= !written.contains(&ownerOf(*input));
      read.insert(&ownerOf(*input));
    }
    written.insert(target);
    if (isFree) {
      wave.push_back(std::move(*step));
      step = waiting.erase(step);
    } else {
      ++step;
    }
  }
  return wave;
}

} // namespace

void reorder(ggml_cgraph &source, const KeepUntil &keep) {
  Graph graph(source);
  std::vector<Fusion> steps = stepsOf(graph, [](const Fusion &) { return true; });
  std::list<Fusion> waiting(steps.begin(), steps.end());

  std::vector<ggml_tensor *> order;
  std::vector<bool> isPlaced(graph.nodes.size());
  // Views and bypassed nodes go just before the first step that leads to them.
  std::function<void(Node)> place = [&](Node node) {
    if (!graph.contains(node) || isPlaced[graph.indexOf(node)])
      return;
    isPlaced[graph.indexOf(node)] = true;
    for (const ggml_tensor *each : sourcesOf(node))
      place(*each);
    order.push_back(graph.nodes[graph.indexOf(node)]);
  };
  std::vector<std::pair<const ggml_tensor *, const ggml_tensor *>> kept;
  while (!waiting.empty()) {
    std::vector<Fusion> wave = takeWave(waiting);
    for (const Fusion &step : wave)
      place(*step.result);
    auto keepInputs = [&](const Fusion &step) {
      for (const ggml_tensor *input : step.inputs())
        if (ownerOf(*input).op != GGML_OP_NONE)
          kept.emplace_back(input, order.back());
    };
    for (const Fusion &step : wave) {
      // Shapes will decide among the fusions, and each needs its inputs to the end.
      for (const Fusion &fusion : fusionsFor(graph, *step.result))
        keepInputs(fusion);
      // Memory that one step of a wave reads and another writes would part them by a barrier.
      if (wave.size() > 1)
        keepInputs(step);
    }
  }
  for (const ggml_tensor *node : graph.nodes)
    place(*node);
  // A graph that lists a node twice stays as it is.
  if (order.size() != graph.nodes.size())
    return;
  // Programs take the last node for their result.
  std::ranges::stable_partition(order, [&](auto *node) { return node != graph.nodes.back(); });
  std::ranges::copy(order, source.nodes);
  for (auto [tensor, until] : kept)
    keep(*tensor, *until);
}

} // namespace ggml_iron
