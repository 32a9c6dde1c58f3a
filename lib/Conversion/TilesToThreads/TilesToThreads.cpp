#include "Distributor.h"
#include "iron/Analysis/Regrouping.h"
#include "iron/Transforms/Passes.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_TILESTOTHREADSPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

/// A recipe nests the recipes of its operands, so a long chain is cut before it can use up the
/// stack.
constexpr int kMaxFusedDepth = 32;
/// Running a recipe at each of its uses could take code exponential in its depth.
constexpr int kMaxRecomputedDepth = 8;

/// Whether a recipe for `tile` would run just once for each element.
bool isReadOnce(Value tile) {
  if (!tile.hasOneUse())
    return tile.use_empty();
  Operation *user = *tile.user_begin();
  return !isa<BroadcastOp>(user) && enclosingLoop(user) == enclosingLoop(tile.getDefiningOp());
}

/// Fields that are cut from words are cheaper to cut again than to keep, and their users can then
/// see where they came from. See Pairs.cpp.
bool isBitField(Value tile) {
  Operation *op = tile.getDefiningOp();
  return tileType(tile).getElementType().isInteger(32) &&
         isa<arith::AndIOp, arith::ShLIOp, arith::ShRUIOp, ReshapeOp, ExpandDimsOp>(op) &&
         llvm::all_of(tile.getUsers(), [&](Operation *user) {
           return isElementwise(user) && user->getBlock() == op->getBlock();
         });
}

bool isStaged(Operation *op) {
  auto isStage = [](Value value) { return isa<StageType>(value.getType()); };
  if (auto dot = dyn_cast<DotOp>(op))
    return (isStage(dot.getLhs()) || fragmentsOf(dot.getLhs())) && isStage(dot.getRhs());
  if (auto convert = dyn_cast<ConvertLayoutOp>(op))
    return staysInRegisters(convert);
  return !isa<TakeOp>(op) || isStage(op->getOperand(0));
}

LogicalResult checkInput(Operation *op) {
  if (!isStaged(op))
    return op->emitOpError("must go through shared memory; run iron-stage first");
  if (isa<ReshapeOp>(op) && !Regrouping::of(op))
    return op->emitOpError("moves elements between threads; run iron-expand-tiles first");
  if (auto reduce = dyn_cast<ReduceOp>(op); reduce && !fragmentsOf(reduce.getSource())) {
    TargetAttr target = op->getParentOfType<KernelOp>().getTargetAttr();
    if (splitAxis(reduce.getSource().getType(), reduce.getAxis(), target).rest.getThreads() != 1 &&
        !hasNothingToCombine(reduce))
      return op->emitOpError("spans too many threads; run iron-split-reductions first");
  }
  return success();
}

} // namespace

std::function<Distributor::Rows(const Run &)> Distributor::zip(ValueRange operands) const {
  SmallVector<Reader> readers = llvm::map_to_vector(operands, [&](Value operand) {
    return isTile(operand.getType()) ? readerOf(operand) : everywhere(lookUpAll(operand).front());
  });
  return [readers](const Run &run) {
    Rows rows(run.width);
    for (const Reader &reader : readers)
      for (auto [row, element] : llvm::zip(rows, reader(run)))
        row.push_back(element);
    return rows;
  };
}

void Distributor::compute(Value result, ValueRange operands,
                          function_ref<Value(ArrayRef<Value>)> element) {
  if (!isTile(result.getType()))
    return map(result, element(lookUp(operands)));
  Share share = shareOf(result);
  Value array = share.allocate();
  share.fill(array, [&, rows = zip(operands)](const Run &run) {
    return llvm::map_to_vector(rows(run), element);
  });
  define(result, array);
}

Value Distributor::copyOf(Value tile) {
  Share share = shareOf(tile);
  Value array = share.allocate();
  share.fill(array, readerOf(tile));
  return array;
}

Value Distributor::arrayOf(Value tile) {
  Value array = tiles.at(tile).array;
  return array ? array : copyOf(tile);
}

Value Distributor::takeArray(OpOperand &use) {
  Value tile = use.get();
  bool lastUse = tile.hasOneUse() && tile.getParentBlock() == use.getOwner()->getBlock();
  return lastUse ? arrayOf(tile) : copyOf(tile);
}

void Distributor::define(Value tile, Value array) {
  map(tile, {});
  tiles[tile] = {shareOf(tile).readerOf(array), array};
}

void Distributor::define(Value tile, Reader reader) {
  Operation *op = tile.getDefiningOp();
  int depth = 0, work = 0;
  for (Value operand : op->getOperands()) {
    if (auto found = tiles.find(operand); found != tiles.end()) {
      depth = std::max(depth, found->second.depth + 1);
      work = std::max(work, found->second.work + (isElementwise(op) ? 1 : 0));
    }
  }
  map(tile, {});
  tiles[tile] = {std::move(reader), nullptr, depth, work};

  // Rearranging an array is as cheap as reading it.
  bool cheap = (work == 0 && !isElementwise(op)) || isa<ReduceOp>(op);
  bool small = work < kMaxRecomputedDepth && (coordinateTiles.contains(tile) || isBitField(tile));
  if (depth > kMaxFusedDepth || !(cheap || small || isReadOnce(tile)))
    define(tile, copyOf(tile));
}

void Distributor::defineSkewed(Value tile, Value array) {
  map(tile, {});
  Reader shifted = [share = skewedShareOf(tile), array](const Run &run) {
    return share.read(array, run);
  };
  tiles[tile] = {.reader = std::move(shifted), .work = 1, .skewedArray = array};
}

SmallVector<Type> Distributor::convert(Type type) {
  return isTile(type) ? SmallVector<Type>() : SmallVector<Type>{type};
}

void Distributor::declare(const Variable &variable) {
  Value first = variable.values.front();
  Value array =
      isSkewed(first) ? skewedShareOf(first).storage().allocate() : shareOf(first).allocate();
  for (Value value : variable.values)
    isSkewed(value) ? defineSkewed(value, array) : define(value, array);
  for (OpOperand *source : variable.sources)
    assignments[source] = array;
}

Distributor::Source Distributor::sourceOf(OpOperand &assignment) {
  Value tile = assignment.get();
  std::optional<Variable> variable = variableAssignedBy(assignment);
  if (!variable || !isSkewed(variable->values.front()))
    return {shareOf(tile), readerOf(tile), tiles.at(tile).array};
  Share share = skewedShareOf(tile).storage();
  Value array = tiles.at(tile).skewedArray;
  return {share, share.readerOf(array), array};
}

/// Assigns the tiles that `op` passes to a loop's or a branch's variables. They may read those
/// variables, so all are computed before any is overwritten.
void Distributor::assignVariables(Operation *op) {
  auto isAssignedHere = [&](Value array) {
    return llvm::any_of(op->getOpOperands(),
                        [&](OpOperand &use) { return assignments.lookup(&use) == array; });
  };
  std::vector<std::tuple<Share, Value, Value>> copies;
  for (OpOperand &use : op->getOpOperands()) {
    Value variable = assignments.lookup(&use);
    if (!variable)
      continue;
    auto [share, reader, array] = sourceOf(use);
    if (array == variable)
      continue;
    if (!op->hasTrait<OpTrait::IsTerminator>()) {
      share.fill(variable, reader);
      continue;
    }
    if (!array || isAssignedHere(array)) {
      array = share.allocate();
      share.fill(array, reader);
    }
    copies.emplace_back(share, variable, array);
  }
  for (const auto &[share, variable, source] : copies)
    share.fill(variable, share.readerOf(source));
}

LogicalResult Distributor::rebuild(Operation *op) {
  if (failed(checkInput(op)))
    return failure();
  if (settingChoices.contains(op)) {
    settingChoices.distribute(*this, op);
    return success();
  }
  if (isElementwise(op)) {
    distributeElementwise(*this, op);
    return success();
  }
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case<SplatOp, IotaOp, BroadcastOp, ExpandDimsOp, SqueezeOp, TransposeOp, ReshapeOp, LoadOp,
            StoreOp, GatherOp, ScatterOp, UpdateOp, ReduceOp, PartialReduceOp, TakeOp, StageOp,
            StageWriteOp, StageReadOp, ConvertLayoutOp, DotOp>([&](auto known) {
        distribute(*this, known);
        return success();
      })
      .Default([&](Operation *) -> LogicalResult {
        if (op->getNumRegions() == 0 && llvm::any_of(op->getResultTypes(), isTile))
          return op->emitOpError("is not an op that Iron can do on tiles");
        for (const Variable &variable : variablesOf(op))
          if (isTile(variable.values.front().getType()))
            declare(variable);
        assignVariables(op);
        return copy(op);
      });
}

namespace {

struct TilesToThreadsPass : impl::TilesToThreadsPassBase<TilesToThreadsPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    if (!requireTarget(kernel) || failed(requireLayouts(kernel)) || failed(requirePlan(kernel)) ||
        failed(Distributor(kernel).run()))
      signalPassFailure();
  }
};

} // namespace
} // namespace iron
