// iron._compiler: builds any op by name, and compiles kernels to a bundle. Types, attributes and
// locations cross as MLIR text, so a new op needs no change here. _compiler.pyi has the manual.

#include "Compiler.h"

#include "iron/Manifest/Targets.h"
#include "iron/Pipelines/Pipelines.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/Pass.h"

namespace py = pybind11;
using namespace mlir;

namespace {

using Texts = std::vector<std::string>;

/// MLIR lets only a pass say that it has failed.
struct AnyPass : Pass {
  static void fail(const Pass &pass) { (const_cast<Pass &>(pass).*&AnyPass::signalPassFailure)(); }
};

/// Owns a context and all that is built in it.
class Module {
public:
  Module() : context(MLIRContext::Threading::DISABLED) {
    DialectRegistry registry;
    iron::registerDialects(registry);
    context.appendDialectRegistry(registry);
    context.loadDialect<iron::IronDialect>();
    context.printOpOnDiagnostic(false);
    context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) {
      DiagnosticSeverity severity = diagnostic.getSeverity();
      if (severity != DiagnosticSeverity::Error && severity != DiagnosticSeverity::Warning)
        return;
      Report &report = (severity == DiagnosticSeverity::Error ? errors : warnings).emplace_back();
      report.push_back({diagnostic.str(), diagnostic.getLocation()});
      for (Diagnostic &note : diagnostic.getNotes())
        report.push_back({note.str(), note.getLocation()});
    });
    context.registerActionHandler([this](function_ref<void()> perform, const tracing::Action &act) {
      if (isAbandoned && act.getTag() == PassExecutionAction::tag)
        AnyPass::fail(static_cast<const PassExecutionAction &>(act).getPass());
      perform();
    });
    module = ModuleOp::create(UnknownLoc::get(&context));
  }

  /// Makes each later pass fail, which ends a compile that nobody waits for.
  void abandon() { isAbandoned = true; }

  Block *body() { return module->getBody(); }

  Block *newBlock(const Texts &types) {
    Block &block = looseBlocks.emplaceBlock();
    for (const std::string &text : types)
      block.addArgument(type(text), module->getLoc());
    return &block;
  }

  Operation *append(Block *block, const std::string &name, const std::vector<Value> &operands,
                    const Texts &types, const std::string &attributes,
                    const std::vector<Block *> &regions, const std::string &location) {
    std::optional<RegisteredOperationName> known = RegisteredOperationName::lookup(name, &context);
    if (!known)
      throw std::invalid_argument("no op is named " + name);
    OperationState state(attribute<LocationAttr>(location), *known);
    state.addOperands(operands);
    state.addAttributes(attribute<DictionaryAttr>(attributes).getValue());
    for (const std::string &text : types)
      state.addTypes(type(text));
    for (Block *region : regions) {
      for (BlockArgument argument : region->getArguments())
        argument.setLoc(state.location);
      state.addRegion()->push_back(looseBlocks.getBlocks().remove(region));
    }
    block->push_back(Operation::create(state));
    return &block->back();
  }

  std::string print() {
    std::string text;
    llvm::raw_string_ostream stream(text);
    for (Operation &op : *body()) {
      op.print(stream, OpPrintingFlags().useLocalScope());
      stream << '\n';
    }
    return text;
  }

  py::list takeDiagnostics() {
    py::list taken;
    for (const Report &report : std::exchange(errors, {}))
      taken += listOf(report);
    return taken;
  }

  py::list takeWarnings() {
    py::list taken;
    for (const Report &report : std::exchange(warnings, {}))
      taken.append(listOf(report));
    return taken;
  }

private:
  struct Message {
    std::string text;
    Location location;
  };
  /// An error or a warning, and then its notes.
  using Report = std::vector<Message>;

  static py::list listOf(const Report &report) {
    py::list messages;
    for (const Message &message : report)
      messages.append(
          py::make_tuple(py::bytes(message.text), iron::python::placesOf(message.location)));
    return messages;
  }

  Type type(const std::string &text) {
    if (Type parsed = parseType(text, &context))
      return parsed;
    throw std::invalid_argument("cannot parse the type " + text);
  }

  template <typename Attr>
  Attr attribute(const std::string &text) {
    if (auto parsed = dyn_cast_or_null<Attr>(parseAttribute(text, &context)))
      return parsed;
    throw std::invalid_argument("cannot parse the attribute " + text);
  }

  MLIRContext context;
  OwningOpRef<ModuleOp> module;
  /// Blocks that no op has taken yet. A trace that fails leaves some here.
  Region looseBlocks;
  std::vector<Report> errors, warnings;
  std::atomic<bool> isAbandoned = false;
};

iron::BundleBuilder makeBundleBuilder(const Texts &targets) {
  std::vector<iron::rt::DeviceDescription> devices;
  for (const std::string &target : targets)
    llvm::append_range(devices, iron::rt::resolveTarget(target));
  return iron::BundleBuilder(std::move(devices));
}

bool addCandidates(const std::shared_ptr<iron::BundleBuilder> &builder,
                   const std::shared_ptr<Module> &module, const py::function &candidates,
                   const std::optional<std::string> &tier, const py::bytearray &stop) {
  std::optional<iron::rt::Tier> highest = tier ? iron::rt::parseTier(*tier) : std::nullopt;
  if (tier && !highest)
    throw std::invalid_argument("no tier is named " + *tier);
  auto compile = [builder, module, highest](iron::Candidates each) {
    return succeeded(highest ? builder->addBest(each, *highest) : builder->add(each));
  };
  try {
    return iron::python::compileOnThread(compile, candidates, iron::python::StopFlag(stop));
  } catch (...) {
    module->abandon();
    throw;
  }
}

template <typename Range>
std::vector<Value> valuesOf(Range range) {
  return {range.begin(), range.end()};
}

} // namespace

PYBIND11_MODULE(_compiler, m) {
  constexpr auto owned = py::return_value_policy::reference_internal;

  py::class_<Value>(m, "Value", py::module_local()).def("is_used", [](Value value) {
    return !value.use_empty();
  });
  py::class_<Block, std::unique_ptr<Block, py::nodelete>>(m, "Block", py::module_local())
      .def("arguments", [](Block &block) { return valuesOf(block.getArguments()); });
  py::class_<Operation, std::unique_ptr<Operation, py::nodelete>>(m, "Operation",
                                                                  py::module_local())
      .def("results", [](Operation &op) { return valuesOf(op.getResults()); })
      .def("verify", [](Operation &op) { return succeeded(verify(&op)); });

  iron::python::bindInspection(m);
  iron::python::leaveCompilesAtExit();

  py::class_<Module, std::shared_ptr<Module>>(m, "Module", py::module_local())
      .def(py::init<>())
      .def("body", &Module::body, owned)
      .def("new_block", &Module::newBlock, owned)
      .def("append", &Module::append, owned)
      .def("print", &Module::print)
      .def("take_diagnostics", &Module::takeDiagnostics)
      .def("take_warnings", &Module::takeWarnings);

  py::class_<iron::BundleBuilder, std::shared_ptr<iron::BundleBuilder>>(m, "BundleBuilder",
                                                                        py::module_local())
      .def(py::init(&makeBundleBuilder))
      .def("add", &addCandidates)
      .def("finish", [](iron::BundleBuilder &builder) { return py::bytes(builder.finish()); });
}
