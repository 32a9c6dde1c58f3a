// The iron._ironrt module, and its errors. python/iron/_ironrt.pyi describes it.
#include "Runtime.h"

namespace iron::python {

void raiseError(const char *className, const std::string &message) {
  // A message may quote a path or a damaged bundle, which need not be UTF-8.
  py::object text = py::bytes(message).attr("decode")("utf-8", "backslashreplace");
  py::set_error(py::module_::import("iron._core.errors").attr(className), text);
  throw py::error_already_set();
}

void raiseStatus(iron_status status, const char *otherwise) {
  if (status == IRON_ERROR_INTERRUPTED)
    raiseIfInterrupted();
  raiseIfPending();
  const char *className = status == IRON_ERROR_INVALID_ARGUMENT ? "ArgumentError"
                          : status == IRON_ERROR_BAD_BUNDLE     ? "BundleError"
                                                                : otherwise;
  raiseError(className, iron_last_error());
}

const char *cString(const std::string &text) {
  if (size_t end = text.find('\0'); end != std::string::npos)
    raiseError("ArgumentError", "text has a NUL character after '" + text.substr(0, end) + "'");
  return text.c_str();
}

} // namespace iron::python

PYBIND11_MODULE(_ironrt, module) {
  iron::python::bindDevices(module);
  iron::python::bindInterrupts(module);
  iron::python::bindCalls(module);
}
