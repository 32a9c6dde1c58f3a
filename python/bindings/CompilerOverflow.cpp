// What the front end and the interpreter ask of a kernel's checks for overflow, without a compile.

#include "Compiler.h"

#include "iron/Analysis/Bounds/Checks.h"
#include "iron/Link/Workspace.h"

namespace py = pybind11;

namespace iron::python {
namespace {

struct OverflowChecks {
  OverflowChecks(const std::string &text, bool isSwizzled) {
    if (auto kernel = llvm::dyn_cast_if_present<KernelOp>(workspace.parse(text).getOperation()))
      checks = bounds::findChecks(kernel, isSwizzled).value_or(checks);
  }

  std::optional<std::string> findSetting() const {
    for (const bounds::Check &check : checks)
      if (llvm::StringRef name = check.findSetting(); !name.empty())
        return name.str();
    return std::nullopt;
  }

  std::optional<std::string> findRefusal(const py::object &values) const {
    auto valueOf = [&](llvm::StringRef name) {
      return values[py::str(name.str())].cast<int64_t>();
    };
    for (const bounds::Check &check : checks)
      if (check.refuses(valueOf))
        return check.message;
    return std::nullopt;
  }

  Workspace workspace;
  std::vector<bounds::Check> checks;
};

} // namespace

void bindOverflow(py::module_ &module) {
  py::class_<OverflowChecks>(module, "OverflowChecks", py::module_local())
      .def(py::init<const std::string &, bool>())
      .def("find_setting", &OverflowChecks::findSetting)
      .def("find_refusal", &OverflowChecks::findRefusal)
      .def("take_reports", [](OverflowChecks &self) { return self.workspace.takeReports(); });
}

} // namespace iron::python
