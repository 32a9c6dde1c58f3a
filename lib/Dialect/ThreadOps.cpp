#include "Verifiers.h"

using namespace mlir;

namespace iron {
namespace {

LogicalResult verifyAccess(Operation *op, ArrayType array, Type accessed) {
  auto vector = dyn_cast<VectorType>(accessed);
  if ((vector ? vector.getElementType() : accessed) != array.getElementType())
    return op->emitOpError("moves ")
           << accessed << ", but the array holds " << array.getElementType();
  if (vector && (vector.getRank() != 1 || !llvm::isPowerOf2_64(vector.getNumElements()) ||
                 bytesOf(vector) > kMaxAccessBytes))
    return op->emitOpError("moves a power of two elements, and at most 16 bytes");
  return success();
}

LogicalResult verifyFragmentAccess(Operation *op, ArrayType array, FragmentType fragment,
                                   int64_t unit, bool columnMajor) {
  if (array.getSpace() != Space::Shared)
    return op->emitOpError("needs a shared array");
  int64_t run = columnMajor ? fragment.getRows() : fragment.getColumns();
  int64_t expected = std::min(run * bytesOf(fragment.getElementType()), kMaxAccessBytes);
  if (unit != expected)
    return op->emitOpError("must have unit ") << expected;
  return success();
}

LogicalResult verifyElementAccess(Operation *op, ArrayType array, Type accessed) {
  auto fragment = dyn_cast<FragmentType>(array.getElementType());
  if (!fragment || fragment.getElementType() != accessed)
    return op->emitOpError("needs an array of fragments of ") << accessed;
  return success();
}

} // namespace

LogicalResult AllocOp::verify() {
  if (getType().getSpace() == Space::Global)
    return emitOpError("cannot make a global array");
  if (getOffset() && (getType().getSpace() != Space::Shared || *getOffset() % kMaxAccessBytes != 0))
    return emitOpError("takes an offset only for a shared array, in multiples of 16");
  auto movesOneWord = [](Operation *user) {
    return isa<ReadOp, WriteOp>(user) &&
           (isa<ReadOp>(user) ? user->getResult(0) : user->getOperand(0)).getType().isInteger(32);
  };
  if (getApart() && (getType().getSpace() != Space::Shared || getOffset() ||
                     !llvm::all_of((*this)->getUsers(), movesOneWord)))
    return emitOpError("can be apart only if it is shared, unplaced, and moves single words");
  return success();
}

LogicalResult ReadOp::verify() { return verifyAccess(*this, getArray().getType(), getType()); }

LogicalResult WriteOp::verify() {
  return verifyAccess(*this, getArray().getType(), getValue().getType());
}

LogicalResult AtomicOp::verify() {
  if (getArray().getType().getSpace() == Space::Private)
    return emitOpError("needs a shared or global array");
  if (failed(verifyAtomic(*this, getKind(), getType(), getExpected())))
    return failure();
  return verifyAccess(*this, getArray().getType(), getType());
}

LogicalResult WorkgroupReduceOp::verify() { return verifyReduction(*this, getKind(), getType()); }

LogicalResult SimdReduceOp::verify() { return verifyReduction(*this, getKind(), getType()); }

LogicalResult SimdScanOp::verify() { return verifyReduction(*this, getKind(), getType()); }

LogicalResult FragmentLoadOp::verify() {
  return verifyFragmentAccess(*this, getArray().getType(), getType(), getUnitAttr().getInt(),
                              getColumnMajor());
}

LogicalResult FragmentStoreOp::verify() {
  return verifyFragmentAccess(*this, getArray().getType(), getValue().getType(),
                              getUnitAttr().getInt(), getColumnMajor());
}

LogicalResult FragmentGetOp::verify() {
  return verifyElementAccess(*this, getArray().getType(), getType());
}

LogicalResult FragmentSetOp::verify() {
  return verifyElementAccess(*this, getArray().getType(), getValue().getType());
}

LogicalResult FragmentReduceOp::verify() {
  if (!getType().getElementType().isF32() || getType().getUse() != FragmentUse::Acc)
    return emitOpError("needs an acc fragment of f32");
  return verifyReduction(*this, getKind(), getType().getElementType());
}

LogicalResult FragmentDotOp::verify() {
  FragmentType lhs = getLhs().getType(), rhs = getRhs().getType(), acc = getType();
  if (lhs.getUse() != FragmentUse::Lhs || rhs.getUse() != FragmentUse::Rhs ||
      acc.getUse() != FragmentUse::Acc)
    return emitOpError("takes an lhs, an rhs and an acc fragment, in that order");
  if (lhs.getColumns() != rhs.getRows() || lhs.getRows() != acc.getRows() ||
      rhs.getColumns() != acc.getColumns())
    return emitOpError("has fragments whose sizes do not agree");
  return success();
}

LogicalResult RoutineOp::verifyRegions() {
  Block &body = getBody().front();
  auto end = dyn_cast<ResultOp>(body.back());
  if (body.getArgumentTypes() != getOperation()->getOperandTypes() || !end ||
      end.getValue().getType() != getType())
    return emitOpError("needs a body that takes its operand's type and gives its result's");
  for (Operation &op : body)
    if (op.getNumRegions() != 0 || isa<LookupOp>(op) || !isMemoryEffectFree(&op))
      return op.emitOpError("cannot be in a routine");
  return success();
}

} // namespace iron
