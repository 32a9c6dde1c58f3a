// What `iron inspect` needs of the compiler, and the coding of packed modules.
#include "Compiler.h"

#include "iron/Bundle/Recorder.h"
#include "iron/Manifest/ModuleCoding.h"
#include "iron/Target/SPIRV.h"

#include <cstring>

namespace py = pybind11;

namespace iron::python {
namespace {

py::bytes bytesOf(const std::vector<uint32_t> &words) {
  return {reinterpret_cast<const char *>(words.data()), words.size() * sizeof(uint32_t)};
}

std::vector<uint32_t> wordsOf(const std::string &bytes) {
  std::vector<uint32_t> words(bytes.size() / sizeof(uint32_t));
  if (!words.empty())
    std::memcpy(words.data(), bytes.data(), words.size() * sizeof(uint32_t));
  return words;
}

py::bytes binaryOf(const Recording &recording) { return bytesOf(recording.binary); }

py::list dumpsOf(const Recording &recording) {
  py::list dumps;
  for (const auto &[pass, text] : recording.dumps)
    dumps.append(py::make_tuple(pass, py::bytes(text)));
  return dumps;
}

py::list remarksOf(const Recording &recording) {
  py::list remarks;
  for (const Remark &remark : recording.remarks)
    remarks.append(py::make_tuple(remark.kind, py::bytes(remark.text), placesOf(remark.location)));
  return remarks;
}

std::string disassembleBytes(const std::string &bytes) {
  if (std::optional<std::string> text = disassemble(wordsOf(bytes)))
    return *text;
  throw std::invalid_argument("it is not well-formed SPIR-V");
}

} // namespace

void bindInspection(py::module_ &module) {
  module.def("disassemble", &disassembleBytes);
  module.def("encode_module", [](const std::string &binary) {
    return py::bytes(rt::encodeModule(wordsOf(binary)));
  });
  module.def("decode_module",
             [](const std::string &code) { return bytesOf(rt::decodeModule(code)); });

  py::class_<Recording>(module, "Recording", py::module_local())
      .def_property_readonly("binary", &binaryOf)
      .def_readonly("passes", &Recording::passes)
      .def_property_readonly("dumps", &dumpsOf)
      .def_property_readonly("remarks", &remarksOf);

  // Locations belong to the context, so a recording keeps its recorder, and that its module.
  py::class_<Recorder>(module, "Recorder", py::module_local())
      .def(py::init([](mlir::Block &body, std::vector<std::string> after) {
             return Recorder(*body.getParentOp()->getContext(), std::move(after));
           }),
           py::keep_alive<1, 2>())
      .def("recordings", &Recorder::recordings, py::return_value_policy::reference_internal);
}

} // namespace iron::python
