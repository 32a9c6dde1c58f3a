#include "iron/Analysis/Memory.h"

using namespace mlir;

namespace iron {

StringAttr bufferNameOf(Value memory) {
  if (auto view = memory.getDefiningOp<ViewOp>())
    memory = view.getBuffer();
  auto buffer = memory.getDefiningOp<BufferOp>();
  return buffer ? buffer.getNameAttr() : nullptr;
}

DenseSet<StringAttr> writtenBuffers(KernelOp kernel) {
  DenseSet<StringAttr> names;
  kernel.walk([&](MemoryEffectOpInterface op) {
    for (Value operand : op->getOperands())
      if (StringAttr name = bufferNameOf(operand))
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

} // namespace iron
