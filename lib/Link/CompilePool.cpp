// The cache is keyed by IR, not by source, so it covers whatever a front end ran to make that IR. A
// key has only a job's first candidate. The file lists the others that were tried for fit or were
// kept, which must match too, and then holds a misfit's reason or a bundle of the variants. Those
// that the model only passed over are not listed, so that a hit need not trace them.

#include "CompilePool.h"

#include "Recorder.h"
#include "Signature.h"
#include "iron/Manifest/Text.h"

#include "mlir/AsmParser/AsmParser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/SHA256.h"

#include <dlfcn.h>

using namespace mlir;

namespace iron {
namespace {

/// A build of many formats has several thousand variants.
constexpr size_t kMaxCachedFiles = 16384;
constexpr StringLiteral kMisfitTag = "misfit ";

/// Tells one build of the compiler from another, without reading its many megabytes. "" if the
/// file that holds this code cannot be found.
std::string compilerBuild() {
  Dl_info self{};
  if (!dladdr(reinterpret_cast<void *>(&compilerBuild), &self))
    return "";
  // A program's own name there is only its argv[0].
  std::string path = StringRef(self.dli_fname).ends_with(".so")
                         ? self.dli_fname
                         : llvm::sys::fs::getMainExecutable(self.dli_fname, nullptr);
  llvm::sys::fs::file_status status;
  if (llvm::sys::fs::status(path, status))
    return "";
  return rt::concat("compiler ", status.getUniqueID().getFile(), " ", status.getSize(), " ",
                    status.getLastModificationTime().time_since_epoch().count());
}

/// MLIR lets only a pass say that it has failed.
struct AnyPass : Pass {
  static void fail(const Pass &pass) { (const_cast<Pass &>(pass).*&AnyPass::signalPassFailure)(); }
};

std::string textOf(const rt::ValueMap &values) {
  return rt::join(values, ",", [](auto &pair) { return pair.first + rt::toText(pair.second); });
}

std::string keyOf(const Job &job, const Source &first) {
  auto textOfConfig = [](const Config &c) { return rt::concat(c.candidate, textOf(c.schedule)); };
  const auto &[machine, most, shortlist] = job.ranking;
  return llvm::join_items("\n", first.digest, rt::join(job.tunings, ";", textOf), job.target,
                          std::to_string(static_cast<int>(job.addressing)),
                          stringifyNarrowing(job.narrowing), job.schedule,
                          rt::concat(machine ? machine->family : "", most),
                          rt::join(shortlist, ";", textOfConfig));
}

/// Throws rt::Error if a manifest cannot hold it.
std::string encode(const Outcome &outcome, KernelOp kernel) {
  if (const auto *misfit = std::get_if<Misfit>(&outcome))
    return kMisfitTag.str() + misfit->reason;
  rt::Bundle bundle{{{entryOf(kernel)}}};
  for (const auto &[variant, binary] : std::get<Rivals>(outcome)) {
    bundle.modules.try_emplace(variant.module, binary);
    bundle.manifest.entries[0].variants.push_back(variant);
  }
  return rt::writeBundle(bundle, rt::Compression::None);
}

std::optional<Outcome> decode(StringRef stored, const Job &job) try {
  auto [header, body] = stored.split('\n');
  for (StringRef listed : llvm::split(header, ' ')) {
    auto [number, digest] = listed.split(':');
    if (size_t index = 0; llvm::to_integer(number, index))
      if (const Source *source = job.candidate(index); !source || source->digest != digest)
        return std::nullopt;
  }
  if (body.consume_front(kMisfitTag))
    return Misfit{body.str()};
  rt::Bundle bundle = rt::openBundle(body.str());
  Rivals rivals;
  for (const rt::Variant &variant : bundle.manifest.entries.at(0).variants)
    rivals.push_back({variant, bundle.code(variant.module)});
  return rivals;
} catch (const std::exception &) {
  return std::nullopt;
}

/// Parses a job's candidates as they are asked for.
class CandidateReader : public Candidates {
public:
  CandidateReader(const Job &job, Workspace &workspace) : job(job), workspace(workspace) {}

  ArrayRef<rt::ValueMap> tunings() const override { return job.tunings; }

  KernelOp require(size_t index) override {
    const Source *source = job.candidate(index);
    if (source)
      digests[index] = source->digest;
    else
      missing = index;
    return find(index);
  }

  KernelOp find(size_t index) override {
    if (!kernels.contains(index))
      kernels[index] = read(index);
    return kernels[index];
  }

  /// The first line of a file in the cache.
  std::string header() const {
    return rt::join(digests, " ",
                    [](auto &pair) { return rt::concat(pair.first, ":", pair.second); });
  }

  /// A required one that the program could not make.
  std::optional<size_t> missing;

private:
  KernelOp read(size_t index) {
    const Source *source = job.candidate(index);
    EntryOp parsed = source ? workspace.parse(source->text) : nullptr;
    if (!parsed)
      return nullptr;
    auto kernel = dyn_cast<KernelOp>(parsed.getOperation());
    if (!kernel)
      return parsed.emitError("the candidates of a kernel must all be kernels"), nullptr;
    if (index > 0 && !haveSameSignature(kernel, find(0)))
      return kernel.emitError("tuning candidates must have the same parameters"), nullptr;
    if (!job.schedule.empty())
      kernel.setScheduleAttr(cast<ScheduleAttr>(parseAttribute(job.schedule, &workspace.context)));
    return kernel;
  }

  const Job &job;
  Workspace &workspace;
  std::map<size_t, KernelOp> kernels;
  std::map<size_t, std::string> digests;
};

} // namespace

Source::Source(Candidate candidate)
    : text(std::move(candidate.text)),
      digest(llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(candidate.identity)))) {}

rt::DiskCache compilerCache(const std::string &folder) {
  static const std::string build = compilerBuild();
  return {build.empty() ? "" : folder, "kernels", build, kMaxCachedFiles};
}

CompilePool::CompilePool(const LinkOptions &options, const std::atomic<bool> &isAbandoned)
    : options(options), isAbandoned(isAbandoned),
      cache(compilerCache(options.record ? "" : options.cacheFolder)),
      threads(llvm::hardware_concurrency(options.jobs)) {}

std::shared_future<JobResult> CompilePool::start(Job job) {
  // The pool's own future would run the job on the thread that waits for it.
  auto task = std::make_shared<std::packaged_task<JobResult()>>(
      [this, job = std::move(job)] { return shouldStop() ? JobResult() : run(job); });
  std::shared_future<JobResult> result = task->get_future();
  threads.async([task] { (*task)(); });
  return result;
}

JobResult CompilePool::run(const Job &job) {
  const Source *first = job.candidate(0);
  std::string key = first ? keyOf(job, *first) : "";
  if (std::optional<std::string> stored = cache.load(key))
    if (std::optional<Outcome> outcome = decode(*stored, job))
      return {.outcome = std::move(outcome), .wasCached = true};

  std::unique_ptr<Workspace> workspace = takeWorkspace();
  JobResult result = compile(job, *workspace, key);
  workspace->clear();
  std::lock_guard lock(mutex);
  idle.push_back(std::move(workspace));
  return result;
}

JobResult CompilePool::compile(const Job &job, Workspace &workspace, const std::string &key) {
  auto targetOf = [&](StringRef text) {
    return cast<TargetAttr>(parseAttribute(text, &workspace.context));
  };
  std::optional<Recorder> recorder;
  if (options.record)
    recorder.emplace(targetOf(job.device), *options.record);
  workspace.context.registerActionHandler(
      [&](function_ref<void()> perform, const tracing::Action &action) {
        if (action.getTag() != PassExecutionAction::tag)
          return perform();
        const auto &execution = static_cast<const PassExecutionAction &>(action);
        if (shouldStop())
          AnyPass::fail(execution.getPass());
        recorder ? recorder->watch(perform, execution) : perform();
      });
  CandidateReader candidates(job, workspace);
  FailureOr<Outcome> outcome = compileVariants(
      candidates, {targetOf(job.target), job.addressing, job.narrowing}, job.ranking);
  workspace.context.registerActionHandler(nullptr);

  JobResult result{.reports = workspace.takeReports()};
  if (candidates.missing)
    result.reports.push_back({.kind = Report::Kind::NoCandidate, .candidate = candidates.missing});
  // A plan that was stopped looks like one that does not fit.
  if (failed(outcome) || shouldStop())
    return result;
  result.outcome = std::move(*outcome);
  if (const auto *rivals = std::get_if<Rivals>(&*result.outcome); rivals && recorder) {
    result.recordings = std::move(recorder->finished);
    for (auto [recording, compiled] : llvm::zip(result.recordings, *rivals)) {
      recording.entry = candidates.find(0).getEntry();
      recording.binary = compiled.binary;
    }
  }
  try {
    if (cache.isOn() && result.reports.empty()) // A hit would hide the warnings.
      cache.store(key, candidates.header() + "\n" + encode(*result.outcome, candidates.find(0)));
  } catch (const rt::Error &) {
    return result; // Writing the whole bundle reports it.
  }
  return result;
}

std::unique_ptr<Workspace> CompilePool::takeWorkspace() {
  std::unique_lock lock(mutex);
  if (idle.empty()) {
    lock.unlock();
    return std::make_unique<Workspace>();
  }
  std::unique_ptr<Workspace> workspace = std::move(idle.back());
  idle.pop_back();
  return workspace;
}

} // namespace iron
