// A fixed sample of the calls that a kernel may get, and of the GPUs of a family.

#ifndef IRON_LIB_LINK_RANKING_PROBES_H
#define IRON_LIB_LINK_RANKING_PROBES_H

#include "iron/Dialect/Dialect.h"
#include "iron/Manifest/Manifest.h"
#include "iron/Model/Machine.h"

#include <valarray>

namespace iron {

/// The logarithm of a time at each probe.
using LogTimes = std::valarray<double>;

class Probes {
public:
  /// `sample` is any variant of the kernel, with its grid and its estimate.
  Probes(KernelOp kernel, const rt::Variant &sample, const Machine &machine);

  bool empty() const { return probes.empty(); }
  /// Nothing if it cannot be estimated at one of them.
  std::optional<LogTimes> timesOf(const rt::Variant &variant) const;

private:
  struct Probe : rt::Scope {
    int64_t lookUp(const rt::Reference &reference) const override;

    llvm::StringMap<int64_t> sizes;
    uint32_t cores = 0;
  };

  static bool isTiled(llvm::StringRef name, llvm::ArrayRef<std::string> names,
                      const rt::Variant &sample);

  std::vector<Probe> probes;
};

} // namespace iron

#endif
