// Which of a graph's nodes run, and which of those take others with them.

#ifndef GGML_IRON_GRAPH_STEPS_H
#define GGML_IRON_GRAPH_STEPS_H

#include "graph/Fusions.h"

namespace ggml_iron {

/// In the graph's order. A node that has no acceptable fusion is a step that bypasses nothing.
std::vector<Fusion> stepsOf(const Graph &graph, const std::function<bool(const Fusion &)> &accepts);

/// For a graph whose tensors have their memory.
void lowerGraph(Program &program, const ggml_cgraph &graph);

} // namespace ggml_iron

#endif // GGML_IRON_GRAPH_STEPS_H
