#include "iron/Analysis/Remarks.h"

#include "iron/Analysis/Layouts.h"
#include "iron/Analysis/Memory.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <set>

using namespace mlir;
using llvm::formatv;

namespace iron {
namespace {

std::string sizes(ArrayRef<int64_t> shape) {
  return formatv("{0:$[x]}", llvm::make_range(shape.begin(), shape.end()));
}

std::string sizes(FragmentShapeAttr shape) {
  return sizes({shape.getM(), shape.getN(), shape.getK()});
}

std::string describe(RankedTensorType tile) {
  return formatv("{0} {1}", sizes(tile.getShape()), tile.getElementType());
}

/// Staging may have widened the operands, and the author knows them as they were.
Type writtenOperandType(DotOp dot) {
  for (Operation *user : dot.getLhs().getUsers())
    if (auto write = dyn_cast<StageWriteOp>(user))
      if (Operation *source = write.getTile().getDefiningOp();
          isa_and_nonnull<arith::ExtFOp, arith::ExtSIOp>(source) &&
          source->getLoc() == dot.getLoc())
        return getElementTypeOrSelf(source->getOperand(0));
  return dot.getOperandElementType();
}

std::string whyNoFragments(DotOp dot, TargetAttr device) {
  Type operand = writtenOperandType(dot), sum = dot.getType().getElementType();
  if (dot->getParentOfType<KernelOp>().getThreads())
    return "each thread multiplies its own tiles";
  if (operand.isF32())
    return "they would round f32 operands";
  if (device.getFragments().empty())
    return "the target has none";
  SmallVector<std::string> listed;
  for (FragmentShapeAttr shape : device.getFragments()) {
    if (shape.getOperand() != operand || shape.getAccumulator() != sum)
      continue;
    if (dot.getType().getDimSize(0) % shape.getM() == 0 &&
        dot.getType().getDimSize(1) % shape.getN() == 0 && dot.getDepth() % shape.getK() == 0)
      return "this variant is of a lower tier";
    listed.push_back(sizes(shape));
  }
  if (listed.empty())
    return formatv("the target has none for {0} with {1} accumulators", operand, sum);
  return "its sizes are not multiples of " + llvm::join(listed, " or ");
}

std::string describe(DotOp dot, TargetAttr device) {
  RankedTensorType result = dot.getType();
  std::string product =
      formatv("{0}x{1} {2}", sizes(result.getShape()), dot.getDepth(), writtenOperandType(dot));
  if (FragmentLayoutAttr layout = fragmentsOf(dot))
    return formatv("{0} runs on {1} fragments with {2} accumulators, over {3}x{4} subgroups",
                   product, sizes(layout.getShape()), layout.getShape().getAccumulator(),
                   layout.getSubgroupRows(), layout.getSubgroupColumns());
  auto held =
      llvm::map_to_vector(sharesOf(result), [](const AxisShare &share) { return share.held(); });
  return formatv("{0} gets no fragments: {1}; a thread has {2} accumulators", product,
                 whyNoFragments(dot, device), sizes(held));
}

/// Empty unless the stage carries a tile from one layout to another.
std::string describeMove(StageWriteOp write) {
  RankedTensorType tile = tileType(write.getTile());
  StageType stage = write.getStage().getType();
  int64_t rounds = computeProduct(stage.getWindowCounts(tile));
  for (Operation *user : write.getStage().getUsers()) {
    auto read = dyn_cast<StageReadOp>(user);
    if (!read && !isa<TakeOp>(user))
      continue;
    StringRef what = !read                          ? "is rearranged"
                     : fragmentsOf(write.getTile()) ? "leaves its fragments"
                     : fragmentsOf(read)            ? "goes into fragments"
                                                    : "changes layout";
    return formatv("{0} {1} through shared memory{2}", describe(tile), what,
                   rounds > 1 ? formatv(", in {0} rounds", rounds).str() : "");
  }
  return "";
}

std::string describeReservation(Operation *op, int64_t bytes) {
  std::string text = formatv("{0} bytes", bytes);
  if (auto offset = op->getAttrOfType<IntegerAttr>("offset"))
    text += formatv(" at {0}", offset.getInt());
  if (auto stage = dyn_cast<StageType>(op->getResult(0).getType()))
    text += formatv(" for {0} {1}", sizes(stage.getShape()), stage.getElementType());
  return text;
}

} // namespace

std::vector<Remark> remarksOnPlan(KernelOp kernel, TargetAttr device) {
  std::vector<Remark> remarks;
  bool shares = !kernel.getThreads();
  kernel.walk([&](Operation *op) {
    auto say = [&](const char *kind, std::string text) {
      if (!text.empty())
        remarks.push_back({op->getLoc(), kind, std::move(text)});
    };
    if (int64_t bytes = reservedBytesOf(op))
      say("shared", describeReservation(op, bytes));
    if (auto dot = dyn_cast<DotOp>(op))
      say("dot", describe(dot, device));
    else if (auto write = dyn_cast<StageWriteOp>(op); write && shares)
      say("layout", describeMove(write));
    else if (auto convert = dyn_cast<ConvertLayoutOp>(op))
      say("layout", describe(convert.getType()) + " changes layout in registers");
    else if (auto barrier = dyn_cast<BarrierOp>(op))
      say("barrier", formatv("for {0}{1}", barrier.getGlobal() ? "tensors" : "shared memory",
                             op->getParentOfType<LoopLikeOpInterface>() ? ", in a loop" : ""));
  });
  return remarks;
}

std::vector<Remark> remarksOnAccesses(KernelOp kernel) {
  // One load or store of the author's becomes a path for each width.
  llvm::MapVector<std::tuple<Location, StringRef, StringRef>, std::set<int64_t>> widths;
  auto add = [&](Operation *op, StringRef verb, Value array, Type type) {
    if (auto buffer = array.getDefiningOp<BufferOp>()) {
      auto vector = dyn_cast<VectorType>(type);
      widths[{op->getLoc(), verb, buffer.getName()}].insert(bytesOf(getElementTypeOrSelf(type)) *
                                                            (vector ? vector.getNumElements() : 1));
    }
  };
  kernel.walk([&](Operation *op) {
    if (auto read = dyn_cast<ReadOp>(op))
      add(op, "loads", read.getArray(), read.getType());
    else if (auto write = dyn_cast<WriteOp>(op))
      add(op, "stores", write.getArray(), write.getValue().getType());
    else if (auto atomic = dyn_cast<AtomicOp>(op))
      add(op, "atomically updates", atomic.getArray(), atomic.getType());
  });

  std::vector<Remark> remarks;
  for (const auto &[access, bytes] : widths) {
    auto [location, verb, name] = access;
    int64_t widest = *bytes.rbegin();
    std::string text =
        formatv("{0} {1}, {2} byte{3} at a time", verb, name, widest, widest > 1 ? "s" : "");
    // Only a skewed load has a third width, that of half a vector.
    if (bytes.size() > 1)
      text += formatv(" if a test finds it {0}, or else {1}",
                      bytes.size() > 2 ? "dense" : "aligned", *bytes.begin());
    remarks.push_back({location, "access", std::move(text)});
  }
  return remarks;
}

} // namespace iron
