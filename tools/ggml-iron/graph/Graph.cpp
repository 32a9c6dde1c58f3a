#include "graph/Graph.h"

#include "device/Memory.h"

#include "ggml-impl.h"

namespace ggml_iron {
namespace {

void describeLayout(Node tensor, std::string &key) {
  appendBytes(key, tensor.type, tensor.ne, tensor.nb, tensor.view_offs);
  if (ggml_is_quantized(tensor.type) && tensor.view_src)
    appendBytes(key, tensor.view_src->ne, tensor.view_src->nb);
}

} // namespace

Graph::Graph(const ggml_cgraph &graph) : nodes(graph.nodes, graph.n_nodes) {
  for (size_t index = 0; index < nodes.size(); ++index) {
    for (const ggml_tensor *source : sourcesOf(*nodes[index]))
      if (contains(*source))
        facts[source].users.push_back(nodes[index]);
    facts[nodes[index]].index = index;
  }
  for (auto &[node, own] : facts) {
    own.isInternal = !own.users.empty() && !(node->flags & GGML_TENSOR_FLAG_OUTPUT) &&
                     !writesElsewhere(*node) &&
                     ggml_node_get_use_count(&graph, own.index) == std::ssize(own.users);
  }
}

Nodes sourcesOf(Node node) {
  Nodes sources(std::begin(node.src), std::end(node.src));
  std::erase(sources, nullptr);
  return sources;
}

void describe(Node node, std::string &key) {
  appendBytes(key, node.op, node.op_params);
  describeLayout(node, key);
  for (const ggml_tensor *source : node.src) {
    appendBytes(key, source != nullptr);
    if (source)
      describeLayout(*source, key);
  }
}

} // namespace ggml_iron
