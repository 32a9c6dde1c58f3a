// Compiles variants on threads, through the cache.

#ifndef IRON_LIB_LINK_COMPILEPOOL_H
#define IRON_LIB_LINK_COMPILEPOOL_H

#include "VariantCompiler.h"
#include "iron/Link/Linker.h"
#include "iron/Link/Workspace.h"

#include "llvm/Support/ThreadPool.h"

#include <future>

namespace iron {

/// A candidate, with a hash of its identity.
struct Source {
  explicit Source(Candidate candidate);

  std::string text, digest;
};

/// A variant to compile, or several rivals. Attributes are text, since each thread has a context of
/// its own.
struct Job {
  /// Null if the program cannot make that one.
  std::function<const Source *(size_t)> candidate;
  std::vector<rt::ValueMap> tunings{{}};
  std::string target;
  Addressing addressing = Addressing::Strided;
  Narrowing narrowing = Narrowing::None;
  /// In place of the candidates' own, unless it is "".
  std::string schedule;
  /// The target at its highest tier, for remarks.
  std::string device;
  Ranking ranking;
};

struct JobResult {
  /// Nothing for a fault, which the reports explain.
  std::optional<Outcome> outcome;
  std::vector<Report> reports;
  std::vector<Recording> recordings;
  bool wasCached = false;
};

/// Its destructor fails the jobs that have not finished, and waits for them.
class CompilePool {
public:
  CompilePool(const LinkOptions &options, const std::atomic<bool> &isAbandoned);
  ~CompilePool() { isClosing = true; }

  std::shared_future<JobResult> start(Job job);
  unsigned size() const { return threads.getMaxConcurrency(); }

private:
  JobResult run(const Job &job);
  JobResult compile(const Job &job, Workspace &workspace, const std::string &key);
  std::unique_ptr<Workspace> takeWorkspace();
  bool shouldStop() const { return isAbandoned || isClosing; }

  const LinkOptions &options;
  const std::atomic<bool> &isAbandoned;
  std::atomic<bool> isClosing = false;
  rt::DiskCache cache;
  std::mutex mutex;
  std::vector<std::unique_ptr<Workspace>> idle;
  /// Last, so that its threads end while the rest is there.
  llvm::StdThreadPool threads;
};

} // namespace iron

#endif
