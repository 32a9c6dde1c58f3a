#include "iron/Dialect/Emitter.h"
#include "iron/Transforms/Passes.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_EXPANDATOMICSPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

/// The same memory as an array of words.
Value wordsOf(Emitter &emit, TypedValue<ArrayType> array) {
  ArrayType type = array.getType();
  int64_t length = type.getLength();
  if (type.getSpace() == Space::Shared)
    length = llvm::divideCeilSigned(length * bytesOf(type.getElementType()), kWordBytes);
  return cloneWith(emit, array.getDefiningOp(), array.getDefiningOp()->getOperands(),
                   emit.getType<ArrayType>(length, emit.getI32Type(), type.getSpace()));
}

Value retryUntilUnchanged(Emitter &emit, AtomicOp op) {
  Type element = op.getType(), word = emit.getI32Type();
  int64_t bytes = bytesOf(element), perWord = kWordBytes / bytes;
  Value words = wordsOf(emit, op.getArray());
  Num index = emit(op.getIndex()) >> llvm::Log2_64(perWord);
  Num shift = (emit(op.getIndex()) & (perWord - 1)) * (bytes * 8);
  auto elementIn = [&](Value whole) { return (emit(whole) >> shift).resized(element); };

  Value first = emit.create<AtomicOp>(Combine::Or, emit.i32(0), words, index, nullptr);
  auto loop = emit.create<scf::WhileOp>(word, first);
  Value assumed = emit.createBlock(&loop.getBefore(), {}, word, emit.getLoc())->getArgument(0);
  Num old = elementIn(assumed), oldBits = old.resized(word);
  Num newBits = old.combine(op.getKind(), op.getValue()).resized(word);
  if (op.getExpected())
    newBits = newBits.where(oldBits.equals(emit(op.getExpected()).resized(word)), oldBits);
  Num wanted = ((oldBits ^ newBits) << shift) ^ assumed;
  Num found = emit.make<AtomicOp>(Combine::Exchange, wanted, words, index, assumed);
  emit.create<scf::ConditionOp>(found.differs(assumed), Value(found));

  Block *again = emit.createBlock(&loop.getAfter(), {}, word, emit.getLoc());
  emit.create<scf::YieldOp>(again->getArguments());
  emit.setInsertionPointAfter(loop);
  return elementIn(loop.getResult(0));
}

struct ExpandAtomicsPass : impl::ExpandAtomicsPassBase<ExpandAtomicsPass> {
  void runOnOperation() override {
    getOperation().walk([](AtomicOp op) {
      if (op.getType().isInteger(32) && op.getKind() != Combine::Mul)
        return;
      Emitter emit(op);
      op.replaceAllUsesWith(retryUntilUnchanged(emit, op));
      op.erase();
    });
  }
};

} // namespace
} // namespace iron
