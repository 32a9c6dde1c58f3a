// What the parts of the iron._compiler module share.
#ifndef IRON_PYTHON_BINDINGS_COMPILER_H
#define IRON_PYTHON_BINDINGS_COMPILER_H

#include "Interrupts.h"
#include "iron/Bundle/BundleBuilder.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Location.h"

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace iron::python {

/// File, line, column, end line and end column.
using Place = std::tuple<pybind11::bytes, unsigned, unsigned, unsigned, unsigned>;

/// Innermost first, where the location is a chain of calls.
inline std::vector<Place> placesOf(mlir::Location location) {
  std::vector<Place> places;
  auto add = [&](mlir::Location frame) {
    if (auto range = frame->findInstanceOf<mlir::FileLineColRange>())
      places.emplace_back(range.getFilename().str(), range.getStartLine(), range.getStartColumn(),
                          range.getEndLine(), range.getEndColumn());
  };
  while (auto call = location->findInstanceOf<mlir::CallSiteLoc>()) {
    add(call.getCallee());
    location = call.getCaller();
  }
  add(location);
  return places;
}

/// It must own all that it uses, since it may outlive its caller.
using Compile = std::function<bool(Candidates)>;

/// Returns what `compile` does. `candidates` and signal handlers run on this thread meanwhile. If
/// one of them raises, or `stop` is set, this raises at once and leaves `compile` to end alone.
bool compileOnThread(Compile compile, const pybind11::function &candidates, StopFlag stop);
/// Lets the process end while such a compile runs.
void leaveCompilesAtExit();

void bindInspection(pybind11::module_ &module);

} // namespace iron::python

#endif // IRON_PYTHON_BINDINGS_COMPILER_H
