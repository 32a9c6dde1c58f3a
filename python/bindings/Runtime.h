// What the parts of the iron._ironrt module share. They reach the runtime through its C API alone.
#ifndef IRON_PYTHON_BINDINGS_RUNTIME_H
#define IRON_PYTHON_BINDINGS_RUNTIME_H

#include "iron/runtime.h"

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>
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

/// Ctrl-C interrupts its waits.
class Device {
public:
  explicit Device(const iron_device_options &options);
  Device(const Device &) = delete;
  Device &operator=(const Device &) = delete;
  ~Device();

  iron_device *raw = nullptr;
};

using Buffer = Handle<iron_buffer, iron_buffer_release>;

/// Raises the class of that name in iron._core.errors.
[[noreturn]] void raiseError(const char *className, const std::string &message);

/// Raises the runtime's latest failure. `otherwise` is the class for a status that implies none.
[[noreturn]] void raiseStatus(iron_status status, const char *otherwise);

/// Whether the runtime holds none of its locks while a function blocks, so that Python's code may
/// run and use the device.
enum class Reentry : uint8_t { Refused, Allowed };

/// Lets other Python threads go on while it lives.
class Unlocked {
public:
  explicit Unlocked(Reentry reentry);
  Unlocked(const Unlocked &) = delete;
  Unlocked &operator=(const Unlocked &) = delete;
  ~Unlocked();

private:
  std::optional<Reentry> outer;
  py::gil_scoped_release release;
};

/// Runs a function of the C API while other Python threads go on, and raises if it fails.
template <Reentry reentry = Reentry::Refused, typename Function>
void checked(Function function, const char *otherwise = "DeviceError") {
  iron_status status = [&] {
    Unlocked unlocked(reentry);
    return function();
  }();
  if (status != IRON_OK)
    raiseStatus(status, otherwise);
}

/// Raises what the handler of a signal has raised, or KeyboardInterrupt in a pool that is stopping.
void raiseIfInterrupted();

/// Raises PendingVariant if one made the runtime's latest failure.
void raiseIfPending();

inline iron_status createBuffer(Device &device, uint64_t size, bool zeroed, Buffer &buffer) {
  return (zeroed ? iron_buffer_create : iron_buffer_create_uninitialized)(device.raw, size,
                                                                          &buffer.raw);
}

/// Refuses text that C would cut short at a NUL.
const char *cString(const std::string &text);

void bindDevices(py::module_ &module);
void bindInterrupts(py::module_ &module);
void bindCalls(py::module_ &module);

} // namespace iron::python

#endif // IRON_PYTHON_BINDINGS_RUNTIME_H
