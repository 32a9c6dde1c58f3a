#include "iron/Bundle/BundleBuilder.h"
#include "FragmentCheck.h"

#include "Signature.h"
#include "VariantCompiler.h"
#include "iron/Analysis/DotChains.h"
#include "iron/Manifest/Precision.h"
#include "iron/Target/Targets.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SHA256.h"

#include <map>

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
  bool multiplies = false, reduces = false, hasCoordinates = false;
  kernel.walk([&](Operation *op) {
    multiplies |= isa<DotOp>(op) && !kernel.getThreads();
    hasCoordinates |= isa<IotaOp>(op);
    reduces |= isa<PackedDotOp, WorkgroupReduceOp, SimdReduceOp, SimdScanOp, SimdShuffleOp,
                   SimdSizeOp, SimdLaneOp, SimdIdOp>(op) ||
               (isa<ReduceOp>(op) && !kernel.getThreads());
  });
  if (multiplies) {
    bool isChain = !DotChains(kernel, CoordinateTiles(kernel)).empty();
    return reduces || hasCoordinates || isChain ? rt::Tier::Coopmat2 : rt::Tier::Coopmat;
  }
  return reduces ? rt::Tier::Subgroup : rt::Tier::Plain;
}

bool runsTheSame(const rt::Variant &a, const rt::Variant &b) {
  auto sameText = [](const auto &x, const auto &y) {
    return std::ranges::equal(x, y, {}, &rt::Expression::text, &rt::Expression::text);
  };
  return a.module == b.module && a.requirements.subgroupSize == b.requirements.subgroupSize &&
         a.constants == b.constants && a.bindings == b.bindings && sameText(a.rules, b.rules) &&
         sameText(a.grid, b.grid) && sameText(a.arguments, b.arguments);
}

bool hasAddresses(const rt::DeviceDescription &device) {
  return device.has("bufferDeviceAddress") && device.has("shaderInt64");
}

std::optional<Misfit> exceededLimit(const rt::Variant &variant,
                                    const rt::DeviceDescription &device) {
  for (const auto &[name, needed] : variant.requirements.limits)
    if (needed > device.limit(name))
      return Misfit{"the kernel needs " + name + " to be " + std::to_string(needed) +
                    ", and the target has " + std::to_string(device.limit(name))};
  return std::nullopt;
}

/// The entry that `kernel` belongs to, with its signature taken in. Null if that fails.
rt::Entry *entryFor(rt::Bundle &bundle, KernelOp kernel) {
  if (failed(mergeFormats(bundle.manifest.formats, kernel)))
    return nullptr;
  std::vector<rt::Entry> &entries = bundle.manifest.entries;
  auto entry = llvm::find_if(entries, [&](auto &known) { return known.name == kernel.getEntry(); });
  if (entry == entries.end())
    entry = entries.insert(entry, {.name = kernel.getEntry().str()});
  return succeeded(mergeSignature(*entry, kernel)) ? &*entry : nullptr;
}

void store(rt::Bundle &bundle, rt::Entry &entry, CompiledVariant compiled, StringRef target) {
  rt::Variant &variant = compiled.variant;
  variant.target = target;
  variant.module = pathOf(compiled.binary);
  bundle.modules.try_emplace(variant.module, std::move(compiled.binary));
  if (llvm::none_of(entry.variants, [&](auto &other) { return runsTheSame(variant, other); }))
    entry.variants.push_back(std::move(variant));
}

/// How the tiers of one target fared.
struct Coverage {
  bool servesAnyCall = false, servesAnySpan = false;
  SmallVector<std::string> misfits;
};

/// Compiles the variants of one entry at one setting of its constants.
struct EntryCompiler {
  rt::Bundle &bundle;
  rt::Entry &entry;
  Candidates candidates;
  /// The fragments, with their subgroup sizes, that those variants use.
  llvm::SetVector<std::pair<FragmentShapeAttr, int64_t>> fragments;
  /// Many devices look alike once a tier has taken their differences away.
  std::map<std::tuple<const void *, Addressing, Narrowing>, Outcome> outcomes;
  /// If it is set, only this target gets variants for any strides, and the rest fall back on it.
  const rt::DeviceDescription *floor = nullptr;

  /// Formats multiply an entry's instances, and their rows are always aligned. So those instances
  /// leave rare calls to the floor, if it is a target and they fit it.
  LogicalResult leanOnFloor(ArrayRef<rt::DeviceDescription> targets) {
    const auto *found = llvm::find_if(targets, [](auto &each) { return each.name == "floor"; });
    KernelOp kernel = candidates(0);
    if (!kernel->hasAttr(kFormatsAttr) || found == targets.end())
      return success();
    const Outcome *outcome = compile(targetFor(kernel.getContext(), *found, rt::Tier::Plain),
                                     Addressing::Strided, Narrowing::None);
    if (const auto *compiled = std::get_if<CompiledVariant>(outcome);
        compiled && !exceededLimit(compiled->variant, *found))
      floor = found;
    return success(outcome);
  }

  /// Null for a fault in the kernel.
  const Outcome *compile(TargetAttr target, Addressing addressing, Narrowing narrowing) {
    std::tuple key(target.getAsOpaquePointer(), addressing, narrowing);
    if (!outcomes.contains(key)) {
      FailureOr<Outcome> outcome = compileVariant(candidates, target, addressing, narrowing);
      if (failed(outcome))
        return nullptr;
      if (auto *compiled = std::get_if<CompiledVariant>(&*outcome);
          compiled && narrowing != Narrowing::None)
        compiled->variant.constants[rt::precisionName] = std::string(rt::fastPrecision);
      outcomes.emplace(key, std::move(*outcome));
    }
    return &outcomes.at(key);
  }

  /// The variant that was added, or null.
  FailureOr<const rt::Variant *> add(const rt::DeviceDescription &device, rt::Tier tier,
                                     Addressing addressing, Coverage &coverage,
                                     bool orLower = false, Narrowing narrowing = Narrowing::None) {
    constexpr const rt::Variant *none = nullptr;
    TargetAttr target = targetFor(candidates(0).getContext(), device, tier);
    const Outcome *outcome = compile(target, addressing, narrowing);
    if (!outcome)
      return failure();
    const auto *compiled = std::get_if<CompiledVariant>(outcome);
    if (std::optional<Misfit> misfit =
            compiled ? exceededLimit(compiled->variant, device) : std::get<Misfit>(*outcome)) {
      if (addressing != Addressing::Unbound)
        coverage.misfits.push_back(std::string("on ") + rt::tierName(tier) + ", " + misfit->reason);
      return none;
    }
    // A lower tier's turn is still to come, and keeps the variants in order.
    if (!orLower && compiled->variant.tier != rt::tierName(tier))
      return none;
    coverage.servesAnyCall |= compiled->variant.rules.empty();
    for (const rt::FragmentShape &used : compiled->variant.requirements.fragments)
      fragments.insert(
          {fragmentShapeFor(target.getContext(), device, used), target.getSubgroupSize()});
    store(bundle, entry, *compiled, device.name);
    return &compiled->variant;
  }

  /// The variants that only calls with `precision="fast"` get. The exact ones must follow, for the
  /// calls that these turn down.
  LogicalResult addFast(const rt::DeviceDescription &device, rt::Tier tier,
                        ArrayRef<Addressing> addressings, bool orLower = false) {
    KernelOp kernel = candidates(0);
    for (Narrowing level : {Narrowing::Accumulator, Narrowing::Operands}) {
      if (level > kernel.getNarrowing() ||
          !mayNarrow(kernel, targetFor(kernel.getContext(), device, tier), level))
        continue;
      Coverage uncounted;
      for (Addressing addressing : addressings)
        if (failed(add(device, tier, addressing, uncounted, orLower, level)))
          return failure();
    }
    return success();
  }

  /// A variant for aligned calls, if the kernel gains by one, and then one for any strides.
  LogicalResult addBound(const rt::DeviceDescription &device, rt::Tier tier, Coverage &coverage) {
    bool leans = floor && floor != &device;
    constexpr Addressing both[] = {Addressing::Aligned, Addressing::Strided};
    if (failed(addFast(device, tier, ArrayRef(both).drop_back(leans))))
      return failure();
    FailureOr<const rt::Variant *> added = add(device, tier, Addressing::Aligned, coverage);
    coverage.servesAnyCall |= leans;
    if (!leans && succeeded(added) && *added && !(*added)->rules.empty())
      added = add(device, tier, Addressing::Strided, coverage);
    return added;
  }

  /// Tensors past the binding range are rare, so a target's best tier is enough for them, unless
  /// it is the one that all others fall back on.
  LogicalResult addUnbound(const rt::DeviceDescription &device, rt::Tier tier, Coverage &coverage,
                           bool isFallback) {
    if (!hasAddresses(device) ||
        ((coverage.servesAnySpan || floor) && !(isFallback && tier == rt::Tier::Plain)))
      return success();
    FailureOr<const rt::Variant *> added = add(device, tier, Addressing::Unbound, coverage);
    coverage.servesAnySpan |= succeeded(added) && *added;
    return added;
  }
};

LogicalResult addFragmentCheck(rt::Bundle &bundle, FragmentShapeAttr shape, int64_t subgroupSize) {
  OwningOpRef<ModuleOp> module = makeFragmentCheck(shape, subgroupSize);
  if (!module)
    return failure();
  KernelOp kernel = *module->getOps<KernelOp>().begin();
  rt::Entry *entry = entryFor(bundle, kernel);
  auto outcome = compileVariant([&](size_t index) { return index == 0 ? kernel : nullptr; },
                                kernel.getTargetAttr(), Addressing::Strided, kernel.getNarrowing());
  if (!entry || failed(outcome))
    return failure();
  if (auto *misfit = std::get_if<Misfit>(&*outcome))
    return emitError(kernel.getLoc(), "cannot make a check for the fragments ")
           << shape << ": " << misfit->reason;
  entry->isPrivate = true;
  store(bundle, *entry, std::get<CompiledVariant>(std::move(*outcome)), "any");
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
  rt::Entry *entry = entryFor(bundle, first);
  if (!entry)
    return failure();

  EntryCompiler compiler{bundle, *entry, candidates};
  if (failed(compiler.leanOnFloor(targets)))
    return failure();
  SmallVector<Coverage> coverages(targets.size());
  auto fallback = std::find_if(targets.rbegin(), targets.rend(), hasAddresses);
  for (bool bound : {true, false})
    for (rt::Tier tier :
         {rt::Tier::Coopmat2, rt::Tier::Coopmat, rt::Tier::Subgroup, rt::Tier::Plain})
      for (auto [device, coverage] : llvm::zip(targets, coverages))
        if (tier <= std::min(device.tier(), usefulTier(first)) &&
            failed(bound
                       ? compiler.addBound(device, tier, coverage)
                       : compiler.addUnbound(device, tier, coverage,
                                             fallback != targets.rend() && &device == &*fallback)))
          return failure();
  if (failed(addFragmentChecks(compiler.fragments.getArrayRef())))
    return failure();

  bool fatal = llvm::none_of(coverages, [](const Coverage &c) { return c.servesAnyCall; });
  for (auto [device, coverage] : llvm::zip(targets, coverages))
    if (!coverage.servesAnyCall)
      reportMisfit(candidates, device.name, coverage, fatal);
  return failure(fatal);
}

LogicalResult BundleBuilder::addBest(Candidates candidates, rt::Tier highest) {
  KernelOp first = candidates(0);
  rt::Entry *entry = first ? entryFor(bundle, first) : nullptr;
  if (!entry)
    return failure();
  EntryCompiler compiler{bundle, *entry, candidates};
  for (const rt::DeviceDescription &device : targets) {
    Coverage coverage;
    rt::Tier tier = std::min({highest, device.tier(), usefulTier(first)});
    if (failed(compiler.addFast(device, tier, Addressing::Aligned, /*orLower=*/true)))
      return failure();
    FailureOr<const rt::Variant *> added =
        compiler.add(device, tier, Addressing::Aligned, coverage, /*orLower=*/true);
    if (failed(added))
      return failure();
    if (!*added) {
      reportMisfit(candidates, device.name, coverage, /*fatal=*/true);
      return failure();
    }
  }
  return addFragmentChecks(compiler.fragments.getArrayRef());
}

LogicalResult BundleBuilder::addFragmentChecks(Fragments fragments) {
  for (auto [shape, subgroupSize] : fragments)
    if (checked.insert({shape, subgroupSize}).second &&
        failed(addFragmentCheck(bundle, shape, subgroupSize)))
      return failure();
  return success();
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
