// The one path from kernels and ops, targets and tuning files to a bundle.

#ifndef IRON_LINK_LINKER_H
#define IRON_LINK_LINKER_H

#include "iron/Link/Program.h"
#include "iron/Link/Report.h"
#include "iron/Link/TuningLookup.h"
#include "iron/Manifest/Bundle.h"
#include "iron/Manifest/DiskCache.h"

namespace iron {

struct LinkOptions {
  LinkTargets targets;
  TuningOptions tuning;
  /// Iron's cache, of which it uses the folder `kernels`. "" for none.
  std::string cacheFolder = rt::defaultCacheFolder();
  /// How many variants compile at once. 0 is one for each processor.
  unsigned jobs = 0;
  /// For calls on one device: variants stay pending until one is asked for, and a path of an op
  /// that cannot be built is only an obstacle.
  bool isPartial = false;
  /// For the tuner: each kernel gets only these variants, on the one target, and no tuned ones.
  std::optional<VariantChoice> only;
  /// If it is set, every compile is run and recorded, with the IR after these passes.
  std::optional<std::vector<std::string>> record;
};

/// The cache of all that this build of the compiler has worked out.
rt::DiskCache compilerCache(const std::string &folder);

/// Its results and reports depend neither on the jobs nor on the cache. After a failure, it is good
/// only for its reports.
class Linker {
public:
  /// Throws rt::Error if the named tuning file does not exist.
  Linker(Program &program, LinkOptions options);
  ~Linker();

  /// Reads the program. A partial bundle then has pending variants; any other needs `compileAll`.
  mlir::LogicalResult start();
  /// `progress` gets the count of kernel instances that are done, and of all.
  mlir::LogicalResult compileAll(const std::function<void(size_t, size_t)> &progress = nullptr);
  /// Compiles a pending variant of the latest `bundle()`. It may turn out to be several, or none.
  mlir::LogicalResult compile(const std::string &entry, size_t index);

  rt::Bundle bundle();
  std::vector<Report> takeReports();
  std::vector<Recording> recordings() const;
  /// How many variants were compiled, and not found in the cache.
  size_t compileCount() const;

  /// Makes the work in hand fail soon. Any thread may call it.
  void abandon();

private:
  class Impl;
  std::unique_ptr<Impl> impl;
};

/// Links a module's kernels and ops. Reports become diagnostics. Throws as Linker does.
mlir::FailureOr<rt::Bundle> link(mlir::ModuleOp module, LinkOptions options);

} // namespace iron

#endif
