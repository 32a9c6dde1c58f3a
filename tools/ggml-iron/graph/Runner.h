// Runs graphs, and keeps the launches of recent ones.

#ifndef GGML_IRON_GRAPH_RUNNER_H
#define GGML_IRON_GRAPH_RUNNER_H

#include "graph/Graph.h"

#include <list>

namespace ggml_iron {

class Runner {
public:
  explicit Runner(Device &device) : device(device) {}

  /// Whether `run` can compute the node, wherever its tensors come to lie.
  bool supports(Node node);
  /// Returns once the graph has started.
  void run(const ggml_cgraph &graph);
  /// Kept launches name buffers, so this comes before one is freed.
  void forgetGraphs() { recent.clear(); }
  void freeScratch();

private:
  struct Compiled {
    explicit Compiled(Device &device) : program(device) {}

    std::string key;
    /// The scheduler's name for the latest graph with this key, or 0.
    uint64_t uid = 0;
    Program program;
    std::vector<iron::Call> calls;
    int64_t runs = 0;
    std::optional<iron::Batch> batch;
    int64_t batchBytes = 0;
  };

  Compiled &compiledFor(const ggml_cgraph &graph);
  void record(Compiled &compiled);
  void trim();

  Device &device;
  /// The latest first.
  std::list<Compiled> recent;
  std::unordered_map<std::string, bool> verdicts;
};

} // namespace ggml_iron

#endif // GGML_IRON_GRAPH_RUNNER_H
