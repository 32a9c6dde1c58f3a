// Puts steps that need no barrier between them next to one another, before ggml plans memory.

#ifndef GGML_IRON_GRAPH_ORDERING_H
#define GGML_IRON_GRAPH_ORDERING_H

#include "graph/Graph.h"

namespace ggml_iron {

/// Asks that a tensor keep its memory until a node has been computed.
using KeepUntil = std::function<void(Node tensor, Node until)>;

void reorder(ggml_cgraph &graph, const KeepUntil &keep);

} // namespace ggml_iron

#endif // GGML_IRON_GRAPH_ORDERING_H
