// Watches the passes of a real compile, so that what is shown of a variant is what was built.

#ifndef IRON_BUNDLE_RECORDER_H
#define IRON_BUNDLE_RECORDER_H

#include "iron/Analysis/Remarks.h"

#include <deque>

namespace iron {

/// What happened to one variant on its way to SPIR-V.
struct Recording {
  std::vector<uint32_t> binary;
  /// In order, after "input", which stands for the kernel as the first pass gets it.
  std::vector<std::string> passes;
  /// A pass's name, and the IR after it.
  std::vector<std::pair<std::string, std::string>> dumps;
  std::vector<Remark> remarks;
};

class Recorder {
public:
  /// Watches all that `context` compiles from now on, which must be for one device and on one
  /// thread. It keeps the IR after the passes named in `after`.
  Recorder(mlir::MLIRContext &context, std::vector<std::string> after);

  /// Of the plans that were lowered, in order.
  const std::deque<Recording> &recordings() const;

private:
  struct State;
  std::shared_ptr<State> state;
};

} // namespace iron

#endif
