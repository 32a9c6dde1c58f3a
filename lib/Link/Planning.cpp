#include "Planning.h"

#include "Signature.h"
#include "iron/Analysis/Layouts.h"
#include "iron/Dialect/ScheduleFields.h"
#include "iron/Pipelines/Pipelines.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace iron {
namespace {

/// Past this, drivers take minutes or run out of stack.
constexpr int64_t kMaxRegisters = 4096;

/// A thread's largest tile, or all that one loop carries.
int64_t registersNeeded(KernelOp kernel) {
  int64_t most = 0;
  kernel.walk([&](Operation *op) {
    int64_t total = 0;
    for (Type type : op->getResultTypes())
      if (auto tile = dyn_cast<RankedTensorType>(type))
        total += registersFor(tile, kernel.getTargetAttr());
      else if (auto array = dyn_cast<ArrayType>(type);
               array && array.getSpace() == Space::Private && isScalar(array.getElementType()))
        total += array.getLength();
    most = std::max(most, total);
  });
  return most;
}

std::vector<std::string> stringsIn(DictionaryAttr launch, StringRef name) {
  std::vector<std::string> strings;
  if (auto array = launch ? launch.getAs<ArrayAttr>(name) : nullptr)
    for (StringRef text : array.getAsValueRange<StringAttr>())
      strings.emplace_back(text);
  return strings;
}

} // namespace

LogicalResult runPasses(ModuleOp module, function_ref<void(OpPassManager &)> addPasses) {
  PassManager passes(module.getContext());
  addPasses(passes);
  // Verifying after each pass, as iron-opt does, would take a fifth of a build.
  passes.enableVerifier(false);
  return failure(failed(passes.run(module)) || failed(verify(module)));
}

OwningOpRef<ModuleOp> simplify(KernelOp candidate, const VariantKey &key) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(candidate.getLoc());
  KernelOp kernel = candidate.clone();
  module->push_back(kernel);
  kernel.setTargetAttr(key.target);
  if (key.addressing == Addressing::Unbound)
    kernel.setByAddress(true);
  if (candidate.getNarrowing() != key.narrowing)
    kernel.setNarrowing(key.narrowing);
  if (failed(runPasses(*module, [&](OpPassManager &passes) {
        addSimplifyPasses(passes, key.addressing == Addressing::Aligned);
      })))
    return nullptr;
  return module;
}

Plan plan(OwningOpRef<ModuleOp> simplified, const rt::ValueMap &schedule) {
  Plan result{std::move(simplified)};
  KernelOp kernel = result.kernel();
  if (!schedule.empty())
    kernel.setScheduleAttr(
        llvm::cantFail(scheduleFromFields(dictionaryOf(schedule, *kernel.getContext()))));
  std::string misfit;
  ScopedDiagnosticHandler capture(kernel.getContext(), [&](Diagnostic &diagnostic) {
    misfit = diagnostic.str();
    return success();
  });
  if (failed(runPasses(*result.module, addPlanPasses)))
    return {.misfit = misfit};
  result.registers = registersNeeded(kernel);
  auto limit = static_cast<int64_t>(kernel.getMaxRegisters().value_or(kMaxRegisters));
  if (result.registers > limit)
    return {.misfit = "the kernel needs " + std::to_string(result.registers) +
                      " registers a thread, and the limit is " + std::to_string(limit)};
  return result;
}

void describeLaunch(rt::Variant &variant, DictionaryAttr launch) {
  auto expressions = [&](StringRef name) {
    std::vector<std::string> texts = stringsIn(launch, name);
    return std::vector<rt::Expression>(texts.begin(), texts.end());
  };
  variant.rules = expressions("rules");
  variant.grid = expressions("grid");
  variant.bindings = stringsIn(launch, "bindings");
  variant.arguments = expressions("arguments");
  if (std::vector<rt::Expression> cost = expressions("cost"); cost.size() == 2)
    variant.cost = {cost[0], cost[1]};
  std::vector<std::string> checks = stringsIn(launch, "checks"),
                           aliases = stringsIn(launch, "may_alias");
  for (size_t i = 0; i + 1 < checks.size(); i += 2)
    variant.checks.push_back({rt::Expression(checks[i]), checks[i + 1]});
  for (size_t i = 0; i + 1 < aliases.size(); i += 2)
    variant.mayAlias.emplace_back(aliases[i], aliases[i + 1]);
}

Contract contractOf(KernelOp candidate, KernelOp simplified) {
  rt::Variant variant;
  describeLaunch(variant, simplified.getLaunchAttr());
  std::erase_if(variant.checks, [&](const rt::Check &check) {
    return llvm::none_of(candidate.getOps<RequireOp>(),
                         [&](RequireOp op) { return op.getMessage() == check.message; });
  });
  return {std::move(variant.checks), std::move(variant.mayAlias)};
}

} // namespace iron
