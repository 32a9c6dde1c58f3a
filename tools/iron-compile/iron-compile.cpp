// Compiles textual IR to a bundle, with no Python.

#include "Outputs.h"
#include "iron/Bundle/BundleBuilder.h"
#include "iron/Manifest/Error.h"
#include "iron/Manifest/Files.h"
#include "iron/Manifest/Printable.h"
#include "iron/Manifest/Targets.h"
#include "iron/Pipelines/Pipelines.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/SourceMgr.h"

namespace cl = llvm::cl;

namespace {

constexpr int kBuildFailed = 1, kWrongCall = 2;

std::vector<iron::rt::DeviceDescription> resolveTargets(llvm::ArrayRef<std::string> names) {
  if (names.empty())
    return iron::rt::resolveTarget("vulkan");
  std::vector<iron::rt::DeviceDescription> devices;
  for (const std::string &name : names) {
    if (name == "native")
      throw iron::rt::Error(IRON_ERROR_INVALID_ARGUMENT,
                            "iron-compile opens no device; use `iron build --target native`, or "
                            "save `iron devices --json` to a file and pass that as the target");
    llvm::append_range(devices, iron::rt::resolveTarget(name));
  }
  return devices;
}

int run(int argc, char **argv, llvm::raw_ostream &messages) {
  cl::OptionCategory ours("iron-compile options");
  cl::opt<std::string> input(cl::Positional, cl::Required, cl::desc("KERNELS.mlir"), cl::cat(ours));
  cl::opt<std::string> output("o", cl::Required, cl::desc("The bundle to write"),
                              cl::value_desc("FILE.vkpack"), cl::cat(ours));
  cl::list<std::string> targetNames(
      "target", cl::desc("vulkan (the default), a built-in profile, or a device's JSON file"),
      cl::cat(ours));
  cl::HideUnrelatedOptions(ours);
  if (!cl::ParseCommandLineOptions(argc, argv, "Compiles Iron's IR to a bundle\n", &messages))
    return kWrongCall;

  int status = kWrongCall;
  try {
    std::vector<std::string> inputs(targetNames.begin(), targetNames.end());
    inputs.push_back(input);
    iron::rt::checkOutput(output, inputs);
    iron::BundleBuilder bundle(resolveTargets(targetNames));
    llvm::SourceMgr sources;
    sources.AddNewSourceBuffer(
        llvm::MemoryBuffer::getMemBufferCopy(iron::rt::readFile(input), input), llvm::SMLoc());
    status = kBuildFailed;

    mlir::DialectRegistry registry;
    iron::registerDialects(registry);
    mlir::MLIRContext context(registry, mlir::MLIRContext::Threading::DISABLED);
    context.printOpOnDiagnostic(false);
    mlir::SourceMgrDiagnosticHandler diagnostics(sources, &context, messages);
    auto module = mlir::parseSourceFile<mlir::ModuleOp>(sources, &context);
    if (!module || mlir::failed(bundle.add(*module)))
      return status;
    iron::rt::writeOutput(output, bundle.finish());
    return 0;
  } catch (const iron::rt::Error &error) {
    messages << "iron-compile: error: " << error.what() << "\n";
    return status;
  }
}

} // namespace

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  std::string messages;
  llvm::raw_string_ostream stream(messages);
  int status = run(argc, argv, stream);
  llvm::errs() << iron::rt::printable(messages);
  return status;
}
