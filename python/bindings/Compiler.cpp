// iron._compiler. IR crosses as MLIR text, so a new op needs no change here.

#include "Compiler.h"

#include "iron/Manifest/Error.h"

namespace py = pybind11;

namespace iron::python {

py::tuple tupleOf(const Message &message) {
  py::list places;
  for (const Place &at : message.places)
    places.append(py::make_tuple(py::bytes(at.file), at.line, at.column, at.endLine, at.endColumn));
  return py::make_tuple(py::bytes(message.text), places);
}

static py::list messagesOf(const Report &report) {
  py::list messages;
  for (const Message &message : report.messages)
    messages.append(tupleOf(message));
  return messages;
}

static void bindReports(py::module_ &module) {
  py::enum_<Report::Kind>(module, "Kind", py::module_local())
      .value("DIAGNOSTIC", Report::Kind::Diagnostic)
      .value("MISFIT", Report::Kind::Misfit)
      .value("NO_CANDIDATE", Report::Kind::NoCandidate)
      .value("TUNING", Report::Kind::Tuning);
  py::enum_<Report::Severity>(module, "Severity", py::module_local())
      .value("ERROR", Report::Severity::Error)
      .value("OBSTACLE", Report::Severity::Obstacle)
      .value("WARNING", Report::Severity::Warning);
  py::class_<Report>(module, "Report", py::module_local())
      .def_readonly("kind", &Report::kind)
      .def_readonly("severity", &Report::severity)
      .def_property_readonly("messages", &messagesOf)
      .def_readonly("instance", &Report::instance)
      .def_readonly("candidate", &Report::candidate);
}

/// A message may quote a path or a file's contents, which need not be UTF-8.
static void translateError(std::exception_ptr thrown) try {
  std::rethrow_exception(std::move(thrown));
} catch (const rt::Error &error) {
  py::set_error(PyExc_RuntimeError,
                py::bytes(error.what()).attr("decode")("utf-8", "surrogateescape"));
}

} // namespace iron::python

PYBIND11_MODULE(_compiler, module) {
  using namespace iron::python;
  py::register_local_exception_translator(&translateError);
  bindReports(module);
  bindInspection(module);
  bindOverflow(module);
  bindTuning(module);
  bindLinker(module);
  leaveCompilesAtExit();
}
