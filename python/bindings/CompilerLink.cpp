// The linker, and the printer of the IR that it takes.

#include "Compiler.h"

#include "iron/Link/Linker.h"
#include "iron/Link/Workspace.h"

namespace py = pybind11;

namespace iron::python {
namespace {

using Texts = std::vector<std::string>;

/// A linker whose program is in Python. It may be destroyed on any thread, so it holds no Python
/// object: each call brings the program.
class Link : Program, public std::enable_shared_from_this<Link> {
public:
  explicit Link(LinkOptions options) : linker(*this, std::move(options)) {}

  bool run(const py::object &given, const py::bytearray &stop,
           std::function<mlir::LogicalResult()> work) {
    program = given;
    try {
      return errands.serve(
          [self = shared_from_this(), work = std::move(work)] { return succeeded(work()); },
          StopFlag(stop));
    } catch (...) {
      linker.abandon();
      throw;
    }
  }

  mlir::LogicalResult compileAll() {
    return linker.compileAll([&](size_t done, size_t total) {
      errands.request([&] { program.attr("progress")(done, total); });
    });
  }

  py::bytes bundle(rt::Compression compression, const py::bytearray &stop) {
    auto bytes = std::make_shared<std::string>();
    run(py::none(), stop, [=, this] {
      *bytes = rt::writeBundle(linker.bundle(), compression);
      return mlir::success();
    });
    return *bytes;
  }

  Linker linker;

private:
  std::vector<Instance> takeNew() override {
    std::vector<Instance> added;
    errands.request([&] { added = program.attr("take_new")().cast<std::vector<Instance>>(); });
    return added;
  }

  std::optional<Candidate> candidate(size_t instance, size_t index) override {
    std::optional<std::pair<std::string, std::string>> texts;
    errands.request(
        [&] { texts = program.attr("candidate")(instance, index).cast<decltype(texts)>(); });
    return texts ? std::optional(Candidate{texts->first, texts->second}) : std::nullopt;
  }

  Errands errands;
  py::handle program;
};

std::shared_ptr<Link> makeLink(const Texts &targets, TuningOptions tuning, unsigned jobs,
                               bool isPartial, std::optional<std::pair<std::string, bool>> only,
                               std::optional<Texts> record) {
  LinkOptions options{.targets = LinkTargets(targets),
                      .tuning = std::move(tuning),
                      .jobs = jobs,
                      .isPartial = isPartial,
                      .record = std::move(record)};
  if (only) {
    std::optional<rt::Tier> tier = rt::parseTier(only->first);
    if (!tier)
      throw std::invalid_argument("no tier is named " + only->first);
    options.only = {*tier, only->second};
  }
  return std::make_shared<Link>(std::move(options));
}

std::optional<std::string> print(Workspace &workspace, const std::string &candidate) {
  EntryOp entry = workspace.parse(candidate);
  if (!entry)
    return std::nullopt;
  std::string text;
  llvm::raw_string_ostream stream(text);
  entry->print(stream, mlir::OpPrintingFlags().useLocalScope());
  workspace.clear();
  return text + "\n";
}

} // namespace

void bindLinker(py::module_ &module) {
  using Stop = const py::bytearray &;
  py::class_<Link, std::shared_ptr<Link>>(module, "Linker", py::module_local())
      .def(py::init(&makeLink))
      .def("start",
           [](Link &link, const py::object &program, Stop stop) {
             return link.run(program, stop, [&link] { return link.linker.start(); });
           })
      .def("compile_all",
           [](Link &link, const py::object &program, Stop stop) {
             return link.run(program, stop, [&link] { return link.compileAll(); });
           })
      .def("compile",
           [](Link &link, const py::object &program, Stop stop, const std::string &entry,
              size_t index) {
             return link.run(program, stop,
                             [=, &link] { return link.linker.compile(entry, index); });
           })
      .def("bundle", &Link::bundle)
      .def("take_reports", [](Link &link) { return link.linker.takeReports(); })
      .def("recordings", [](Link &link) { return link.linker.recordings(); })
      .def("compile_count", [](Link &link) { return link.linker.compileCount(); });

  py::class_<Workspace>(module, "Printer", py::module_local())
      .def(py::init<>())
      .def("print", &print)
      .def("take_reports", &Workspace::takeReports);

  module.def("count_devices", [](const Texts &names) { return LinkTargets(names).devices.size(); });
  module.def("load_cached", [](const std::string &key) -> std::optional<py::bytes> {
    return compilerCache(rt::defaultCacheFolder()).load(key);
  });
  module.def("store_cached", [](const std::string &key, const std::string &data) {
    compilerCache(rt::defaultCacheFolder()).store(key, data);
  });
}

} // namespace iron::python
