// What the parts of the iron._runtime module share. They reach the runtime through its C API alone.
#ifndef IRON_PYTHON_BINDINGS_RUNTIME_H
#define IRON_PYTHON_BINDINGS_RUNTIME_H

#include "iron/runtime.h"

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <string>

namespace iron::python {

namespace py = pybind11;

/// Owns one handle of the C API.
template <typename T, void (*release)(T *)>
struct Handle {
  Handle() = default;
  Handle(const Handle &) = delete;
  Handle &operator=(const Handle &) = delete;
  ~Handle() { release(raw); }

  T *raw = nullptr;
};

using Device = Handle<iron_device, iron_device_release>;
using Buffer = Handle<iron_buffer, iron_buffer_release>;

/// Raises the class of that name in iron._errors.
[[noreturn]] void raiseError(const char *className, const std::string &message);

/// Raises the runtime's latest failure. `otherwise` is the class for a status that implies none.
[[noreturn]] void raiseStatus(iron_status status, const char *otherwise);

/// Runs a function of the C API while other Python threads go on, and raises if it fails.
template <typename Function>
void checked(Function function, const char *otherwise = "DeviceError") {
  iron_status status = [&] {
    py::gil_scoped_release unlocked;
    return function();
  }();
  if (status != IRON_OK)
    raiseStatus(status, otherwise);
}

/// Refuses text that C would cut short at a NUL.
const char *cString(const std::string &text);

void bindDevices(py::module_ &module);
void bindCalls(py::module_ &module);

} // namespace iron::python

#endif // IRON_PYTHON_BINDINGS_RUNTIME_H
