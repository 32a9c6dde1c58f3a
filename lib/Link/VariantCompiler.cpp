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
};

/// A `frugal` plan gives up speed to save shared memory.
FailureOr<Fit> fitOf(KernelOp candidate, size_t index, const VariantKey &key, bool frugal) {
  OwningOpRef<ModuleOp> simplified = candidate ? simplify(candidate, key) : nullptr;
  if (!simplified)
    return failure();
  Fit fit{{index}, {std::move(simplified)}};
  if (frugal) {
    fit.plan.kernel().setScheduleAttr(candidate.getSchedule().withoutWidening());
    if (!candidate.getScheduleAttr())
      fit.config.schedule["widen_operands"] = false;
  }
  fit.plan = plan(std::move(fit.plan.module));
  return fit;
}

size_t countOf(const Candidates &candidates) {
  return std::min(candidates.tunings().size(), kMaxCandidates);
}

/// The first candidate that fits with registers to spare, or else the one that needs fewest.
FailureOr<Fit> firstFit(Candidates &candidates, const VariantKey &key, bool frugal) {
  Fit best;
  for (size_t index = 0; index < countOf(candidates); ++index) {
    FailureOr<Fit> next = fitOf(candidates.require(index), index, key, frugal);
    if (failed(next))
      return failure();
    if (!best.plan.module || (next->plan.module && next->plan.registers < best.plan.registers))
      best = std::move(*next);
    if (best.plan.module && best.plan.registers <= kComfortableRegisters)
      break;
  }
  return best;
}

/// From `best` on, the first that should not spill and takes the same calls, or else the one that
/// should spill least.
Fit firstUnstrained(Fit best, Candidates &candidates, const VariantKey &key,
                    const Machine &machine) {
  ScopedDiagnosticHandler quiet(key.target.getContext(), [](Diagnostic &) { return success(); });
  Contract contract = contractOf(candidates.find(best.config.candidate), best.plan.kernel());
  double least = predict(best.plan.kernel(), machine).strain;
  for (size_t index = best.config.candidate + 1; least > 0 && index < countOf(candidates);
       ++index) {
    KernelOp candidate = candidates.find(index);
    FailureOr<Fit> next = fitOf(candidate, index, key, /*frugal=*/false);
    if (failed(next) || !next->plan.module ||
        contractOf(candidate, next->plan.kernel()) != contract)
      continue;
    if (double strain = predict(next->plan.kernel(), machine).strain; strain < least) {
      least = strain;
      best = std::move(*next);
    }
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

FailureOr<Fit> anyFit(Candidates &candidates, const VariantKey &key) {
  FailureOr<Fit> fit = firstFit(candidates, key, /*frugal=*/false);
  return succeeded(fit) && !fit->plan.module ? firstFit(candidates, key, /*frugal=*/true)
                                             : std::move(fit);
}

/// Only lowering tells whether a config's constants take a buffer, which a device may not have to
/// spare. So none may need more than both the `first` that fits and the least device has.
LogicalResult dropGreedy(Rivals &rivals, const Fit &first, const Machine *machine) {
  constexpr const char *kBuffers = "maxPerStageDescriptorStorageBuffers";
  auto buffersOf = [&](const CompiledVariant &each) {
    const auto &limits = each.variant.requirements.limits;
    return limits.contains(kBuffers) ? limits.at(kBuffers) : 0;
  };
  auto most = rt::floorLimits().at(kBuffers);
  auto isGreedy = [&](const CompiledVariant &each) { return buffersOf(each) > most; };
  if (llvm::none_of(rivals, isGreedy))
    return success();
  FailureOr<CompiledVariant> compiled = lower(first, machine);
  if (failed(compiled))
    return failure();
  most = std::max(most, buffersOf(*compiled));
  std::erase_if(rivals, isGreedy);
  if (rivals.empty())
    rivals.push_back(std::move(*compiled));
  return success();
}

bool needsNoStrainWithoutFragments(Candidates &candidates, VariantKey key, const Ranking &ranking) {
  TargetAttr target = key.target;
  if (target.getFragments().empty() || key.narrowing != Narrowing::None)
    return false;
  key.target = TargetAttr::get(target.getContext(), target.getSharedBytes(), target.getMaxThreads(),
                               target.getSubgroupSize(), target.getFeatures(), {});
  ScopedDiagnosticHandler quiet(target.getContext(), [](Diagnostic &) { return success(); });
  FailureOr<Fit> fit = anyFit(candidates, key);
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

  FailureOr<Fit> fit = anyFit(candidates, key);
  if (failed(fit))
    return failure();
  if (!fit->plan.module)
    return Outcome(Misfit{fit->plan.misfit});
  if (fit->plan.kernel().getNarrowing() != key.narrowing)
    return Outcome(Misfit{"no dot can be narrowed"});
  // The model knows what tiles cost, and not how a thread's own accesses meet its neighbours'.
  if (ranking.machine && fit->plan.kernel().getThreads()) {
    fit = firstUnstrained(std::move(*fit), candidates, key, *ranking.machine);
  } else if (ranking.most > 0) {
    if (Picks picks = searchFrom(fit->config, fit->plan.kernel(), candidates, key, ranking);
        !picks.configs.empty()) {
      FailureOr<Outcome> outcome = lowerPicks(picks);
      Rivals *rivals = succeeded(outcome) ? std::get_if<Rivals>(&*outcome) : nullptr;
      if (rivals && failed(dropGreedy(*rivals, *fit, ranking.machine)))
        return failure();
      return outcome;
    }
  }
  FailureOr<CompiledVariant> compiled = lower(*fit, ranking.machine);
  if (failed(compiled))
    return failure();
  return Outcome(Rivals{std::move(*compiled)});
}

} // namespace iron
