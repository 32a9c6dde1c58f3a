#include "iron/Bundle/BundleBuilder.h"

#include "Signature.h"
#include "VariantCompiler.h"
#include "iron/Target/Targets.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SHA256.h"

using namespace mlir;

namespace iron {
namespace {

std::string pathOf(ArrayRef<uint32_t> binary) {
  constexpr size_t hashBytes = 16;
  ArrayRef bytes(reinterpret_cast<const uint8_t *>(binary.data()),
                 binary.size() * sizeof(uint32_t));
  std::array<uint8_t, 32> hash = llvm::SHA256::hash(bytes);
  return "modules/" + llvm::toHex(ArrayRef(hash).take_front(hashBytes), /*LowerCase=*/true) +
         ".spv";
}

/// The highest tier that could differ from those below it.
rt::Tier usefulTier(KernelOp kernel) {
  rt::Tier tier = rt::Tier::Plain;
  kernel.walk([&](Operation *op) {
    if (isa<DotOp>(op) && !kernel.getThreads())
      tier = rt::Tier::Coopmat;
    else if (isa<ReduceOp, PackedDotOp, WorkgroupReduceOp, SimdReduceOp, SimdScanOp, SimdShuffleOp,
                 SimdSizeOp, SimdLaneOp, SimdIdOp>(op) &&
             !(isa<ReduceOp>(op) && kernel.getThreads()))
      tier = std::max(tier, rt::Tier::Subgroup);
  });
  return tier;
}

bool runsTheSame(const rt::Variant &a, const rt::Variant &b) {
  auto sameText = [](const auto &x, const auto &y) {
    return std::ranges::equal(x, y, {}, &rt::Expression::text, &rt::Expression::text);
  };
  return a.module == b.module && a.requirements.subgroupSize == b.requirements.subgroupSize &&
         a.constants == b.constants && a.bindings == b.bindings && sameText(a.rules, b.rules) &&
         sameText(a.grid, b.grid) && sameText(a.arguments, b.arguments);
}

std::optional<Misfit> exceededLimit(const rt::Variant &variant,
                                    const rt::DeviceDescription &device) {
  for (const auto &[name, needed] : variant.requirements.limits)
    if (needed > device.limit(name))
      return Misfit{"the kernel needs " + name + " to be " + std::to_string(needed) +
                    ", and the target has " + std::to_string(device.limit(name))};
  return std::nullopt;
}

/// How the tiers of one target fared.
struct Coverage {
  bool servesAnyCall = false;
  SmallVector<std::string> misfits;
};

/// Adds a target's variant for aligned calls, if it has one, and then its variant for any call.
LogicalResult addVariants(rt::Bundle &bundle, rt::Entry &entry, Candidates candidates,
                          const rt::DeviceDescription &device, rt::Tier tier, Coverage &coverage) {
  TargetAttr target = targetFor(candidates(0).getContext(), device, tier);
  for (bool aligned : {true, false}) {
    auto outcome = compileVariant(candidates, target, aligned);
    if (failed(outcome))
      return failure();
    if (auto *compiled = std::get_if<CompiledVariant>(&*outcome))
      if (std::optional<Misfit> excess = exceededLimit(compiled->variant, device))
        *outcome = *excess;
    if (auto *misfit = std::get_if<Misfit>(&*outcome)) {
      coverage.misfits.push_back(std::string("on ") + rt::tierName(tier) + ", " + misfit->reason);
      break;
    }

    auto &[variant, binary] = std::get<CompiledVariant>(*outcome);
    // A lower tier's turn is still to come, and keeps the variants in order.
    if (variant.tier != rt::tierName(tier))
      break;
    variant.target = device.name;
    variant.module = pathOf(binary);
    bundle.modules.try_emplace(variant.module, std::move(binary));
    if (llvm::none_of(entry.variants, [&](auto &other) { return runsTheSame(variant, other); }))
      entry.variants.push_back(variant);
    if (variant.rules.empty()) {
      coverage.servesAnyCall = true;
      break;
    }
  }
  return success();
}

void reportMisfit(Candidates candidates, StringRef target, const Coverage &coverage, bool fatal) {
  bool tuned = candidates(1) != nullptr;
  KernelOp kernel = candidates(0);
  InFlightDiagnostic report = fatal ? emitError(kernel.getLoc()) : emitWarning(kernel.getLoc());
  report << "'" << kernel.getEntry() << "' does not fit the target " << target
         << (tuned ? ", even with its last tuning values" : "");
  for (const std::string &misfit : coverage.misfits)
    report.attachNote() << misfit;
}

} // namespace

LogicalResult BundleBuilder::add(Candidates candidates) {
  KernelOp first = candidates(0);
  if (!first)
    return failure();
  std::vector<rt::Entry> &entries = bundle.manifest.entries;
  auto entry = llvm::find_if(entries, [&](auto &known) { return known.name == first.getEntry(); });
  if (entry == entries.end())
    entry = entries.insert(entry, {.name = first.getEntry().str()});
  if (failed(mergeSignature(*entry, first)))
    return failure();

  SmallVector<Coverage> coverages(targets.size());
  for (rt::Tier tier : {rt::Tier::Coopmat, rt::Tier::Subgroup, rt::Tier::Plain})
    for (auto [device, coverage] : llvm::zip(targets, coverages))
      if (tier <= std::min(device.tier(), usefulTier(first)) &&
          failed(addVariants(bundle, *entry, candidates, device, tier, coverage)))
        return failure();
  bool fatal = llvm::none_of(coverages, [](const Coverage &c) { return c.servesAnyCall; });
  for (auto [device, coverage] : llvm::zip(targets, coverages))
    if (!coverage.servesAnyCall)
      reportMisfit(candidates, device.name, coverage, fatal);
  return failure(fatal);
}

LogicalResult BundleBuilder::add(ModuleOp module) {
  llvm::MapVector<std::pair<Attribute, Attribute>, SmallVector<KernelOp>> instances;
  for (Operation &op : module.getOps()) {
    auto kernel = dyn_cast<KernelOp>(op);
    if (!kernel)
      return op.emitOpError("is not an iron.kernel");
    instances[{kernel.getEntryAttr(), kernel.getConstantsAttr()}].push_back(kernel);
  }
  if (instances.empty())
    return emitError(module.getLoc(), "there is no iron.kernel here");
  for (ArrayRef<KernelOp> kernels : llvm::make_second_range(instances))
    if (failed(
            add([&](size_t index) { return index < kernels.size() ? kernels[index] : nullptr; })))
      return failure();
  return success();
}

std::string BundleBuilder::finish() { return rt::writeBundle(bundle); }

} // namespace iron
