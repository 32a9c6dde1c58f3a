#include "iron/Pipelines/Pipelines.h"

#include "Canonicalizer.h"
#include "iron/Transforms/OpPasses.h"
#include "iron/Transforms/Passes.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace iron {
namespace {

#define GEN_PASS_REGISTRATION
#include "iron/Transforms/Passes.h.inc"

struct AlignmentOptions : PassPipelineOptions<AlignmentOptions> {
  Option<bool> aligned{*this, "aligned", llvm::cl::desc("Assume aligned, dense rows")};
};

} // namespace

void registerDialects(DialectRegistry &registry) {
  registry.insert<IronDialect, arith::ArithDialect, math::MathDialect, scf::SCFDialect,
                  vector::VectorDialect, spirv::SPIRVDialect>();
}

void addSimplifyPasses(OpPassManager &module, bool aligned) {
  OpPassManager &kernel = module.nest<KernelOp>();
  kernel.addPass(createCheckInputPass());
  kernel.addPass(createCheckOverflowPass());
  kernel.addPass(createFlattenSettingsPass());
  kernel.addPass(createOrderWorkgroupsPass());
  kernel.addPass(createSpecializePass({aligned}));
  kernel.addPass(createDescribeLaunchPass());
  kernel.addPass(createCarefulCanonicalizerPass());
  kernel.addPass(createCheckUniformityPass());
  kernel.addPass(createExpandTilesPass());
  kernel.addPass(createFoldTilesPass());
  kernel.addPass(createLoopInvariantCodeMotionPass());
  kernel.addPass(createCSEPass());
}

void addPlanPasses(OpPassManager &module) {
  OpPassManager &kernel = module.nest<KernelOp>();
  kernel.addPass(createSkipMasksPass());
  kernel.addPass(createNarrowDotsPass());
  kernel.addPass(createAssignLayoutsPass());
  kernel.addPass(createLowerCollectivesPass());
  kernel.addPass(createSplitReductionsPass());
  kernel.addPass(createStagePass());
  kernel.addPass(createPipelineLoopsPass());
  kernel.addPass(createPlanSharedPass());
}

void addLowerPasses(OpPassManager &module) {
  OpPassManager &kernel = module.nest<KernelOp>();
  kernel.addPass(createInsertBarriersPass());
  kernel.addPass(createTilesToThreadsPass());
  kernel.addPass(createExpandAtomicsPass());
  kernel.addPass(createWidenArithmeticPass());
  kernel.addPass(createExpandMathPass());
  kernel.addPass(createFuseProductsPass());
  kernel.addPass(createGateTypesPass());
  kernel.addPass(createShareTablesPass());
  // Not the canonicaliser, which would undo exact casts and bring back ops that were expanded.
  kernel.addPass(createLoopInvariantCodeMotionPass());
  kernel.addPass(createCSEPass());
  module.addPass(createIronToSPIRVPass());
}

void registerPassesAndPipelines() {
  registerIronPasses();
  registerIronOpPasses();
  registerCanonicalizerPass();
  registerPass(createCarefulCanonicalizerPass);
  registerCSEPass();
  registerLoopInvariantCodeMotionPass();
  PassPipelineRegistration<AlignmentOptions>(
      "iron-simplify", "Specialise and tidy kernels",
      [](OpPassManager &module, const AlignmentOptions &options) {
        addSimplifyPasses(module, options.aligned);
      });
  PassPipelineRegistration<>("iron-plan", "Settle threads, layouts and shared memory",
                             addPlanPasses);
  PassPipelineRegistration<>("iron-lower", "Lower planned kernels to the spirv dialect",
                             addLowerPasses);
  PassPipelineRegistration<AlignmentOptions>(
      "iron-compile", "Simplify, plan and lower",
      [](OpPassManager &module, const AlignmentOptions &options) {
        addSimplifyPasses(module, options.aligned);
        addPlanPasses(module);
        addLowerPasses(module);
      });
}

} // namespace iron
