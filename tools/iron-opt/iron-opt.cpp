// Runs Iron's passes and pipelines on textual IR.

#include "Outputs.h"
#include "iron/Manifest/Error.h"
#include "iron/Manifest/Printable.h"
#include "iron/Pipelines/Pipelines.h"

#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/MemoryBuffer.h"

namespace {

constexpr int kFailed = 1, kWrongCall = 2;

/// MLIR's own driver empties the output at the start, and deletes it on a failure.
int runToFile(const std::string &input, const std::string &output,
              mlir::DialectRegistry &registry) {
  int status = kWrongCall;
  try {
    iron::rt::checkOutput(output, {input == "-" ? "/dev/stdin" : input});
    std::string problem, text;
    std::unique_ptr<llvm::MemoryBuffer> source = mlir::openInputFile(input, &problem);
    if (!source)
      throw iron::rt::Error(IRON_ERROR_IO, problem);
    status = kFailed;
    llvm::raw_string_ostream stream(text);
    if (mlir::failed(mlir::MlirOptMain(stream, std::move(source), registry,
                                       mlir::MlirOptMainConfig::createFromCLOptions())))
      return status;
    iron::rt::writeOutput(output, text);
    return 0;
  } catch (const iron::rt::Error &error) {
    llvm::errs() << "iron-opt: error: " << iron::rt::printable(error.what()) << "\n";
    return status;
  }
}

} // namespace

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  iron::registerDialects(registry);
  iron::registerPassesAndPipelines();
  auto [input, output] =
      mlir::registerAndParseCLIOptions(argc, argv, "Iron's pass driver\n", registry);
  if (output != "-")
    return runToFile(input, output, registry);
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, input, output, registry));
}
