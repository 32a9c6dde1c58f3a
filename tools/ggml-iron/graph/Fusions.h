// Patterns of nodes that take fewer launches together.

#ifndef GGML_IRON_GRAPH_FUSIONS_H
#define GGML_IRON_GRAPH_FUSIONS_H

#include "graph/Graph.h"

namespace ggml_iron {

/// A way to compute a node that does not read the results of some of the nodes before it.
struct Fusion {
  const ggml_tensor *result;
  /// These still run if other nodes need them.
  Nodes bypassed;
  /// Throws `Unsupported` if the shapes, or the bundle, do not allow it.
  std::function<void(Program &)> lower;
  /// An input that may lie exactly where the result does.
  const ggml_tensor *inPlace = nullptr;

  Nodes inputs() const;
};

/// The best comes first. They follow from ops and edges, and never from shapes: ggml reuses one
/// plan of memory for every graph with as many nodes, so those must all be ordered alike.
std::vector<Fusion> fusionsFor(const Graph &graph, Node node);

} // namespace ggml_iron

#endif // GGML_IRON_GRAPH_FUSIONS_H
