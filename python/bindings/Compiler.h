// What the parts of the iron._compiler module share. _compiler.pyi has the manual.
#ifndef IRON_PYTHON_BINDINGS_COMPILER_H
#define IRON_PYTHON_BINDINGS_COMPILER_H

#include "Interrupts.h"
#include "iron/Link/Report.h"

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

namespace iron::python {

/// Lets threads that never touch Python have their caller run it for them, so that the caller can
/// leave them at any moment.
class Errands {
public:
  /// On Python's thread. Runs `work` on another, and errands and signal handlers meanwhile. If one
  /// of those raises, or `stop` is set, this raises at once and leaves `work` to end alone. So
  /// `work` must keep this and all that it uses alive.
  bool serve(std::function<bool()> work, StopFlag stop);
  /// On the other threads. It waits for the errand, which is not run once the caller has left.
  void request(const std::function<void()> &errand);

private:
  /// Null once the work is done, or when there may be cause to leave.
  const std::function<void()> *await(const StopFlag &stop);
  void tell(const std::function<void()> &change);

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<const std::function<void()> *> waiting;
  std::atomic<bool> isDone = false, hasLeft = false;
};

/// Lets the process end while such work runs.
void leaveCompilesAtExit();

pybind11::tuple tupleOf(const Message &message);

void bindLinker(pybind11::module_ &module);
void bindTuning(pybind11::module_ &module);
void bindOverflow(pybind11::module_ &module);
void bindInspection(pybind11::module_ &module);

} // namespace iron::python

#endif // IRON_PYTHON_BINDINGS_COMPILER_H
