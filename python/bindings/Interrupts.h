// What both modules need to leave native work when Ctrl-C comes.
#ifndef IRON_PYTHON_BINDINGS_INTERRUPTS_H
#define IRON_PYTHON_BINDINGS_INTERRUPTS_H

#include <pybind11/pybind11.h>

#include <cstdio>
#include <cstdlib>
#include <unistd.h>

namespace iron::python {

/// Only it handles signals. Others must not take the GIL to look, since one that does so while
/// Python ends is unwound from where it stands.
inline bool isMainThread() { return PyThread_get_thread_native_id() == unsigned(getpid()); }

/// Reads without the GIL the byte by which iron._jit.pool stops its threads. Python keeps it alive.
class StopFlag {
public:
  StopFlag() = default;
  explicit StopFlag(const pybind11::bytearray &flag) : byte(PyByteArray_AsString(flag.ptr())) {}

  bool isSet() const { return byte && *byte; }

private:
  const volatile char *byte = nullptr;
};

[[noreturn]] inline void raiseKeyboardInterrupt() {
  PyErr_SetNone(PyExc_KeyboardInterrupt);
  throw pybind11::error_already_set();
}

/// Makes the process end once Python has, with the same status. The static destructors that would
/// run next may crash a thread that is still at work, or wait for it.
inline void skipNativeTeardown() {
  on_exit(
      [](int status, void *) {
        std::fflush(nullptr);
        std::_Exit(status);
      },
      nullptr);
}

} // namespace iron::python

#endif // IRON_PYTHON_BINDINGS_INTERRUPTS_H
