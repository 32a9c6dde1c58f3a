// A kernel or an op at one setting, on its way to a list of variants.

#ifndef IRON_LIB_LINK_INSTANCE_H
#define IRON_LIB_LINK_INSTANCE_H

#include "CompilePool.h"
#include "Tuning/Candidates.h"

namespace iron {

/// What the instances of one link share.
class LinkState {
public:
  LinkState(Program &program, LinkOptions options)
      : program(program), options(std::move(options)) {}

  /// Null if the program cannot make it. Any thread may ask.
  const Source *source(size_t instance, size_t index);
  /// Frees an instance's sources, which no compile may be using.
  void forget(size_t instance);
  /// Null on failure, which adds to `reports`.
  EntryOp parse(size_t instance, size_t index, std::vector<Report> &reports);

  Program &program;
  const LinkOptions options;
  Workspace workspace;
  /// Only while variants are being compiled, so that an idle link holds no threads.
  CompilePool *pool = nullptr;

private:
  std::mutex mutex;
  std::map<std::pair<size_t, size_t>, std::optional<Source>> sources;
};

/// A shape of fragments, and the subgroup size that it is used with.
using UsedFragment = std::pair<FragmentShapeAttr, int64_t>;

struct ListedVariant {
  rt::Variant variant;
  /// Null for an op's, and for a pending one.
  const std::vector<uint32_t> *binary = nullptr;
  llvm::SmallVector<UsedFragment, 1> fragments;
  /// A pending one's. If this is set, the next `advance` starts on it.
  bool *isWanted = nullptr;
};

class Instance {
public:
  struct Description {
    size_t number;
    /// Its entry's position in the manifest.
    size_t entry;
    Program::Instance tunings;
    EntryOp first;
    std::vector<TunedCandidate> tuned;
  };

  Instance(LinkState &state, Description description)
      : description(std::move(description)), state(state) {}
  virtual ~Instance() = default;

  /// Lists the variants afresh from what is compiled, and starts the compiles that are wanted. If
  /// it then `isBusy`, call it again, and it waits for them first.
  virtual mlir::LogicalResult advance() = 0;
  virtual bool isBusy() const { return false; }
  /// Of the compiles that have finished.
  virtual std::vector<const JobResult *> results() const { return {}; }
  bool isOp() const { return !llvm::isa<KernelOp>(description.first); }

  const Description description;
  bool wantsAll = false;
  std::vector<ListedVariant> variants;
  std::vector<Report> reports;

protected:
  /// With the settings that the instance's variants share.
  rt::Variant pendingVariant() const;
  /// Limits a variant to the calls and the vendor that it was tuned for.
  void restrict(rt::Variant &variant, const TunedCandidate &tuned) const;
  /// Adds it to `variants`, unless an earlier one runs the same way for the same calls.
  void list(ListedVariant listed);

  LinkState &state;
};

std::unique_ptr<Instance> makeKernelInstance(LinkState &state, Instance::Description description);
std::unique_ptr<Instance> makeOpInstance(LinkState &state, Instance::Description description);

bool isFast(const rt::Variant &variant);
void limitToFastCalls(rt::Variant &variant);

} // namespace iron

#endif
