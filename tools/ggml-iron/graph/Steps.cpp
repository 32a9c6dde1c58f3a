#include "graph/Steps.h"

#include "device/Memory.h"
#include "lower/Lower.h"

#include "ggml-backend.h"
#include "ggml-impl.h"

#include <algorithm>
#include <unordered_set>

namespace ggml_iron {
namespace {

bool isComputed(Node node) { return node.flags & GGML_TENSOR_FLAG_COMPUTE; }

bool shareMemory(Node first, Node second) {
  auto span = [](Node tensor) {
    // A quantised view does not lie where its address says, so all of its owner counts.
    Node whole = ggml_is_quantized(tensor.type) ? ownerOf(tensor) : tensor;
    const char *start = static_cast<const char *>(whole.data);
    return std::pair(start, start + ggml_backend_buffer_get_alloc_size(whole.buffer, &whole));
  };
  if (!ownerOf(first).buffer || ownerOf(first).buffer != ownerOf(second).buffer)
    return false;
  return span(first).first < span(second).second && span(second).first < span(first).second;
}

/// Whether the inputs of bypassed nodes are still there when the result's turn comes. ggml may have
/// given their memory to a later node.
bool keepsItsInputs(const Graph &graph, const Fusion &fusion) {
  Node result = *fusion.result;
  auto isOwn = [&](const ggml_tensor *node) {
    return node == &result || std::ranges::count(fusion.bypassed, node);
  };
  std::function<bool(const ggml_tensor *)> neverRuns = [&](const ggml_tensor *node) {
    return node == &result || (isOwn(node) && graph.isInternal(*node) &&
                               std::ranges::all_of(graph.usersOf(*node), neverRuns));
  };
  Nodes inputs = fusion.inputs();
  for (const ggml_tensor *input : inputs) {
    bool isInPlace = input == fusion.inPlace && std::ranges::count(inputs, input) == 1 &&
                     input->data == result.data && ggml_are_same_layout(input, &result);
    if (!isInPlace && shareMemory(*input, result))
      return false;
  }
  for (const ggml_tensor *node : fusion.bypassed)
    for (const ggml_tensor *input : sourcesOf(*node))
      for (size_t at = graph.indexOf(*node); !isOwn(input) && at < graph.indexOf(result); ++at)
        if (Node other = *graph.nodes[at];
            !ggml_op_is_empty(other.op) && !neverRuns(&other) && shareMemory(other, *input))
          return false;
  return true;
}

bool canLower(Device &device, const Fusion &fusion) {
  try {
    Program trial(device);
    fusion.lower(trial);
    return true;
  } catch (const Unsupported &) {
    return false;
  }
}

} // namespace

std::vector<Fusion> stepsOf(const Graph &graph,
                            const std::function<bool(const Fusion &)> &accepts) {
  std::vector<Fusion> steps;
  std::unordered_set<const ggml_tensor *> needed;
  for (size_t index = graph.nodes.size(); index-- > 0;) {
    Node node = *graph.nodes[index];
    if (graph.isInternal(node) && !needed.contains(&node))
      continue;
    std::vector<Fusion> fusions = fusionsFor(graph, node);
    auto chosen = std::ranges::find_if(fusions, accepts);
    Fusion step = chosen != fusions.end()
                      ? std::move(*chosen)
                      : Fusion{&node, {}, [&node](Program &program) { lower(program, node); }};
    for (const ggml_tensor *input : step.inputs())
      needed.insert(input);
    if (!ggml_op_is_empty(node.op))
      steps.push_back(std::move(step));
  }
  std::ranges::reverse(steps);
  return steps;
}

void lowerGraph(Program &program, const ggml_cgraph &source) {
  Graph graph(source);
  auto accepts = [&](const Fusion &fusion) {
    return !ggml_is_empty(fusion.result) &&
           std::ranges::all_of(fusion.bypassed, [](auto *node) { return isComputed(*node); }) &&
           keepsItsInputs(graph, fusion) && canLower(program.device, fusion);
  };
  for (const Fusion &step : stepsOf(graph, accepts)) {
    if (!isComputed(*step.result))
      continue;
    program.startNode();
    try {
      step.lower(program);
    } catch (const Unsupported &reason) {
      throw Unsupported(std::string("cannot compute ") + ggml_op_desc(step.result) + " '" +
                        step.result->name + "': " + reason.what());
    }
    if (writesElsewhere(*step.result))
      program.noteWrite(*step.result);
  }
}

} // namespace ggml_iron
