#include "VariantCompiler.h"

#include "Signature.h"
#include "iron/Analysis/Layouts.h"
#include "iron/Manifest/Error.h"
#include "iron/Manifest/Precision.h"
#include "iron/Pipelines/Pipelines.h"
#include "iron/Target/SPIRV.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SHA256.h"

using namespace mlir;

namespace iron {
namespace {

/// Tiles that take more registers than this leave too few for the rest, and spill.
constexpr int64_t kComfortableRegisters = 128;
/// Past this, drivers take minutes or run out of stack.
constexpr int64_t kMaxRegisters = 4096;
constexpr size_t kMaxCandidates = 1024;

LogicalResult run(ModuleOp module, function_ref<void(OpPassManager &)> addPasses) {
  PassManager passes(module.getContext());
  addPasses(passes);
  return passes.run(module);
}

KernelOp kernelIn(ModuleOp module) { return *module.getOps<KernelOp>().begin(); }

/// A floor under what a thread needs at once: its largest tile, or all that one loop carries.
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

struct Plan {
  OwningOpRef<ModuleOp> module;
  int64_t registers = 0;
  /// Why there is no module.
  std::string misfit;
};

FailureOr<Plan> plan(KernelOp candidate, TargetAttr target, Addressing addressing,
                     Narrowing narrowing, bool frugal) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(candidate.getLoc());
  module->push_back(candidate.clone());
  kernelIn(*module).setTargetAttr(target);
  if (addressing == Addressing::Unbound)
    kernelIn(*module).setByAddress(true);
  if (candidate.getNarrowing() != narrowing)
    kernelIn(*module).setNarrowing(narrowing);
  if (frugal)
    kernelIn(*module).setScheduleAttr(candidate.getSchedule().withoutWidening());
  if (failed(run(*module, [&](OpPassManager &passes) {
        addSimplifyPasses(passes, addressing == Addressing::Aligned);
      })))
    return failure();

  Plan result;
  ScopedDiagnosticHandler capture(target.getContext(), [&](Diagnostic &diagnostic) {
    result.misfit = diagnostic.str();
    return success();
  });
  if (failed(run(*module, addPlanPasses)))
    return result;
  result.registers = registersNeeded(kernelIn(*module));
  int64_t limit = static_cast<int64_t>(candidate.getMaxRegisters().value_or(kMaxRegisters));
  if (result.registers <= limit)
    result.module = std::move(module);
  else
    result.misfit = "the kernel needs " + std::to_string(result.registers) +
                    " registers a thread, and the limit is " + std::to_string(limit);
  return result;
}

/// The first candidate that fits with registers to spare, or else the one that needs fewest. A
/// `frugal` plan gives up speed to save shared memory.
FailureOr<Plan> bestPlan(Candidates candidates, TargetAttr target, Addressing addressing,
                         Narrowing narrowing, bool frugal) {
  Plan best;
  for (size_t index = 0; index < kMaxCandidates; ++index) {
    KernelOp candidate = candidates(index);
    if (!candidate)
      break;
    if (!haveSameSignature(candidate, candidates(0)))
      return candidate.emitError("tuning candidates must have the same parameters");
    FailureOr<Plan> next = plan(candidate, target, addressing, narrowing, frugal);
    if (failed(next))
      return failure();
    if (!best.module || (next->module && next->registers < best.registers))
      best = std::move(*next);
    if (best.module && best.registers <= kComfortableRegisters)
      break;
  }
  return best;
}

/// Fills in what the host needs to launch a module.
void describeLaunch(rt::Variant &variant, spirv::ModuleOp module) {
  auto list = [&](StringRef name) {
    std::vector<std::string> strings;
    if (auto array = module->getAttrOfType<DictionaryAttr>(kLaunchAttr).getAs<ArrayAttr>(name))
      for (StringRef text : array.getAsValueRange<StringAttr>())
        strings.emplace_back(text);
    return strings;
  };
  auto expressions = [&](StringRef name) {
    std::vector<std::string> texts = list(name);
    return std::vector<rt::Expression>(texts.begin(), texts.end());
  };
  variant.rules = expressions("rules");
  variant.grid = expressions("grid");
  variant.bindings = list("bindings");
  variant.arguments = expressions("arguments");
  if (std::vector<rt::Expression> cost = expressions("cost"); cost.size() == 2)
    variant.cost = {cost[0], cost[1]};
  std::vector<std::string> checks = list("checks"), aliases = list("may_alias");
  for (size_t i = 0; i + 1 < checks.size(); i += 2)
    variant.checks.push_back({rt::Expression(checks[i]), checks[i + 1]});
  for (size_t i = 0; i + 1 < aliases.size(); i += 2)
    variant.mayAlias.emplace_back(aliases[i], aliases[i + 1]);
}

rt::Tier tierOf(const rt::Requirements &requirements) {
  if (llvm::any_of(rt::coopmat2Features,
                   [&](const char *name) { return requirements.features.contains(name); }))
    return rt::Tier::Coopmat2;
  if (!requirements.fragments.empty())
    return rt::Tier::Coopmat;
  return requirements.subgroupSize != 0 ? rt::Tier::Subgroup : rt::Tier::Plain;
}

std::string pathOf(ArrayRef<uint32_t> binary) {
  constexpr size_t hashBytes = 16;
  ArrayRef bytes(reinterpret_cast<const uint8_t *>(binary.data()),
                 binary.size() * sizeof(uint32_t));
  std::array<uint8_t, 32> hash = llvm::SHA256::hash(bytes);
  return "modules/" + llvm::toHex(ArrayRef(hash).take_front(hashBytes), /*LowerCase=*/true) +
         ".spv";
}

FailureOr<CompiledVariant> lower(ModuleOp module) try {
  KernelOp kernel = kernelIn(module);
  int64_t subgroupSize = kernel.getTargetAttr().getSubgroupSize();
  rt::Variant variant;
  describeSettings(variant, kernel);
  if (kernel.getNarrowing() != Narrowing::None)
    variant.constants[rt::precisionName] = std::string(rt::fastPrecision);
  if (failed(run(module, addLowerPasses)))
    return failure();
  spirv::ModuleOp lowered = *module.getOps<spirv::ModuleOp>().begin();
  FailureOr<std::vector<uint32_t>> binary = serialize(lowered);
  if (failed(binary))
    return failure();

  ModuleFacts facts = inspect(*binary, subgroupSize);
  variant.tier = rt::tierName(tierOf(facts.requirements));
  variant.requirements = std::move(facts.requirements);
  variant.workgroupSize = facts.workgroupSize;
  variant.module = pathOf(*binary);
  describeLaunch(variant, lowered);
  return CompiledVariant{std::move(variant), std::move(*binary)};
} catch (const rt::Error &error) {
  return emitError(module.getLoc(), error.what());
}

} // namespace

FailureOr<Outcome> compileVariant(Candidates candidates, TargetAttr target, Addressing addressing,
                                  Narrowing narrowing) {
  FailureOr<Plan> best = bestPlan(candidates, target, addressing, narrowing, /*frugal=*/false);
  if (succeeded(best) && !best->module)
    best = bestPlan(candidates, target, addressing, narrowing, /*frugal=*/true);
  if (failed(best))
    return failure();
  if (!best->module)
    return Outcome(Misfit{best->misfit});
  if (kernelIn(*best->module).getNarrowing() != narrowing)
    return Outcome(Misfit{"no dot can be narrowed"});
  FailureOr<CompiledVariant> compiled = lower(*best->module);
  if (failed(compiled))
    return failure();
  return Outcome(std::move(*compiled));
}

} // namespace iron
