// Sums and products may wrap on the way, so a value is checked where something else uses it. Few
// need a check: most can be shown to fit for every call, or are used only by the host, which has 64
// bits.

#include "Search.h"

#include "Orders.h"
#include "Relations.h"
#include "Rules.h"
#include "Widening.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace iron::bounds {
namespace {

using Conditions = std::vector<Term>;

constexpr int64_t kMaxIndex = INT32_MAX;
/// An offset that wraps is negative, and so still outside its tensor, if a whole tile from it is.
constexpr int64_t kMaxOffset = (int64_t{1} << 32) - (1 << 21);
constexpr size_t kMaxShownLength = 60;

bool isSize(const Bounds &value) { return value && value->isSize; }

Bounds boundsOfScalar(ParameterAttr parameter, Value argument) {
  auto type = dyn_cast<IntegerType>(argument.getType());
  bool isUnsigned =
      type && (type.getWidth() == 1 || parameter.getDtype().strref().starts_with("u"));
  if (!type || type.getWidth() > (isUnsigned ? 16 : 32))
    return std::nullopt;
  int64_t count = int64_t{1} << type.getWidth(), least = isUnsigned ? 0 : -count / 2;
  return exactly(input(parameter.getName(), argument, least, least + count - 1));
}

/// Nothing if the op reads the narrow value with the other sign than its bounds have.
Bounds extended(Operation *op, const Interval &narrow) {
  bool isCastFirst = isa<arith::ExtUIOp>(op)
                         ? !narrow.isNatural()
                         : narrow.high.most() == UINT8_MAX || narrow.high.most() == UINT16_MAX;
  return isCastFirst ? Bounds() : narrow;
}

/// Whether it is an offset or an index into a tensor.
bool isIndex(OpOperand &operand) {
  auto isAmong = [&](OperandRange range) {
    return !range.empty() &&
           operand.getOperandNumber() - range.getBeginOperandIndex() < range.size();
  };
  return TypeSwitch<Operation *, bool>(operand.getOwner())
      .Case<LoadOp, StoreOp>([&](auto op) { return isAmong(op.getOffsets()); })
      .Case<GatherOp, ScatterOp, UpdateOp>([&](auto op) { return isAmong(op.getIndices()); })
      .Default(false);
}

class Search {
public:
  Search(KernelOp kernel, const Notes &notes, const DeviceUses &uses)
      : notes(notes), uses(uses), threads(kernel.getThreads().value_or(1)), orders(known),
        relations(kernel, known, notes) {
    for (BlockArgument argument : kernel.getBody()->getArguments())
      if (Bounds scalar = boundsOfScalar(kernel.getParameter(argument.getArgNumber()), argument))
        known.try_emplace(argument, *scalar);
    visit(*kernel.getBody(), {});
  }

  Findings findings;

private:
  void visit(Block &block, const Conditions &conditions) {
    applyNotes(block.getArguments());
    for (Operation &op : block) {
      llvm::SaveAndRestore outer(speculatedOn, notes.speculated.lookup_or(&op, speculatedOn));
      if (auto branch = dyn_cast<scf::IfOp>(op))
        visitBranch(branch, conditions);
      else
        visitOp(&op, conditions);
      applyNotes(op.getResults());
    }
  }

  void visitOp(Operation *op, const Conditions &conditions) {
    SmallVector<Bounds, 3> operands = boundsOf(op->getOperands());
    bool hashes = isHash(op, operands);
    bool isKept =
        !hashes && op->getNumResults() == 1 && keep(op->getResult(0), resultOf(op, operands));
    if (uses.ops.contains(op) && !hashes && !(isKept && isExactInLowBits(op))) {
      if (isa<math::IPowIOp>(op) && operands[0] && operands[1] && llvm::any_of(operands, isSize) &&
          !findings.unboundedPower)
        findings.unboundedPower = op;
      checkOperands(op, operands, conditions);
      if (neverGrows(op))
        fitting.insert(op->getResult(0));
    }
    if (isa<GridOp>(op))
      extents = operands;
    else if (auto loop = dyn_cast<scf::ForOp>(op))
      boundLoop(loop);
    for (Region &region : op->getRegions())
      visit(region.front(), conditions);
  }

  void visitBranch(scf::IfOp branch, const Conditions &conditions) {
    Bounds holds = known.of(branch.getCondition());
    Conditions ifTrue = conditions, ifFalse = conditions;
    if (holds && holds->isExact()) {
      ifTrue.push_back(holds->low);
      ifFalse.push_back(1 - holds->low);
    }
    auto firsts = visitArm(branch, true, ifTrue), seconds = visitArm(branch, false, ifFalse);
    orders.addChoices(branch);
    for (auto [result, a, b] : llvm::zip(branch.getResults(), firsts, seconds)) {
      if ((a && b && keep(result, choose(holds, *a, *b))) || !uses.values.contains(result))
        continue;
      if (isSize(a))
        check(*a, kMaxIndex, ifTrue);
      if (isSize(b))
        check(*b, kMaxIndex, ifFalse);
    }
  }

  /// Returns the bounds of what it yields.
  SmallVector<Bounds, 3> visitArm(scf::IfOp branch, bool isTaken, const Conditions &conditions) {
    Block *arm = isTaken ? branch.thenBlock() : branch.elseBlock();
    if (!arm)
      return {};
    KnownIntervals narrowed = orders.narrowedBy(branch.getCondition(), isTaken);
    auto exchange = [&] {
      for (auto &[value, interval] : narrowed)
        std::swap(known.find(value)->second, interval);
    };
    exchange();
    visit(*arm, conditions);
    SmallVector<Bounds, 3> yielded = boundsOf(arm->getTerminator()->getOperands());
    exchange();
    return yielded;
  }

  /// Bounds the counter, and the variables that each iteration adds the same to, or multiplies by
  /// the same.
  void boundLoop(scf::ForOp loop) {
    Bounds start = known.of(loop.getLowerBound()), stop = known.of(loop.getUpperBound()),
           step = known.of(loop.getStep());
    if (!start || !stop)
      return;
    if (step) {
      Interval span = difference(loop.getUpperBound(), loop.getLowerBound());
      Term count = greater(span.high, 0).divided(greater(step->low, 1), Rounding::Up);
      for (BlockArgument before : loop.getRegionIterArgs())
        boundCarried(loop, before, count);
    }
    keep(loop.getInductionVar(), counter(*start, *stop, step));
  }

  void boundCarried(scf::ForOp loop, BlockArgument before, const Term &count) {
    Bounds first = known.of(loop.getTiedLoopInit(before)->get());
    if (!first)
      return;
    Value after = loop.getTiedLoopYieldedValue(before)->get();
    Bounds added = relations.increase(before, after), factor = relations.growth(before, after);
    if (!isSize(first) && !isSize(added) && !isSize(factor))
      return;
    auto afterUpTo = [&](const Term &most) -> Bounds {
      if (added)
        return add(*first, multiply(*added, upTo(most)));
      Bounds grown = factor && count.isConstant() ? power(*factor, upTo(most)) : std::nullopt;
      return grown ? multiply(*first, *grown) : grown;
    };
    keep(before, afterUpTo(greater(count - 1, 0)));
    keep(loop.getTiedLoopResult(before), afterUpTo(count));
  }

  Bounds resultOf(Operation *op, ArrayRef<Bounds> operands) {
    Value result = op->getResult(0);
    Type element = getElementTypeOrSelf(result);
    if (!element.isInteger(32) && !element.isInteger(1))
      return std::nullopt;
    if (op->getNumOperands() == 0)
      return boundsOfLeaf(op);
    if (isa<arith::ExtUIOp, arith::ExtSIOp>(op) && operands[0])
      return extended(op, *operands[0]);
    if (llvm::any_of(op->getOpOperands(), [&](OpOperand &each) { return isUnsigned(each); }))
      return std::nullopt;
    if (isa<arith::SubIOp>(op) && operands[0] && operands[1])
      return difference(op->getOperand(0), op->getOperand(1));
    if (isCondition(op) && operands[0] && operands[1])
      orders.add(op);
    return applyRule(op, operands);
  }

  Bounds boundsOfLeaf(Operation *op) {
    Value result = op->getResult(0);
    if (APInt literal; matchPattern(result, m_ConstantInt(&literal)))
      return exactly(literal.getBitWidth() == 1 ? literal.isOne() : literal.getSExtValue());
    if (auto dim = dyn_cast<DimOp>(op))
      return exactly(input(dim.getName(), result, 0, kMaxIndex), {.isSize = true});
    if (isa<SettingInOp, PresentOp>(op))
      return exactly(settingTest(result));
    if (isa<IotaOp>(op))
      return upTo(cast<ShapedType>(result.getType()).getDimSize(0) - 1);
    if (isa<ThreadIdOp, SimdLaneOp, SimdIdOp, SimdSizeOp>(op))
      return upTo(isa<ThreadIdOp>(op) ? threads - 1 : threads);
    auto id = dyn_cast<ProgramIdOp>(op);
    if (!id)
      return std::nullopt;
    Bounds extent = id.getAxis() < extents.size() ? extents[id.getAxis()] : exactly(1);
    if (!extent)
      return std::nullopt;
    return Interval(0, extent->high.capped(kMaxIndex) - 1,
                    {.isPlace = extent->isSize, .varies = true});
  }

  Interval difference(Value a, Value b) {
    Interval plain = subtract(known.at(a), known.at(b));
    Bounds close = plain.isExact() ? std::nullopt : relations.difference(a, b);
    return close ? Interval(close->low, close->high, plain) : plain;
  }

  void applyNotes(ValueRange values) {
    for (Value value : values) {
      auto note = notes.byValue.find(value);
      if (note == notes.byValue.end())
        continue;
      SmallVector<Bounds, 3> arguments;
      for (OpFoldResult each : note->second.arguments)
        arguments.push_back(isa<Value>(each) ? known.of(cast<Value>(each))
                                             : exactly(*getConstantIntValue(each)));
      known.erase(value);
      keep(value, applyNote(note->second.function, arguments));
    }
  }

  /// Returns whether the bounds were short enough to keep.
  bool keep(Value value, const Bounds &bounds) {
    if (!bounds)
      return false;
    std::optional<Term> depth = writable(-bounds->low), high = writable(bounds->high);
    if (depth && high)
      known.insert_or_assign(value, Interval(-*depth, *high, *bounds));
    return depth && high;
  }

  void checkOperands(Operation *op, ArrayRef<Bounds> operands, const Conditions &conditions) {
    bool compares = isa<arith::CmpIOp>(op), meetsASize = compares && llvm::any_of(operands, isSize);
    for (auto [operand, value] : llvm::zip(op->getOpOperands(), operands)) {
      if (!value || !(value->isSize || value->isPlace) || fitting.contains(operand.get()))
        continue;
      if (isIndex(operand))
        check(*value, kMaxOffset, conditions);
      else if (isUnsigned(operand) && (compares || !value->varies))
        check(*value, UINT32_MAX, conditions);
      else if (!isUnsigned(operand) && (value->isSize || meetsASize))
        check(*value, kMaxIndex, conditions);
    }
  }

  void check(const Interval &value, int64_t most, const Conditions &conditions) {
    for (const auto &[reach, limit] :
         {std::pair(value.high, most), std::pair(-value.low, kMaxIndex + 1)})
      if (reach.most() > limit)
        findings.checks.push_back({reach, limit, conditions,
                                   overflowMessage(value.isExact() ? &value.low : nullptr),
                                   speculatedOn});
  }

  SmallVector<Bounds, 3> boundsOf(ValueRange values) const {
    return llvm::map_to_vector<3>(values, [&](Value value) { return known.of(value); });
  }

  bool isUnsigned(OpOperand &operand) const { return notes.unsignedOperands.contains(&operand); }

  const Notes &notes;
  const DeviceUses &uses;
  int64_t threads;
  KnownIntervals known;
  Orders orders;
  Relations relations;
  SmallVector<Bounds, 3> extents;
  /// Results that fit, since their operands are checked.
  DenseSet<Value> fitting;
  StringRef speculatedOn;
};

} // namespace

Findings search(KernelOp kernel, const Notes &notes, const DeviceUses &uses) {
  return Search(kernel, notes, uses).findings;
}

std::string overflowMessage(const Term *value) {
  std::string subject = value ? value->text() : "";
  if (subject.empty() || subject.size() > kMaxShownLength)
    subject = "a size or an offset";
  return subject + " overflows the i32 that the kernel computes it in";
}

} // namespace iron::bounds
