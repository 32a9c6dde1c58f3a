#include "iron/Analysis/DotChains.h"
#include "iron/Dialect/Emitter.h"
#include "iron/Transforms/Passes.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_SKIPMASKSPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

constexpr int kMaxDepth = 8;

/// Each element of a tile is the sum of some scalars, less others, plus a number in a known range.
struct Span {
  SmallVector<Value> added, subtracted;
  int64_t low = 0, high = 0;

  /// The least and the greatest element, unless the sum wraps between them.
  std::pair<Num, Num> ends(Emitter &emit) const {
    Num base = emit.i32(0);
    for (Value term : added)
      base = base + term;
    for (Value term : subtracted)
      base = base - term;
    return {base + low, base + high};
  }
};

/// Adds `tile` to `span`, or subtracts it. Fails unless it is a sum of scalars and coordinates.
LogicalResult addTo(Span &span, Value tile, bool subtracts, int depthLeft = kMaxDepth) {
  Operation *op = tile.getDefiningOp();
  if (!op || depthLeft == 0 || !tileType(tile).getElementType().isInteger(32))
    return failure();
  if (auto splat = dyn_cast<SplatOp>(op)) {
    (subtracts ? span.subtracted : span.added).push_back(splat.getValue());
    return success();
  }
  if (isa<IotaOp>(op)) {
    int64_t last = tileType(tile).getNumElements() - 1;
    (subtracts ? span.low : span.high) += subtracts ? -last : last;
    return success();
  }
  if (isa<BroadcastOp, ExpandDimsOp>(op))
    return addTo(span, op->getOperand(0), subtracts, depthLeft - 1);
  return success(isa<arith::AddIOp, arith::SubIOp>(op) &&
                 succeeded(addTo(span, op->getOperand(0), subtracts, depthLeft - 1)) &&
                 succeeded(addTo(span, op->getOperand(1), subtracts != isa<arith::SubIOp>(op),
                                 depthLeft - 1)));
}

/// That all of one tile is less than all of another, or no greater.
struct Order {
  Span lesser, greater;
  bool isStrict;
};

/// Adds orders which together make every element of `mask` equal to `wanted`.
LogicalResult collectOrders(Value mask, bool wanted, std::vector<Order> &orders,
                            int depthLeft = kMaxDepth) {
  Operation *op = mask.getDefiningOp();
  if (!op || depthLeft == 0)
    return failure();
  if (isa<BroadcastOp, ExpandDimsOp>(op) ||
      (wanted ? isa<arith::AndIOp>(op) : isa<arith::OrIOp>(op)))
    return success(llvm::all_of(op->getOperands(), [&](Value part) {
      return succeeded(collectOrders(part, wanted, orders, depthLeft - 1));
    }));
  auto compare = dyn_cast<arith::CmpIOp>(op);
  if (!compare)
    return failure();
  using enum arith::CmpIPredicate;
  auto test = wanted ? compare.getPredicate() : arith::invertPredicate(compare.getPredicate());
  if (!llvm::is_contained({slt, sle, sgt, sge}, test))
    return failure();
  unsigned lesser = test == slt || test == sle ? 0 : 1;
  Order &order = orders.emplace_back(Order{{}, {}, test == slt || test == sgt});
  return success(succeeded(addTo(order.lesser, op->getOperand(lesser), false)) &&
                 succeeded(addTo(order.greater, op->getOperand(1 - lesser), false)));
}

Num allHold(Emitter &emit, ArrayRef<Order> orders) {
  Num holds = emit.truth(true);
  for (const Order &order : orders) {
    auto [least, lower] = order.lesser.ends(emit);
    auto [upper, greatest] = order.greater.ends(emit);
    Num neitherWraps = least <= lower;
    neitherWraps = neitherWraps & (upper <= greatest);
    holds = holds & neitherWraps;
    holds = holds & (order.isStrict ? lower < upper : lower <= upper);
  }
  return holds;
}

void skipIfIdle(arith::SelectOp select) {
  bool keepsTrue = select.getFalseValue().getDefiningOp<SplatOp>() != nullptr;
  std::vector<Order> orders;
  if ((!keepsTrue && !select.getTrueValue().getDefiningOp<SplatOp>()) ||
      failed(collectOrders(select.getCondition(), keepsTrue, orders)))
    return;
  Emitter emit(select);
  Value hidesAny = allHold(emit, orders) ^ emit.truth(true);
  Value masked = emit.guarded(
      hidesAny, [&] { return emit.clone(*select)->getResult(0); },
      keepsTrue ? select.getTrueValue() : select.getFalseValue());
  select.replaceAllUsesWith(masked);
  select.erase();
}

struct SkipMasksPass : impl::SkipMasksPassBase<SkipMasksPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    if (kernel.getThreads())
      return;
    DotChains chains(kernel, CoordinateTiles(kernel));
    SmallVector<arith::SelectOp> masks;
    kernel.walk([&](arith::SelectOp select) {
      auto feedsDot = [&](DotOp dot) { return chains.feedsDot(dot); };
      if (isa<scf::ForOp>(select->getParentOp()) &&
          llvm::any_of(chains.dotsAround(select), feedsDot))
        masks.push_back(select);
    });
    llvm::for_each(masks, skipIfIdle);
  }
};

} // namespace
} // namespace iron
