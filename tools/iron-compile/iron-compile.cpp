// Compiles textual IR to a bundle, with no Python.

#include "Outputs.h"
#include "iron/Link/Linker.h"
#include "iron/Manifest/Error.h"
#include "iron/Manifest/Files.h"
#include "iron/Manifest/Printable.h"
#include "iron/Pipelines/Pipelines.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/SourceMgr.h"

namespace cl = llvm::cl;

namespace {

constexpr int kBuildFailed = 1, kWrongCall = 2;

iron::LinkTargets resolveTargets(std::vector<std::string> names) {
  if (llvm::is_contained(names, "native"))
    throw iron::rt::Error(IRON_ERROR_INVALID_ARGUMENT,
                          "iron-compile opens no device; use `iron build --target native`, or "
                          "save `iron devices --json` to a file and pass that as the target");
  if (names.empty())
    names.emplace_back("vulkan");
  return iron::LinkTargets(names);
}

/// The tuning files that the IR names.
mlir::FailureOr<std::vector<std::string>> tuningFilesOf(mlir::ModuleOp module,
                                                        const std::filesystem::path &folder) {
  std::vector<std::string> files;
  for (mlir::Operation &op : module.getOps()) {
    try {
      if (mlir::Attribute subject = op.getAttr(iron::kTunedAsAttr))
        for (const std::string &file : iron::TuningSubject(subject).files)
          files.push_back(folder / file);
    } catch (const iron::rt::Error &error) {
      return op.emitError(error.what());
    }
  }
  return files;
}

int run(int argc, char **argv, llvm::raw_ostream &messages) {
  cl::OptionCategory ours("iron-compile options");
  cl::opt<std::string> input(cl::Positional, cl::Required, cl::desc("KERNELS.mlir"), cl::cat(ours));
  cl::opt<std::string> output("o", cl::Required, cl::desc("The bundle to write"),
                              cl::value_desc("FILE.vkpack"), cl::cat(ours));
  cl::list<std::string> targetNames(
      "target", cl::desc("vulkan (the default), a built-in profile, or a device's JSON file"),
      cl::cat(ours));
  cl::opt<std::string> tuning("tuning", cl::value_desc("FILE"), cl::cat(ours),
                              cl::desc("A tuning file to look in first, or \"\" to use none"));
  cl::opt<bool> packs("pack-modules", cl::cat(ours),
                      cl::desc("Store modules smaller, in a form that spirv-dis cannot read"));
  cl::opt<unsigned> jobs("j", cl::Prefix, cl::value_desc("N"), cl::cat(ours),
                         cl::desc("How many compiles run at once; by default, one a processor"));
  cl::HideUnrelatedOptions(ours);
  if (!cl::ParseCommandLineOptions(argc, argv, "Compiles Iron's IR to a bundle\n", &messages))
    return kWrongCall;

  int status = kWrongCall;
  try {
    std::vector<std::string> inputs(targetNames.begin(), targetNames.end());
    inputs.push_back(input);
    std::optional<std::string> named =
        tuning.getNumOccurrences() ? tuning.getValue() : llvm::sys::Process::GetEnv("IRON_TUNING");
    if (named && !named->empty())
      inputs.push_back(*named);
    iron::rt::checkOutput(output, inputs);
    std::filesystem::path folder = std::filesystem::path(input.getValue()).parent_path();
    iron::LinkOptions options{.targets = resolveTargets(targetNames),
                              .tuning = {.named = named, .folder = folder},
                              .jobs = jobs};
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
    if (!module)
      return status;
    auto tuningFiles = tuningFilesOf(*module, folder);
    if (mlir::failed(tuningFiles))
      return status;
    status = kWrongCall;
    iron::rt::checkOutput(output, *tuningFiles);
    std::optional<iron::rt::Bundle> bundle = iron::link(*module, std::move(options));
    status = kBuildFailed;
    if (!bundle)
      return status;
    using enum iron::rt::Compression;
    iron::rt::writeOutput(output, iron::rt::writeBundle(*bundle, packs ? Packs : Deflate));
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
