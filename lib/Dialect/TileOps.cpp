#include "iron/Dialect/Dialect.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace iron {
namespace {

ArrayRef<int64_t> shapeOf(Type type) {
  if (auto stage = dyn_cast<StageType>(type))
    return stage.getShape();
  return cast<RankedTensorType>(type).getShape();
}

Type elementOf(Type type) {
  if (auto stage = dyn_cast<StageType>(type))
    return stage.getElementType();
  return getElementTypeOrSelf(type);
}

LogicalResult verifyAccess(Operation *op, ViewType tensor, ValueRange offsets, Type accessed) {
  if (std::cmp_not_equal(offsets.size(), tensor.getRank()))
    return op->emitOpError("needs ") << tensor.getRank() << " offsets, but has " << offsets.size();
  if (elementOf(accessed) != tensor.getElementType())
    return op->emitOpError("moves ")
           << elementOf(accessed) << ", but the tensor holds " << tensor.getElementType();
  if (isTile(accessed) && std::cmp_not_equal(shapeOf(accessed).size(), tensor.getRank()))
    return op->emitOpError("needs a tile of the tensor's rank, ") << tensor.getRank();
  return success();
}

LogicalResult verifyWindow(Operation *op, RankedTensorType tile, StageType stage, bool windowed) {
  if (tile.getElementType() != stage.getElementType())
    return op->emitOpError("needs a stage of the tile's element type");
  if (!windowed && tile.getShape() != stage.getShape())
    return op->emitOpError("needs a stage of the tile's shape, or a window");
  if (tile.getShape().size() != stage.getShape().size() ||
      !computeShapeRatio(tile.getShape(), stage.getShape()))
    return op->emitOpError("needs a stage whose shape divides the tile's");
  return success();
}

} // namespace

LogicalResult LoadOp::verify() {
  return verifyAccess(*this, getTensor().getType(), getOffsets(), getType());
}

LogicalResult StoreOp::verify() {
  if (auto argument = dyn_cast<BlockArgument>(getTensor())) {
    auto kernel = dyn_cast<KernelOp>(argument.getOwner()->getParentOp());
    if (kernel && kernel.getParameter(argument.getArgNumber()).getRole() == Role::In)
      return emitOpError("writes to a tensor that is declared 'in'");
  }
  return verifyAccess(*this, getTensor().getType(), getOffsets(), getValue().getType());
}

LogicalResult IotaOp::verify() {
  if (getType().getRank() != 1 || !getType().getElementType().isInteger(32))
    return emitOpError("gives one axis of i32");
  return success();
}

LogicalResult BroadcastOp::verify() {
  ArrayRef<int64_t> from = getSource().getType().getShape(), to = getType().getShape();
  if (!std::ranges::equal(from, to, [](int64_t a, int64_t b) { return a == b || a == 1; }))
    return emitOpError("can only stretch axes of size 1");
  return success();
}

LogicalResult ExpandDimsOp::verify() {
  SmallVector<int64_t> expected(getSource().getType().getShape());
  if (getAxis() > expected.size())
    return emitOpError("has no axis ") << getAxis();
  expected.insert(expected.begin() + getAxis(), 1);
  if (getType().getShape() != ArrayRef(expected))
    return emitOpError("must give the shape [") << expected << "]";
  return success();
}

LogicalResult TransposeOp::verify() {
  ArrayRef<int64_t> shape = getSource().getType().getShape();
  if (getPermutation().size() != shape.size() || !isPermutationVector(getPermutation()))
    return emitOpError("needs a permutation of the source's axes");
  SmallVector<int64_t> expected = applyPermutation(shape, getPermutation());
  if (getType().getShape() != ArrayRef(expected))
    return emitOpError("must give the shape [") << expected << "]";
  return success();
}

int64_t DotOp::getDepth() { return shapeOf(getLhs().getType())[1]; }

Type DotOp::getOperandElementType() { return elementOf(getLhs().getType()); }

LogicalResult DotOp::verify() {
  ArrayRef<int64_t> lhs = shapeOf(getLhs().getType()), rhs = shapeOf(getRhs().getType());
  if (lhs.size() != 2 || rhs.size() != 2)
    return emitOpError("multiplies tiles of two axes");
  if (lhs[1] != rhs[0])
    return emitOpError("has inner sizes ") << lhs[1] << " and " << rhs[0];
  if (getType().getShape() != ArrayRef{lhs[0], rhs[1]})
    return emitOpError("must give a ") << lhs[0] << "x" << rhs[1] << " tile";

  Type operand = getOperandElementType(), sum = getType().getElementType();
  if (operand != elementOf(getRhs().getType()))
    return emitOpError("needs operands of one type");
  bool integers = operand.isInteger(8) || operand.isInteger(32);
  if (isa<FloatType>(operand) ? !sum.isF32() : !(integers && sum.isInteger(32)))
    return emitOpError("sums floats in f32, and i8 or i32 in i32");
  return success();
}

void DotOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  for (OpOperand &operand : (*this)->getOpOperands())
    if (isa<StageType>(operand.get().getType()))
      effects.emplace_back(MemoryEffects::Read::get(), &operand);
}

LogicalResult ConvertLayoutOp::verify() {
  if (getSource().getType().getShape() != getType().getShape())
    return emitOpError("cannot change the shape");
  return success();
}

LogicalResult StageWriteOp::verify() {
  return verifyWindow(*this, getTile().getType(), getStage().getType(), getWindow() != nullptr);
}

LogicalResult StageReadOp::verify() {
  if ((getWindow() == nullptr) != (getRest() == nullptr))
    return emitOpError("takes a window and the rest of the tile together");
  return verifyWindow(*this, getType(), getStage().getType(), getWindow() != nullptr);
}

} // namespace iron
