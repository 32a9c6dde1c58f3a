#include "ElementLoops.h"

using namespace mlir;

namespace iron {

static Value allocate(Emitter &emit, Type element, int64_t length) {
  return emit.create<AllocOp>(emit.getType<ArrayType>(length, element, Space::Private), nullptr);
}

Value arrayHolding(Emitter &emit, ArrayRef<Value> elements) {
  Value array = allocate(emit, elements.front().getType(), std::ssize(elements));
  for (int64_t i = 0; i < std::ssize(elements); ++i)
    emit.create<WriteOp>(elements[i], array, emit.i32(i));
  return array;
}

Elements fillInLoop(Emitter &emit, Type type, int64_t count, function_ref<Value(Num)> element) {
  Value array = allocate(emit, type, count);
  emit.repeat(count, [&](Num index) { emit.create<WriteOp>(element(index), array, index); });
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t i) {
    return Value(emit.create<ReadOp>(type, array, emit.i32(i)));
  });
}

} // namespace iron
