#include "iron/Analysis/Memory.h"
#include "iron/Transforms/Passes.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_PLANSHAREDPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

/// With more shared memory than this for each thread, a core has room for too few of them.
constexpr int64_t kComfortableBytesAThread = 192;

struct Allocation {
  Operation *op;
  int64_t bytes;
  /// Positions in program order, both included.
  size_t born, dies;
  int64_t offset = 0;
};

/// With `separate`, the stages of one loop all live at once, so none waits at a barrier for
/// another.
SmallVector<Allocation> findAllocations(KernelOp kernel, bool separate) {
  // In post-order a loop follows its body, so a use inside it keeps a stage alive to its end.
  DenseMap<Operation *, size_t> positions;
  kernel.walk([&](Operation *op) { positions.try_emplace(op, positions.size()); });

  SmallVector<Allocation> allocations;
  kernel.walk([&](Operation *op) {
    int64_t bytes = reservedBytesOf(op);
    if (bytes == 0)
      return;
    // An author places the barriers for an array, and cannot know of others that would share it.
    if (isa<AllocOp>(op))
      return allocations.push_back({op, bytes, 0, positions.size()});
    size_t dies = positions[op];
    for (Operation *user : op->getUsers())
      dies = std::max(dies, positions[op->getBlock()->findAncestorOpInBlock(*user)]);
    if (separate && isa<LoopLikeOpInterface>(op->getParentOp()))
      dies = positions[op->getParentOp()];
    allocations.push_back({op, bytes, positions[op], dies});
  });
  return allocations;
}

/// The lowest offset at which `next` is clear of everything placed that lives when it does.
int64_t firstFit(const Allocation &next, ArrayRef<Allocation> placed) {
  int64_t offset = 0;
  auto collides = [&](const Allocation &other) {
    return other.born <= next.dies && next.born <= other.dies &&
           other.offset < offset + next.bytes && offset < other.offset + other.bytes;
  };
  for (const auto *other = llvm::find_if(placed, collides); other != placed.end();
       other = llvm::find_if(placed, collides))
    offset = other->offset + other->bytes;
  return offset;
}

/// Gives each allocation in turn its offset, and returns the bytes that they take together.
int64_t placeInOrder(MutableArrayRef<Allocation> allocations) {
  int64_t total = 0;
  for (auto [index, allocation] : llvm::enumerate(allocations)) {
    allocation.offset = firstFit(allocation, allocations.take_front(index));
    total = std::max(total, allocation.offset + allocation.bytes);
  }
  return total;
}

/// Places the largest first, or the longest-lived if that leaves smaller gaps.
int64_t place(KernelOp kernel, bool separate) {
  SmallVector<Allocation> bySize = findAllocations(kernel, separate), byLife = bySize;
  llvm::stable_sort(bySize, [](auto &a, auto &b) { return a.bytes > b.bytes; });
  llvm::stable_sort(byLife, [](auto &a, auto &b) { return a.dies - a.born > b.dies - b.born; });
  int64_t total = placeInOrder(bySize), otherTotal = placeInOrder(byLife);
  for (const Allocation &allocation : total <= otherTotal ? bySize : byLife)
    allocation.op->setAttr("offset", Builder(kernel).getI64IntegerAttr(allocation.offset));
  return std::min(total, otherTotal);
}

struct PlanSharedPass : impl::PlanSharedPassBase<PlanSharedPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    TargetAttr target = requireTarget(kernel);
    if (!target)
      return signalPassFailure();

    int64_t total = place(kernel, kernel.getSchedule().getSeparateBuffers().value_or(false));
    int64_t threads = kernel.getWorkgroupSize().value_or(target.getMaxThreads());
    if (total > std::min(target.getSharedBytes(), kComfortableBytesAThread * threads))
      total = place(kernel, /*separate=*/false);
    kernel.setSharedBytes(total);
    if (total > target.getSharedBytes()) {
      kernel.emitError("the kernel needs ")
          << total << " bytes of shared memory, and the target has " << target.getSharedBytes();
      signalPassFailure();
    }
  }
};

} // namespace
} // namespace iron
