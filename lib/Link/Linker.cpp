#include "iron/Link/Linker.h"

#include "FragmentCheck.h"
#include "Instance.h"
#include "Signature.h"
#include "iron/Analysis/Calls.h"
#include "iron/Manifest/Error.h"
#include "iron/Manifest/Precision.h"

#include <deque>

using namespace mlir;

namespace iron {

class Linker::Impl {
public:
  Impl(Program &program, LinkOptions options)
      : state(program, std::move(options)), lookup(state.options.tuning, state.workspace.context) {}

  LogicalResult start() {
    if (failed(readProgram(/*isOptional=*/false)))
      return failure();
    if (!state.options.isPartial)
      lookup.checkUsed();
    takeTuningWarnings();
    return success();
  }

  LogicalResult compileAll(const std::function<void(size_t, size_t)> &progress) {
    std::vector<Instance *> kernels;
    for (size_t next = 0; next < instances.size(); ++next) { // Ops add to them.
      Instance &instance = *instances[next];
      bool wantedAll = std::exchange(instance.wantsAll, true);
      if (!instance.isOp())
        kernels.push_back(&instance);
      else if (!wantedAll && failed(compileOp(instance)))
        return failure();
    }
    return compileKernels(kernels, progress);
  }

  LogicalResult compile(const std::string &entry, size_t index) {
    auto [instance, isWanted] = pending.at({entry, index});
    *isWanted = true;
    return instance->isOp() ? compileOp(*instance) : compileKernels(instance, nullptr);
  }

  rt::Bundle bundle() {
    rt::Bundle result{declared};
    auto isDeclared = [&](const rt::Step &step) { return declared.findEntry(step.entry); };
    pending.clear();
    for (const std::unique_ptr<Instance> &instance : instances) {
      rt::Entry &entry = result.manifest.entries[instance->description.entry];
      for (const auto &[variant, binary, fragments, isWanted] : instance->variants) {
        if (variant.recipe && !llvm::all_of(variant.recipe->steps, isDeclared))
          continue;
        if (isWanted)
          pending[{entry.name, entry.variants.size()}] = {instance.get(), isWanted};
        if (binary)
          result.modules.try_emplace(variant.module, *binary);
        entry.variants.push_back(variant);
      }
    }
    for (const auto &[entry, compiled] : llvm::make_second_range(fragmentChecks)) {
      result.modules.try_emplace(compiled.variant.module, compiled.binary);
      result.manifest.entries[entry].variants.push_back(compiled.variant);
    }
    std::ranges::stable_partition(result.manifest.entries, std::not_fn(&rt::Entry::isPrivate));
    return result;
  }

  std::vector<const JobResult *> results() const {
    std::vector<const JobResult *> all;
    for (const std::unique_ptr<Instance> &instance : instances)
      llvm::append_range(all, instance->results());
    return all;
  }

  std::vector<Report> reports;
  std::atomic<bool> isAbandoned = false;

private:
  /// Reads the instances that are new. If they are `isOptional`, one that fails is an obstacle.
  LogicalResult readProgram(bool isOptional) {
    for (auto added = state.program.takeNew(); !added.empty(); added = state.program.takeNew())
      for (Program::Instance &tunings : added) {
        size_t known = reports.size();
        if (succeeded(read(instanceCount++, std::move(tunings))))
          continue;
        if (!isOptional || isAbandoned)
          return failure();
        lacksCallees = true;
        for (Report &report : llvm::drop_begin(reports, known))
          if (report.severity == Report::Severity::Error)
            report.severity = Report::Severity::Obstacle;
      }
    takeTuningWarnings();
    if (lacksCallees)
      return success();
    LogicalResult verified = verifyCalls(state.workspace.module());
    llvm::append_range(reports, state.workspace.takeReports());
    return verified;
  }

  LogicalResult read(size_t number, Program::Instance tunings) {
    std::vector<Report> own;
    std::unique_ptr<Instance> instance;
    if (EntryOp first = state.parse(number, 0, own))
      instance = makeInstance(number, std::move(tunings), first);
    llvm::append_range(own, state.workspace.takeReports());
    takeReports(own, number);
    if (!instance)
      return failure();
    LogicalResult listed = instance->advance();
    takeReports(instance->reports, number);
    if (succeeded(listed))
      instances.push_back(std::move(instance));
    return listed;
  }

  /// Null on failure, which is reported in the workspace.
  std::unique_ptr<Instance> makeInstance(size_t number, Program::Instance tunings,
                                         EntryOp first) try {
    Instance::Description description{number, declare(declared, first), std::move(tunings), first};
    valuesOf(first.getTuningAttr()); // Instances take it that all their settings can be read.
    if (!state.options.only)
      description.tuned =
          tunedCandidates(first, description.tunings, state.options.targets.members, lookup);
    return isa<KernelOp>(first) ? makeKernelInstance(state, std::move(description))
                                : makeOpInstance(state, std::move(description));
  } catch (const rt::Error &error) {
    first.emitError(error.what());
    return nullptr;
  }

  LogicalResult compileOp(Instance &op) {
    LogicalResult listed = op.advance();
    takeReports(op.reports, op.description.number);
    return failed(listed) ? failure() : readProgram(/*isOptional=*/true);
  }

  /// A few kernels are in hand at a time: enough to keep the threads busy, while they finish at a
  /// steady rate. The failure that is reported is the first in their order.
  LogicalResult compileKernels(ArrayRef<Instance *> kernels,
                               const std::function<void(size_t, size_t)> &progress) {
    CompilePool pool(state.options, isAbandoned);
    state.pool = &pool;
    size_t next = 0, done = 0, firstFailure = kernels.size();
    std::deque<size_t> inHand;
    if (progress)
      progress(0, kernels.size());
    while (!isAbandoned && (next < firstFailure || !inHand.empty())) {
      if (next < firstFailure && inHand.size() < size_t{2} * pool.size())
        inHand.push_front(next++);
      size_t turn = inHand.front();
      inHand.pop_front();
      if (turn > firstFailure)
        continue;
      Instance &kernel = *kernels[turn];
      if (failed(kernel.advance())) {
        firstFailure = turn;
      } else if (kernel.isBusy()) {
        inHand.push_back(turn);
      } else {
        if (kernel.wantsAll)
          state.forget(kernel.description.number);
        if (progress)
          progress(++done, kernels.size());
      }
    }
    for (Instance *kernel : kernels.take_front(firstFailure + 1))
      takeReports(kernel->reports, kernel->description.number);
    return failure(isAbandoned || firstFailure < kernels.size() ||
                   failed(compileFragmentChecks(kernels, pool)));
  }

  LogicalResult compileFragmentChecks(ArrayRef<Instance *> kernels, CompilePool &pool) {
    llvm::MapVector<UsedFragment, std::pair<Job, std::shared_future<JobResult>>> started;
    for (Instance *kernel : kernels)
      for (const ListedVariant &listed : kernel->variants)
        for (UsedFragment use : listed.fragments)
          if (!fragmentChecks.contains(use) && !started.contains(use)) {
            Job job = fragmentCheck(use);
            started[use] = {job, pool.start(job)};
          }
    for (auto &[use, check] : started) {
      const JobResult &result = check.second.get();
      llvm::append_range(reports, result.reports);
      if (!result.outcome)
        return failure();
      if (const auto *misfit = std::get_if<Misfit>(&*result.outcome)) {
        std::string text = llvm::formatv("cannot make a check for the fragments {0}: {1}",
                                         use.first, misfit->reason);
        reports.push_back({.messages = {{text}}});
        return failure();
      }
      CompiledVariant compiled = std::get<Rivals>(*result.outcome).front();
      compiled.variant.target = "any";
      compiled.variant.constants.erase(rt::precisionName);
      EntryOp kernel = state.workspace.parse(check.first.candidate(0)->text);
      fragmentChecks[use] = {declare(declared, kernel), std::move(compiled)};
    }
    return success();
  }

  void takeReports(std::vector<Report> &own, size_t instance) {
    for (Report &report : std::exchange(own, {})) {
      report.instance = instance;
      reports.push_back(std::move(report));
    }
  }

  void takeTuningWarnings() {
    for (std::string &text : lookup.takeWarnings())
      reports.push_back({Report::Kind::Tuning, Report::Severity::Warning, {{std::move(text)}}});
  }

  LinkState state;
  TuningLookup lookup;
  /// The entries, without their variants, and the formats.
  rt::Manifest declared;
  std::vector<std::unique_ptr<Instance>> instances;
  /// With those that failed.
  size_t instanceCount = 0;
  bool lacksCallees = false;
  /// Each with its entry's position.
  llvm::MapVector<UsedFragment, std::pair<size_t, CompiledVariant>> fragmentChecks;
  /// By entry and position in the latest bundle.
  std::map<std::pair<std::string, size_t>, std::pair<Instance *, bool *>> pending;
};

Linker::Linker(Program &program, LinkOptions options)
    : impl(std::make_unique<Impl>(program, std::move(options))) {}

Linker::~Linker() = default;

LogicalResult Linker::start() { return impl->start(); }

LogicalResult Linker::compileAll(const std::function<void(size_t, size_t)> &progress) {
  return impl->compileAll(progress);
}

LogicalResult Linker::compile(const std::string &entry, size_t index) {
  return impl->compile(entry, index);
}

rt::Bundle Linker::bundle() { return impl->bundle(); }

std::vector<Report> Linker::takeReports() { return std::exchange(impl->reports, {}); }

std::vector<Recording> Linker::recordings() const {
  std::vector<Recording> all;
  for (const JobResult *result : impl->results())
    llvm::append_range(all, result->recordings);
  return all;
}

size_t Linker::compileCount() const {
  return llvm::count_if(impl->results(), [](const JobResult *each) { return !each->wasCached; });
}

void Linker::abandon() { impl->isAbandoned = true; }

} // namespace iron
