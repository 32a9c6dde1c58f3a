// What the tuner needs of tuning files: the same reader and the same lookup as a link has.

#include "Compiler.h"

#include "iron/Link/TuningLookup.h"
#include "iron/Link/Workspace.h"

#include "mlir/AsmParser/AsmParser.h"

namespace py = pybind11;

namespace iron::python {
namespace {

std::vector<std::string> readTables(const std::string &path) {
  Workspace workspace;
  std::vector<std::string> texts;
  for (TuningTable &table : readTuningFile(path, workspace.context))
    texts.push_back(std::move(table.json));
  return texts;
}

py::list boxesOf(const ServingTable &serving, const TunedVariant &variant) {
  py::list boxes;
  for (const Box &box : serving.boxesOf(variant)) {
    py::dict ranges;
    for (const auto &[quantity, bounds] : box)
      ranges[py::str(quantity)] = py::make_tuple(bounds.low, bounds.high);
    boxes.append(ranges);
  }
  return boxes;
}

py::tuple findTables(const std::string &subject, const std::string &target, TuningOptions options) {
  Workspace workspace;
  TuningLookup lookup(std::move(options), workspace.context);
  py::list tables, warnings;
  for (const std::vector<ServingTable> &member :
       lookup.find(TuningSubject(parseAttribute(subject, &workspace.context)),
                   LinkTargets({target}).members))
    for (const ServingTable &serving : member) {
      py::list boxes;
      for (const TunedVariant &variant : serving.table->variants)
        boxes.append(boxesOf(serving, variant));
      tables.append(py::make_tuple(serving.table->json, boxes));
    }
  for (const std::string &warning : lookup.takeWarnings())
    warnings.append(py::bytes(warning));
  return py::make_tuple(tables, warnings);
}

std::optional<std::string> findMismatch(const std::string &subject, const std::string &file) {
  Workspace workspace;
  return mismatch(parseTuningFile(file, workspace.context).at(0),
                  TuningSubject(parseAttribute(subject, &workspace.context)));
}

py::object familyOf(const std::string &target) {
  std::vector<FamilyMember> members = LinkTargets({target}).members;
  if (members.empty())
    return py::none();
  return py::make_tuple(members[0].family, rt::tierName(members[0].highest));
}

} // namespace

void bindTuning(py::module_ &module) {
  py::class_<TuningOptions>(module, "TuningOptions", py::module_local())
      .def(py::init<std::optional<std::string>, std::string, bool, std::set<std::string>>());
  module.def("read_tables", &readTables);
  module.def("find_tables", &findTables);
  module.def("find_mismatch", &findMismatch);
  module.def("family_of", &familyOf);
}

} // namespace iron::python
