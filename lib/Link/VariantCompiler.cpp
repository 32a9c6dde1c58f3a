#include "VariantCompiler.h"

#include "Signature.h"
#include "iron/Manifest/Error.h"
#include "iron/Manifest/Precision.h"
#include "iron/Model/Prediction.h"
#include "iron/Pipelines/Pipelines.h"
#include "iron/Target/SPIRV.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SHA256.h"

using namespace mlir;

namespace iron {
namespace {

/// Tiles that take more registers than this leave too few for the rest, and spill.
constexpr int64_t kComfortableRegisters = 128;
constexpr size_t kMaxCandidates = 1024;

struct Fit {
  Config config;
  Plan plan;
  double strain = 0;
};

/// The first candidate that fits with registers to spare, or else the one that needs fewest. A
/// `frugal` plan gives up speed to save shared memory.
FailureOr<Fit> firstFit(Candidates &candidates, const VariantKey &key, const Machine *machine,
                        bool frugal) {
  Fit best;
  for (size_t index = 0; index < std::min(candidates.tunings().size(), kMaxCandidates); ++index) {
    KernelOp candidate = candidates.require(index);
    OwningOpRef<ModuleOp> simplified = candidate ? simplify(candidate, key) : nullptr;
    if (!simplified)
      return failure();
    Fit next{{index}, {std::move(simplified)}};
    if (frugal) {
      next.plan.kernel().setScheduleAttr(candidate.getSchedule().withoutWidening());
      if (!candidate.getScheduleAttr())
        next.config.schedule["widen_operands"] = false;
    }
    next.plan = plan(std::move(next.plan.module));
    // No search follows for a kernel with `threads`.
    if (machine && next.plan.module && candidate.getThreads())
      next.strain = predict(next.plan.kernel(), *machine).strain;
    if (!best.plan.module || (next.plan.module && std::pair(next.strain, next.plan.registers) <
                                                      std::pair(best.strain, best.plan.registers)))
      best = std::move(next);
    if (best.plan.module && best.strain == 0 && best.plan.registers <= kComfortableRegisters)
      break;
  }
  return best;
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

FailureOr<CompiledVariant> lower(const Fit &fit, const Machine *machine) try {
  ModuleOp module = fit.plan.module.get();
  KernelOp kernel = fit.plan.kernel();
  int64_t subgroupSize = kernel.getTargetAttr().getSubgroupSize();
  rt::Variant variant;
  describeSettings(variant, kernel);
  variant.schedule = fit.config.schedule;
  if (kernel.getNarrowing() != Narrowing::None)
    variant.constants[rt::precisionName] = std::string(rt::fastPrecision);
  if (machine) {
    variant.family = machine->family;
    variant.estimate = predict(kernel, *machine).estimate;
  }
  if (failed(runPasses(module, addLowerPasses)))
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
  describeLaunch(variant, lowered->getAttrOfType<DictionaryAttr>(kLaunchAttr));
  return CompiledVariant{std::move(variant), std::move(*binary)};
} catch (const rt::Error &error) {
  return emitError(fit.plan.module.get().getLoc(), error.what());
}

FailureOr<Outcome> lowerAll(ArrayRef<Config> configs, Candidates &candidates, const VariantKey &key,
                            const Machine *machine) {
  Rivals rivals;
  for (const Config &config : configs) {
    OwningOpRef<ModuleOp> simplified;
    {
      // The first candidate has raised the kernel's warnings.
      ScopedDiagnosticHandler quiet(key.target.getContext(),
                                    [](Diagnostic &) { return success(); });
      simplified = simplify(candidates.require(config.candidate), key);
    }
    // These fitted before, so they fail only if the link is being stopped.
    Plan planned = simplified ? plan(std::move(simplified), config.schedule) : Plan();
    if (!planned.module)
      return failure();
    FailureOr<CompiledVariant> compiled = lower({config, std::move(planned)}, machine);
    if (failed(compiled))
      return failure();
    rivals.push_back(std::move(*compiled));
  }
  return Outcome(std::move(rivals));
}

FailureOr<Fit> anyFit(Candidates &candidates, const VariantKey &key, const Machine *machine) {
  FailureOr<Fit> fit = firstFit(candidates, key, machine, /*frugal=*/false);
  return succeeded(fit) && !fit->plan.module ? firstFit(candidates, key, machine, /*frugal=*/true)
                                             : std::move(fit);
}

bool needsNoStrainWithoutFragments(Candidates &candidates, VariantKey key, const Ranking &ranking) {
  TargetAttr target = key.target;
  if (target.getFragments().empty() || key.narrowing != Narrowing::None)
    return false;
  key.target = TargetAttr::get(target.getContext(), target.getSharedBytes(), target.getMaxThreads(),
                               target.getSubgroupSize(), target.getFeatures(), {});
  ScopedDiagnosticHandler quiet(target.getContext(), [](Diagnostic &) { return success(); });
  FailureOr<Fit> fit = anyFit(candidates, key, ranking.machine);
  if (failed(fit) || !fit->plan.module)
    return false;
  Picks picks = searchFrom(fit->config, fit->plan.kernel(), candidates, key, ranking);
  return !picks.configs.empty() && !picks.isStrained;
}

} // namespace

FailureOr<Outcome> compileVariants(Candidates &candidates, const VariantKey &key,
                                   const Ranking &ranking) {
  auto lowerPicks = [&](const Picks &picks) -> FailureOr<Outcome> {
    if (picks.isStrained && needsNoStrainWithoutFragments(candidates, key, ranking))
      return Outcome(Misfit{"the kernel should spill registers, and need not on a lower tier"});
    return lowerAll(picks.configs, candidates, key, ranking.machine);
  };
  if (!ranking.shortlist.empty())
    if (Picks picks = pickFromShortlist(candidates, key, ranking); !picks.configs.empty())
      return lowerPicks(picks);

  FailureOr<Fit> fit = anyFit(candidates, key, ranking.machine);
  if (failed(fit))
    return failure();
  if (!fit->plan.module)
    return Outcome(Misfit{fit->plan.misfit});
  if (fit->plan.kernel().getNarrowing() != key.narrowing)
    return Outcome(Misfit{"no dot can be narrowed"});
  // The model knows what tiles cost, and not how a thread's own accesses meet its neighbours'.
  if (ranking.most > 0 && !fit->plan.kernel().getThreads())
    if (Picks picks = searchFrom(fit->config, fit->plan.kernel(), candidates, key, ranking);
        !picks.configs.empty())
      return lowerPicks(picks);
  FailureOr<CompiledVariant> compiled = lower(*fit, ranking.machine);
  if (failed(compiled))
    return failure();
  return Outcome(Rivals{std::move(*compiled)});
}

} // namespace iron
