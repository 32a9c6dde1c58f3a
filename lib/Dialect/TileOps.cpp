#include "Verifiers.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <set>

using namespace mlir;

namespace iron {
namespace {

LogicalResult verifyShape(Operation *op, ArrayRef<int64_t> expected) {
  if (shapeOf(op->getResult(0).getType()) != expected)
    return op->emitOpError("must give the shape [") << expected << "]";
  return success();
}

LogicalResult verifyAxis(Operation *op, uint64_t axis, size_t rank) {
  return axis < rank ? success() : op->emitOpError("has no axis ") << axis;
}

/// `resize` turns the source's shape into the result's.
template <typename Op>
LogicalResult verifyAlongAxis(Op op, function_ref<void(SmallVector<int64_t> &)> resize) {
  SmallVector<int64_t> shape(op.getSource().getType().getShape());
  if (failed(verifyAxis(op, op.getAxis(), shape.size())) ||
      failed(verifyReduction(op, op.getKind(), elementOf(op.getType()))))
    return failure();
  resize(shape);
  return verifyShape(op, shape);
}

void readStages(Operation *op, SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  for (OpOperand &operand : op->getOpOperands())
    if (isa<StageType>(operand.get().getType()))
      effects.emplace_back(MemoryEffects::Read::get(), &operand);
}

LogicalResult verifyWindow(Operation *op, RankedTensorType tile, StageType stage, bool windowed) {
  if (tile.getElementType() != stage.getElementType())
    return op->emitOpError("needs a stage of the tile's element type");
  if (!windowed && tile.getShape() != stage.getShape())
    return op->emitOpError("needs a stage of the tile's shape, or a window");
  if (!std::ranges::equal(tile.getShape(), stage.getShape(), std::greater_equal()))
    return op->emitOpError("needs a stage that is no larger than the tile on any axis");
  return success();
}

} // namespace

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
  if (failed(verifyAxis(*this, getAxis(), expected.size() + 1)))
    return failure();
  expected.insert(expected.begin() + getAxis(), 1);
  return verifyShape(*this, expected);
}

LogicalResult SqueezeOp::verify() {
  SmallVector<int64_t> expected(getSource().getType().getShape());
  if (getAxis() >= expected.size() || expected[getAxis()] != 1)
    return emitOpError("has no axis of size 1 at ") << getAxis();
  expected.erase(expected.begin() + getAxis());
  return verifyShape(*this, expected);
}

LogicalResult TransposeOp::verify() {
  ArrayRef<int64_t> shape = getSource().getType().getShape();
  if (!llvm::equal(llvm::seq<int64_t>(std::ssize(shape)),
                   std::set(getPermutation().begin(), getPermutation().end())) ||
      getPermutation().size() != shape.size())
    return emitOpError("needs a permutation of the source's axes");
  return verifyShape(*this, applyPermutation(shape, getPermutation()));
}

LogicalResult ReshapeOp::verify() {
  if (getSource().getType().getNumElements() != getType().getNumElements())
    return emitOpError("cannot change the number of elements");
  return success();
}

LogicalResult SliceOp::verify() {
  ArrayRef<int64_t> from = getSource().getType().getShape(), to = getType().getShape();
  if (!llvm::all_equal({from.size(), to.size(), getStarts().size(), getSteps().size()}))
    return emitOpError("needs a start and a step for each axis, and keeps the rank");
  for (auto [size, count, start, step] : llvm::zip(from, to, getStarts(), getSteps())) {
    auto inside = [size](int64_t index) { return index >= 0 && index < size; };
    if (!inside(start) || (count > 1 && (step < -size || step > size)) ||
        !inside(start + (count - 1) * step))
      return emitOpError("reaches outside the source");
  }
  return success();
}

LogicalResult ConcatOp::verify() {
  SmallVector<int64_t> shape(getType().getShape());
  if (failed(verifyAxis(*this, getAxis(), shape.size())))
    return failure();
  int64_t total = 0;
  for (Type part : getParts().getTypes()) {
    if (shapeOf(part).size() == shape.size())
      total += shape[getAxis()] = shapeOf(part)[getAxis()];
    if (shapeOf(part) != ArrayRef(shape))
      return emitOpError("needs parts that match the result on every other axis");
  }
  shape[getAxis()] = total;
  return verifyShape(*this, shape);
}

LogicalResult TakeOp::verify() {
  if (elementOf(getSource().getType()) != elementOf(getType()))
    return emitOpError("cannot change the element type");
  return verifyIndices(*this, getIndices(), shapeOf(getSource().getType()).size(), getType());
}

void TakeOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  readStages(*this, effects);
}

LogicalResult LookupOp::verify() {
  auto table = dyn_cast<DenseIntOrFPElementsAttr>(getTable());
  if (!table || table.getType().getRank() != 1 || table.empty() || table.size() > kMaxTableLength ||
      table.getElementType() != elementOf(getType()))
    return emitOpError("needs a dense table of one axis, with 1 to ")
           << kMaxTableLength << " elements of the result's type";
  return success();
}

LogicalResult ReduceOp::verify() {
  return verifyAlongAxis(*this, [&](auto &shape) { shape.erase(shape.begin() + getAxis()); });
}

LogicalResult PartialReduceOp::verify() {
  return verifyAlongAxis(*this, [&](auto &shape) {
    if (shapeOf(getType()).size() == shape.size())
      shape[getAxis()] = shapeOf(getType())[getAxis()];
  });
}

LogicalResult ScanOp::verify() {
  return verifyAlongAxis(*this, [](auto &) {});
}

int64_t DotOp::getDepth() { return shapeOf(getLhs().getType())[1]; }

std::pair<int64_t, int64_t> DotOp::getSummedRange() {
  DenseI64ArrayAttr part = getPartAttr();
  return part ? std::pair(part[0], part[1]) : std::pair(int64_t{0}, getDepth());
}

Type DotOp::getOperandElementType() { return elementOf(getLhs().getType()); }

LogicalResult DotOp::verify() {
  ArrayRef<int64_t> lhs = shapeOf(getLhs().getType()), rhs = shapeOf(getRhs().getType());
  if (lhs.size() != 2 || rhs.size() != 2)
    return emitOpError("multiplies tiles of two axes");
  if (lhs[1] != rhs[0])
    return emitOpError("has inner sizes ") << lhs[1] << " and " << rhs[0];
  if (getType().getShape() != ArrayRef{lhs[0], rhs[1]})
    return emitOpError("must give a ") << lhs[0] << "x" << rhs[1] << " tile";

  if (DenseI64ArrayAttr part = getPartAttr();
      part && (part.size() != 2 || part[0] < 0 || part[0] >= part[1] || part[1] > getDepth() ||
               !isa<StageType>(getRhs().getType())))
    return emitOpError("can sum only a range of the depth, once it is staged");

  Type operand = getOperandElementType(), sum = getType().getElementType();
  // Staging may widen just one of them.
  Type other = elementOf(getRhs().getType());
  if (isa<StageType>(getLhs().getType()) && isa<StageType>(getRhs().getType()) &&
      (operand == sum || other == sum))
    operand = other = operand == sum ? other : operand;
  if (operand != other)
    return emitOpError("needs operands of one type");
  // Only iron-narrow-dots makes f16 accumulators.
  auto kernel = (*this)->getParentOfType<KernelOp>();
  if (operand.isF16() && sum.isF16() && kernel && kernel.getTarget() &&
      kernel.getNarrowing() == Narrowing::Accumulator)
    return success();
  bool integers = operand.isInteger(8) || operand.isInteger(32);
  if (isa<FloatType>(operand) ? !sum.isF32() : !(integers && sum.isInteger(32)))
    return emitOpError("accumulates floats in f32, and i8 or i32 in i32");
  return success();
}

void DotOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  readStages(*this, effects);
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
