#include "Verifiers.h"

using namespace mlir;

namespace iron {
namespace {

LogicalResult verifyElement(Operation *op, ViewType tensor, Type accessed) {
  if (elementOf(accessed) != tensor.getElementType())
    return op->emitOpError("moves ")
           << elementOf(accessed) << ", but the tensor holds " << tensor.getElementType();
  return success();
}

LogicalResult verifyAccess(Operation *op, ViewType tensor, ValueRange offsets, Type accessed) {
  if (std::cmp_not_equal(offsets.size(), tensor.getRank()))
    return op->emitOpError("needs ") << tensor.getRank() << " offsets, but has " << offsets.size();
  if (isTile(accessed) && std::cmp_not_equal(shapeOf(accessed).size(), tensor.getRank()))
    return op->emitOpError("needs a tile of the tensor's rank, ") << tensor.getRank();
  return verifyElement(op, tensor, accessed);
}

template <typename Op>
LogicalResult verifyIndexedAccess(Op op, Type accessed) {
  ViewType tensor = op.getTensor().getType();
  return success(succeeded(verifyIndices(op, op.getIndices(), tensor.getRank(), accessed)) &&
                 succeeded(verifyElement(op, tensor, accessed)));
}

LogicalResult verifyWritable(Operation *op, Value tensor) {
  while (auto subview = tensor.getDefiningOp<SubviewOp>())
    tensor = subview.getSource();
  if (auto argument = dyn_cast<BlockArgument>(tensor)) {
    auto kernel = dyn_cast<KernelOp>(argument.getOwner()->getParentOp());
    if (kernel && kernel.getParameter(argument.getArgNumber()).getRole() == Role::In)
      return op->emitOpError("writes to a tensor that is declared 'in'");
  }
  return success();
}

} // namespace

LogicalResult LoadOp::verify() {
  return verifyAccess(*this, getTensor().getType(), getOffsets(), getType());
}

LogicalResult StoreOp::verify() {
  if (failed(verifyWritable(*this, getTensor())))
    return failure();
  return verifyAccess(*this, getTensor().getType(), getOffsets(), getValue().getType());
}

LogicalResult GatherOp::verify() { return verifyIndexedAccess(*this, getType()); }

LogicalResult ScatterOp::verify() {
  if (failed(verifyWritable(*this, getTensor())))
    return failure();
  return verifyIndexedAccess(*this, getValue().getType());
}

LogicalResult UpdateOp::verify() {
  Type value = getValue().getType();
  if (getOld() && getOld().getType() != value)
    return emitOpError("gives old values of the type of its new ones");
  if (failed(verifyWritable(*this, getTensor())) || failed(verifyIndexedAccess(*this, value)))
    return failure();
  return verifyAtomic(*this, getKind(), value, getExpected());
}

} // namespace iron
