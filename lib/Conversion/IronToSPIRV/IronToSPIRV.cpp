#include "Converter.h"
#include "iron/Transforms/Passes.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_IRONTOSPIRVPASS
#include "iron/Transforms/Passes.h.inc"

/// Null for any op but those that tell a thread of its place and its launch.
Value Converter::convertPlace(Operation *op) {
  auto subgroupBuiltIn = [&](spirv::BuiltIn which) {
    require(spirv::Capability::GroupNonUniform);
    return builtIn(which);
  };
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](WorkgroupIdOp id) { return builtIn(spirv::BuiltIn::WorkgroupId, id.getAxis()); })
      .Case([&](SubgroupIdOp) {
        return target.getSubgroupSize() == 0 ? nullptr
                                             : subgroupBuiltIn(spirv::BuiltIn::SubgroupId);
      })
      .Case([&](ThreadIdOp) -> Value {
        if (target.getSubgroupSize() == 0)
          return builtIn(spirv::BuiltIn::LocalInvocationIndex);
        // Vulkan does not say how local ids are dealt to subgroups.
        Value subgroup = subgroupBuiltIn(spirv::BuiltIn::SubgroupId);
        Value first = builder.create<spirv::IMulOp>(subgroup, constant(target.getSubgroupSize()));
        return builder.create<spirv::IAddOp>(
            first, subgroupBuiltIn(spirv::BuiltIn::SubgroupLocalInvocationId));
      })
      .Case([&](SettingInOp test) {
        return settingIn(test.getNameAttr(), test.getValues().getValue());
      })
      .Case([&](PresentOp test) {
        return settingIn(test.getNameAttr(), {builder.getBoolAttr(true)});
      })
      .Case([&](ArgumentOp op) -> Value {
        Value word = argument(op.getExpressionAttr());
        return op.getType().isF32() ? builder.create<spirv::BitcastOp>(op.getType(), word) : word;
      })
      .Default([](Operation *) { return nullptr; });
}

LogicalResult Converter::convertRoutine(RoutineOp op) {
  const auto *known = llvm::find_if(routines, [&](auto &routine) {
    return OperationEquivalence::isRegionEquivalentTo(&routine.first.getBody(), &op.getBody(),
                                                      OperationEquivalence::IgnoreLocations);
  });
  Value operand = values.lookup(op.getOperand());
  Type type = convert(op.getType());
  if (known == routines.end()) {
    spirv::FuncOp defined = addFunction("routine" + Twine(routines.size()),
                                        builder.getFunctionType(operand.getType(), type));
    known = &routines.emplace_back(op, defined);
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToEnd(defined.addEntryBlock());
    Block &body = op.getBody().front();
    values.map(body.getArguments(), defined.getArguments());
    if (failed(convertBlock(body)))
      return failure();
    builder.create<spirv::ReturnValueOp>(values.lookup(body.back().getOperand(0)));
  }
  auto call =
      builder.create<spirv::FunctionCallOp>(type, SymbolRefAttr::get(known->second), operand);
  values.map(op.getResult(), call.getResult(0));
  return success();
}

LogicalResult Converter::convertBlock(Block &block) {
  auto convertOne = [&](Operation *op) -> LogicalResult {
    if (op->hasTrait<OpTrait::IsTerminator>() || convertMemory(op))
      return success();
    Value result = convertPlace(op);
    if (!result)
      result = convertFragments(op);
    if (!result)
      result = convertArithmetic(op);
    if (!result)
      return op->emitOpError("has no SPIR-V form on this target");
    values.map(op->getResult(0), result);
    return success();
  };
  for (Operation &op : block) {
    builder.setLoc(op.getLoc());
    if (failed(TypeSwitch<Operation *, LogicalResult>(&op)
                   .Case([&](scf::IfOp choice) { return convertIf(choice); })
                   .Case([&](scf::ForOp loop) { return convertFor(loop); })
                   .Case([&](scf::WhileOp loop) { return convertWhile(loop); })
                   .Case([&](RoutineOp routine) { return convertRoutine(routine); })
                   .Default(convertOne)))
      return failure();
  }
  return success();
}

namespace {

LogicalResult convertKernel(KernelOp kernel) {
  if (!requireTarget(kernel) || failed(requireLayouts(kernel)) || failed(requirePlan(kernel)))
    return failure();
  if (kernel.getBody()->getNumArguments() != 0)
    return kernel.emitOpError("still has parameters; run iron-specialize first");
  Converter converter(kernel);
  if (failed(converter.convertBlock(*kernel.getBody()))) {
    converter.abandon();
    return failure();
  }
  converter.finish();
  kernel.erase();
  return success();
}

struct IronToSPIRVPass : impl::IronToSPIRVPassBase<IronToSPIRVPass> {
  void runOnOperation() override {
    for (KernelOp kernel : llvm::make_early_inc_range(getOperation().getOps<KernelOp>()))
      if (failed(convertKernel(kernel)))
        signalPassFailure();
  }
};

} // namespace
} // namespace iron
