#include "iron/Analysis/Memory.h"

using namespace mlir;

namespace iron {

StringAttr memoryNameOf(Value memory) {
  if (auto view = memory.getDefiningOp<ViewOp>())
    memory = view.getBuffer();
  auto buffer = memory.getDefiningOp<BufferOp>();
  if (!buffer)
    return nullptr;
  return buffer.getAliases() ? buffer.getAliasesAttr() : buffer.getNameAttr();
}

DenseSet<StringAttr> writtenMemories(KernelOp kernel) {
  DenseSet<StringAttr> names;
  kernel.walk([&](MemoryEffectOpInterface op) {
    for (Value operand : op->getOperands())
      if (StringAttr name = memoryNameOf(operand))
        if (op.getEffectOnValue<MemoryEffects::Write>(operand))
          names.insert(name);
  });
  return names;
}

int64_t sharedBytesOf(Type type) {
  int64_t bytes = 0;
  if (auto stage = dyn_cast<StageType>(type))
    bytes = stage.getSpan() * bytesOf(stage.getElementType());
  else if (auto array = dyn_cast<ArrayType>(type); array && array.getSpace() == Space::Shared)
    bytes = array.getLength() * bytesOf(array.getElementType());
  return llvm::divideCeilSigned(bytes, kMaxAccessBytes) * kMaxAccessBytes;
}

int64_t reservedBytesOf(Operation *op) {
  bool reserves = (isa<AllocOp>(op) && !cast<AllocOp>(op).getApart()) ||
                  (isa<StageOp>(op) && !op->getParentOfType<KernelOp>().getThreads());
  return reserves ? sharedBytesOf(op->getResult(0).getType()) : 0;
}

int64_t conversionBytes(KernelOp kernel) {
  // More would crowd other workgroups out.
  constexpr int64_t most = 18L * 1024;
  return std::min(most, kernel.getTargetAttr().getSharedBytes() * 9 / 16);
}

} // namespace iron
