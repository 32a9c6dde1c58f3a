// Runs Iron's passes and pipelines on textual IR.

#include "iron/Pipelines/Pipelines.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  iron::registerDialects(registry);
  iron::registerPassesAndPipelines();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "Iron's pass driver\n", registry));
}
