#include "iron/Analysis/ControlFlow.h"
#include "iron/Analysis/Layouts.h"
#include "iron/Dialect/Emitter.h"
#include "iron/Transforms/Passes.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_SHARETABLESPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

/// A larger table would take longer to copy than most workgroups spend reading it.
constexpr int64_t kMostWords = 257;

/// Apart from the arena, so that a driver may move its reads past writes to stages.
Value copyToShared(Emitter &emit, ElementsAttr words, int64_t threads) {
  Value copy =
      emit.create<AllocOp>(emit.getType<ArrayType>(words.size(), emit.getI32Type(), Space::Shared),
                           /*offset=*/nullptr, /*apart=*/true);
  Num thread = emit.make<ThreadIdOp>();
  emit.repeat(llvm::divideCeilSigned(words.size(), threads), [&](Num round) {
    Num index = round * threads + thread;
    emit.branch(index < words.size(), [&] {
      emit.create<WriteOp>(emit.create<LookupOp>(emit.getI32Type(), index, words), copy, index);
    });
  });
  return copy;
}

struct ShareTablesPass : impl::ShareTablesPassBase<ShareTablesPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    TargetAttr target = requireTarget(kernel);
    if (!target)
      return signalPassFailure();
    llvm::MapVector<ElementsAttr, SmallVector<LookupOp>> readers;
    kernel.walk([&](LookupOp lookup) {
      if (enclosingLoop(lookup) && lookup.getType().isInteger(32) &&
          lookup.getTable().size() <= kMostWords)
        readers[lookup.getTable()].push_back(lookup);
    });

    Operation *start = readers.empty() ? nullptr : &kernel.getBody()->front();
    auto room = target.getSharedBytes() - static_cast<int64_t>(kernel.getSharedBytes().value_or(0));
    bool hasCopied = false;
    for (auto &[words, lookups] : readers) {
      auto bytes = static_cast<int64_t>(llvm::alignTo(words.size() * kWordBytes, kMaxAccessBytes));
      if (bytes > room || !kernel.getWorkgroupSize())
        continue;
      Emitter emit(start);
      Value copy = copyToShared(emit, words, kernel.getWorkgroupSizeAttr().getInt());
      room -= bytes;
      hasCopied = true;
      for (LookupOp lookup : lookups) {
        lookup.replaceAllUsesWith(
            Value(Emitter(lookup).create<ReadOp>(lookup.getType(), copy, lookup.getIndex())));
        lookup.erase();
      }
    }
    if (hasCopied)
      Emitter(start).create<BarrierOp>();
  }
};

} // namespace
} // namespace iron
