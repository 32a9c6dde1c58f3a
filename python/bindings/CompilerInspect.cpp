// What tools need in order to look inside a bundle or a compile.

#include "Compiler.h"

#include "iron/Manifest/Bundle.h"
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
  for (const auto &[kind, message] : recording.remarks)
    remarks.append(py::make_tuple(kind, tupleOf(message)));
  return remarks;
}

std::string disassembleBytes(const std::string &bytes) {
  if (std::optional<std::string> text = disassemble(wordsOf(bytes)))
    return *text;
  throw std::invalid_argument("it is not well-formed SPIR-V");
}

py::tuple readBundle(std::string bytes) {
  rt::Bundle bundle = rt::openBundle(std::move(bytes));
  py::dict modules;
  for (std::string_view path : bundle.modulePaths())
    modules[py::cast(path)] = bytesOf(bundle.code(std::string(path)));
  return py::make_tuple(py::bytes(bundle.manifestText()), modules);
}

py::bytes writeBundle(const std::string &manifest,
                      const std::map<std::string, std::string> &modules,
                      rt::Compression compression) {
  rt::Bundle bundle{rt::readManifest(manifest)};
  for (const auto &[path, binary] : modules)
    bundle.modules[path] = wordsOf(binary);
  return rt::writeBundle(bundle, compression);
}

} // namespace

void bindInspection(py::module_ &module) {
  py::enum_<rt::Compression>(module, "Compression", py::module_local())
      .value("NONE", rt::Compression::None)
      .value("DEFLATE", rt::Compression::Deflate)
      .value("PACKS", rt::Compression::Packs);
  module.def("disassemble", &disassembleBytes);
  module.def("read_bundle", &readBundle);
  module.def("write_bundle", &writeBundle);

  py::class_<Recording>(module, "Recording", py::module_local())
      .def_readonly("entry", &Recording::entry)
      .def_property_readonly("binary", &binaryOf)
      .def_readonly("passes", &Recording::passes)
      .def_property_readonly("dumps", &dumpsOf)
      .def_property_readonly("remarks", &remarksOf);
}

} // namespace iron::python
