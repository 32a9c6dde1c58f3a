// Who uses each node of a graph, which may be a part of a larger one.

#ifndef GGML_IRON_GRAPH_GRAPH_H
#define GGML_IRON_GRAPH_GRAPH_H

#include "lower/Tensors.h"

#include <span>
#include <unordered_map>

namespace ggml_iron {

class Graph {
public:
  explicit Graph(const ggml_cgraph &graph);

  bool contains(Node tensor) const { return facts.contains(&tensor); }
  size_t indexOf(Node node) const { return facts.at(&node).index; }
  /// One for each use.
  const Nodes &usersOf(Node node) const { return facts.at(&node).users; }
  /// Whether it is a node that only this graph's nodes read.
  bool isInternal(Node tensor) const { return contains(tensor) && facts.at(&tensor).isInternal; }
  bool hasOneUse(Node tensor) const { return isInternal(tensor) && usersOf(tensor).size() == 1; }

  const std::span<ggml_tensor *const> nodes;

private:
  struct Facts {
    size_t index;
    Nodes users;
    bool isInternal = false;
  };
  std::unordered_map<const ggml_tensor *, Facts> facts;
};

Nodes sourcesOf(Node node);

/// Adds all that a node's launches depend on, but for where its tensors lie, to a key.
void describe(Node node, std::string &key);

} // namespace ggml_iron

#endif // GGML_IRON_GRAPH_GRAPH_H
