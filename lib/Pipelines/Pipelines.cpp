#include "iron/Pipelines/Pipelines.h"
#include "iron/Dialect/Dialect.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"

void iron::registerDialects(mlir::DialectRegistry &registry) {
  registry.insert<IronDialect, mlir::arith::ArithDialect, mlir::math::MathDialect,
                  mlir::scf::SCFDialect, mlir::vector::VectorDialect, mlir::spirv::SPIRVDialect>();
}
void iron::registerPassesAndPipelines() {}
