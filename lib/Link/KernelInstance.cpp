// A kernel's variants: its defaults, with its tuned ones among them.

#include "Instance.h"

#include "Signature.h"
#include "Variants.h"
#include "iron/Target/Targets.h"

using namespace mlir;

namespace iron {
namespace {

std::string textOf(Attribute attribute) {
  return attribute ? llvm::formatv("{0}", attribute).str() : "";
}

/// A tuned candidate, compiled for fast calls or for exact ones.
struct TunedSlot {
  const TunedCandidate *tuned;
  bool isFast;
  bool isWanted = false;
  /// Once it has been read. Null if that failed.
  std::optional<KernelOp> kernel;
};

/// Fast variants are on fragments, so only what was tuned on those says anything about them.
bool serves(const TunedCandidate &tuned, bool isFast) {
  bool isOnFragments = tuned.variant->tier.value_or(tuned.table->tier) >= rt::Tier::Coopmat;
  return tuned.table->isFast() == isFast || (isFast && isOnFragments);
}

/// Rare calls are worth fewer of a bundle's bytes.
size_t mostVariantsFor(const VariantKey &key, const Machine &machine) {
  if (key.addressing == Addressing::Unbound || key.narrowing != Narrowing::None)
    return 1;
  return key.addressing == Addressing::Strided ? llvm::divideCeil(machine.mostVariants, 3)
                                               : machine.mostVariants;
}

class KernelInstance : public Instance {
public:
  KernelInstance(LinkState &state, Description given)
      : Instance(state, std::move(given)), first(cast<KernelOp>(description.first)) {
    for (bool isFast : {true, false})
      for (const TunedCandidate &tuned : description.tuned)
        if ((!isFast || first.getNarrowing() != Narrowing::None) && serves(tuned, isFast))
          slots.push_back({&tuned, isFast});
  }

  LogicalResult advance() override {
    for (Compile *compile : std::exchange(running, {}))
      compile->result = &compile->future.get();
    VariantList defaults = listDefaults();
    if (hasFailed || (!defaults.hasGaps() && failed(reportShortfalls(defaults))))
      return failure();
    listAll(defaults);
    return success();
  }

  bool isBusy() const override { return !running.empty(); }

  std::vector<const JobResult *> results() const override {
    std::vector<const JobResult *> all;
    for (const Compile &compile : llvm::make_second_range(compiles))
      if (compile.result)
        all.push_back(compile.result);
    return all;
  }

private:
  struct Compile {
    bool isWanted = false, isReported = false;
    std::shared_future<JobResult> future;
    /// Set only between listings, so that what one starts does not depend on timing.
    const JobResult *result = nullptr;
  };
  /// The candidate and the schedule if it is tuned, and then a machine and a VariantKey.
  using CompileKey = std::tuple<std::optional<size_t>, const void *, const Machine *, const void *,
                                Addressing, Narrowing>;

  Compile &compileFor(const rt::DeviceDescription &device, const VariantKey &key,
                      const TunedCandidate *tuned) {
    return compiles[{tuned ? std::optional(tuned->index) : std::nullopt,
                     tuned ? tuned->variant->schedule.getAsOpaquePointer() : nullptr,
                     machineFor(device), key.target.getAsOpaquePointer(), key.addressing,
                     key.narrowing}];
  }

  void start(const rt::DeviceDescription &device, const VariantKey &key,
             const TunedCandidate *tuned, Ranking ranking = {}) {
    Compile &compile = compileFor(device, key, tuned);
    if (compile.future.valid())
      return;
    auto candidate = [&state = state, number = description.number,
                      offset = tuned ? tuned->index : 0](size_t index) {
      return state.source(number, offset + index);
    };
    Job job{candidate, description.tunings, textOf(key.target), key.addressing, key.narrowing};
    job.ranking = std::move(ranking);
    job.ranking.machine = machineFor(device);
    if (tuned) {
      job.tunings = {description.tunings[tuned->index]};
      job.schedule = textOf(tuned->variant->schedule);
    }
    if (state.options.record)
      job.device = textOf(targetFor(first.getContext(), device, device.tier()));
    compile.future = state.pool->start(std::move(job));
    running.push_back(&compile);
  }

  /// Starts the search for the basis first, and the rest once that is done.
  void startDefault(const rt::DeviceDescription &device, const VariantKey &key, TargetAttr basis) {
    const Machine *machine = machineFor(device);
    if (!machine || state.options.only)
      return start(device, key, nullptr);
    VariantKey searched{basis, Addressing::Aligned, Narrowing::None};
    start(device, searched, nullptr, {.most = machine->mostVariants});
    const JobResult *found = compileFor(device, searched, nullptr).result;
    if (!found)
      return;
    Ranking ranking{.most = mostVariantsFor(key, *machine)};
    if (const Rivals *rivals = found->outcome ? std::get_if<Rivals>(&*found->outcome) : nullptr)
      for (const CompiledVariant &rival : *rivals)
        for (auto [index, tuning] : llvm::enumerate(description.tunings))
          if (tuning == rival.variant.tuning)
            ranking.shortlist.push_back({index, rival.variant.schedule});
    start(device, key, nullptr, std::move(ranking));
  }

  VariantList listDefaults() {
    auto find = [&](const rt::DeviceDescription &device, const VariantKey &key,
                    TargetAttr basis) -> const Outcome * {
      Compile &compile = compileFor(device, key, nullptr);
      if (hasFailed)
        return nullptr;
      if (compile.isWanted || wantsAll)
        startDefault(device, key, basis);
      if (!compile.result)
        return nullptr;
      if (!std::exchange(compile.isReported, true))
        llvm::append_range(reports, compile.result->reports);
      hasFailed = !compile.result->outcome;
      return hasFailed ? nullptr : &*compile.result->outcome;
    };
    const LinkOptions &options = state.options;
    return options.only ? listChosenVariants(first, options.targets.devices.front(), *options.only,
                                             first.getNarrowing(), find)
                        : listVariants(first, options.targets.devices, find);
  }

  /// It is a failure if no target is served.
  LogicalResult reportShortfalls(const VariantList &defaults) {
    bool isFatal = defaults.shortfalls.size() == state.options.targets.devices.size();
    Report::Severity severity = Report::Severity::Warning;
    if (isFatal)
      severity = state.options.isPartial && first.getIsPrivate() ? Report::Severity::Obstacle
                                                                 : Report::Severity::Error;
    if (std::exchange(hasReportedShortfalls, true))
      return success();
    for (const auto &[device, reasons] : defaults.shortfalls) {
      std::string text =
          llvm::formatv("'{0}' does not fit the target {1}{2}", first.getEntry(), device->name,
                        description.tunings.size() > 1 ? ", even with its last tuning values" : "");
      Report report{Report::Kind::Misfit, severity, {{text, placesOf(first.getLoc())}}};
      for (const std::string &reason : reasons)
        report.messages.push_back({reason});
      reports.push_back(std::move(report));
    }
    return failure(severity == Report::Severity::Error);
  }

  ListedVariant listed(const VariantList::Item &item) {
    if (!item.compiled) {
      rt::Variant pending = pendingVariant();
      pending.tier = rt::tierName(item.tier);
      pending.isRival = item.isRival;
      if (item.key.narrowing != Narrowing::None)
        limitToFastCalls(pending);
      return {.variant = pending,
              .isWanted = &compileFor(*item.device, item.key, nullptr).isWanted};
    }
    ListedVariant result{item.compiled->variant, &item.compiled->binary};
    result.variant.target = item.device->name;
    result.variant.isRival = item.isRival;
    for (const rt::FragmentShape &used : result.variant.requirements.fragments)
      result.fragments.push_back({fragmentShapeFor(first.getContext(), *item.device, used),
                                  item.key.target.getSubgroupSize()});
    return result;
  }

  /// None if the candidate does not suit this target or these constants. The defaults have raised
  /// the kernel's warnings.
  VariantList compileTuned(TunedSlot &slot) {
    const TunedCandidate &tuned = *slot.tuned;
    if (std::vector<Report> ignored; !slot.kernel)
      slot.kernel = dyn_cast_if_present<KernelOp>(
          state.parse(description.number, tuned.index, ignored).getOperation());
    if (!*slot.kernel || !haveSameSignature(*slot.kernel, first))
      return {};
    auto find = [&](const rt::DeviceDescription &device, const VariantKey &key,
                    TargetAttr) -> const Outcome * {
      static const Outcome fault = Misfit{"it does not compile"};
      start(device, key, &tuned);
      Compile &compile = compileFor(device, key, &tuned);
      if (!compile.result)
        return nullptr;
      return compile.result->outcome ? &*compile.result->outcome : &fault;
    };
    return listChosenVariants(*slot.kernel, state.options.targets.devices[tuned.member->device],
                              tuned.variant->choice,
                              slot.isFast ? first.getNarrowing() : Narrowing::None, find);
  }

  /// `checks` are the first default's, which hold for every call.
  void listTuned(TunedSlot &slot, const std::vector<rt::Check> &checks) {
    const TunedCandidate &tuned = *slot.tuned;
    if (!slot.isWanted && !wantsAll) {
      rt::Variant pending = pendingVariant();
      restrict(pending, tuned);
      if (slot.isFast)
        limitToFastCalls(pending);
      return list({.variant = pending, .isWanted = &slot.isWanted});
    }
    VariantList own = compileTuned(slot);
    // Only the work around a dot sets coopmat2 apart, and other constants may have none.
    rt::Tier least = std::min(tuned.variant->tier.value_or(rt::Tier::Plain), rt::Tier::Coopmat);
    if (own.hasGaps() || own.items.empty() || own.items[0].tier < least)
      return;
    for (const VariantList::Item &item : own.items) {
      ListedVariant each = listed(item);
      rt::Variant &variant = each.variant;
      restrict(variant, tuned);
      variant.isRival = false;
      // A call that only this tuning would refuse is left to the defaults.
      auto rule = variant.rules.begin();
      for (const rt::Check &check : std::exchange(variant.checks, checks))
        if (!llvm::is_contained(checks, check))
          rule = std::next(variant.rules.insert(rule, check.condition));
      if (isFast(variant) == slot.isFast)
        list(std::move(each));
    }
  }

  /// A tuned variant beats the defaults of each tier that the tuned device had, and of no other. An
  /// exact one does not beat a fast one.
  void listAll(const VariantList &defaults) {
    variants.clear();
    auto compiled = llvm::find_if(defaults.items, [](auto &item) { return item.compiled; });
    std::vector<rt::Check> checks;
    if (compiled != defaults.items.end())
      checks = compiled->compiled->variant.checks;
    SmallVector<TunedSlot *> waiting = llvm::to_vector(llvm::make_pointer_range(slots));
    for (const VariantList::Item &item : defaults.items) {
      for (TunedSlot *&slot : waiting)
        if (slot && item.tier <= slot->tuned->table->tier &&
            (slot->isFast || item.key.narrowing == Narrowing::None))
          listTuned(*std::exchange(slot, nullptr), checks);
      list(listed(item));
    }
  }

  KernelOp first;
  std::vector<TunedSlot> slots;
  std::map<CompileKey, Compile> compiles;
  std::vector<Compile *> running;
  bool hasFailed = false, hasReportedShortfalls = false;
};

} // namespace

std::unique_ptr<Instance> makeKernelInstance(LinkState &state, Instance::Description description) {
  return std::make_unique<KernelInstance>(state, std::move(description));
}

} // namespace iron
