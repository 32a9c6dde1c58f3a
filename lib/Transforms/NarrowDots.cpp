#include "iron/Analysis/ControlFlow.h"
#include "iron/Analysis/Layouts.h"
#include "iron/Analysis/Scalars.h"
#include "iron/Dialect/Emitter.h"
#include "iron/Transforms/Narrowing.h"
#include "iron/Transforms/Passes.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_NARROWDOTSPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

/// Past this many terms, the rounding of an f16 sum outweighs what each term adds.
constexpr int64_t kMaxHalfTerms = 8192;
/// A line's largest element gets this exponent, the highest at which no rounding overflows f16.
constexpr int kPeakExponent = 14;
constexpr int kExponentBias = 127, kMantissaBits = 23, kExponentMask = 255;

/// Whether `target` lists such fragments, and if there is a `dot`, in a shape that divides it.
bool hasFragments(TargetAttr target, Type operand, Type sum, DotOp dot = nullptr) {
  return llvm::any_of(target.getFragments(), [&](FragmentShapeAttr shape) {
    return shape.getOperand() == operand && shape.getAccumulator() == sum &&
           (!dot || (dot.getType().getDimSize(0) % shape.getM() == 0 &&
                     dot.getType().getDimSize(1) % shape.getN() == 0 &&
                     dot.getDepth() % shape.getK() == 0));
  });
}

/// The level that suits the type of `dot`'s operands, and with `fitting`, its shape too.
Narrowing levelFor(DotOp dot, TargetAttr target, bool fitting) {
  Type operand = dot.getOperandElementType(), sum = dot.getType().getElementType();
  Type half = Float16Type::get(dot.getContext());
  if (!sum.isF32() || dot->getParentOfType<KernelOp>().getThreads())
    return Narrowing::None;
  DotOp shaped = fitting ? dot : nullptr;
  if (operand == half)
    return hasFragments(target, half, half, shaped) ? Narrowing::Accumulator : Narrowing::None;
  return !hasFragments(target, operand, sum) && hasFragments(target, half, sum, shaped)
             ? Narrowing::Operands
             : Narrowing::None;
}

/// `line`, which lacks `axis`, repeated along it.
Num stretched(Emitter &emit, Value line, unsigned axis, RankedTensorType whole) {
  SmallVector<int64_t> shape(whole.getShape());
  shape[axis] = 1;
  Value thin = emit.create<ExpandDimsOp>(whole.clone(shape), line, axis);
  return emit(emit.create<BroadcastOp>(whole, thin));
}

struct ScaledOperand {
  Value halves;
  /// For each line, the power of two that undoes its scaling.
  Value factors;
};

ScaledOperand scaleIntoHalves(DotOp dot, Value tile, unsigned summedAxis) {
  // An operand that a loop does not change is scaled once, before the loop.
  Emitter emit(tile.getParentBlock()->findAncestorOpInBlock(*dot));
  emit.setLoc(dot.getLoc());
  RankedTensorType wide = tileType(tile).clone(emit.getF32Type());
  RankedTensorType lines = wide.clone(ArrayRef{wide.getDimSize(1 - summedAxis)});
  if (tile.getType() != wide)
    tile = emit.create<arith::ExtFOp>(wide, tile);
  Value magnitudes = emit.create<math::AbsFOp>(tile);
  Num peaks = emit(emit.create<ReduceOp>(lines, Combine::Max, magnitudes, summedAxis));
  // Both powers stay normal and finite for a peak of zero, infinity or NaN.
  Num exponents = ((peaks.resized(emit.getI32Type()) >> kMantissaBits) & kExponentMask)
                      .combine(Combine::Max, kPeakExponent + 1);
  Num back = exponents - kPeakExponent;
  Num forth = back.like(2 * kExponentBias) - back;
  Num scaled = emit(tile) * stretched(emit, (forth << kMantissaBits).as(lines), summedAxis, wide);
  return {emit.create<arith::TruncFOp>(wide.clone(emit.getF16Type()), scaled),
          (back << kMantissaBits).as(lines)};
}

Value zerosOf(Emitter &emit, RankedTensorType type) {
  return emit.create<SplatOp>(type, emit.constant(type.getElementType(), 0));
}

void narrowOperands(DotOp dot) {
  ScaledOperand lhs = scaleIntoHalves(dot, dot.getLhs(), 1);
  ScaledOperand rhs = scaleIntoHalves(dot, dot.getRhs(), 0);
  Emitter emit(dot);
  RankedTensorType type = dot.getType();
  Num product =
      emit(emit.create<DotOp>(type, lhs.halves, rhs.halves, zerosOf(emit, type), nullptr));
  Value byRows = product * stretched(emit, lhs.factors, 1, type);
  // The product of the two factors may be out of range where the result is not.
  byRows.getDefiningOp()->setAttr(kExactAttr, emit.getUnitAttr());
  dot.replaceAllUsesWith(
      Value(emit(byRows) * stretched(emit, rhs.factors, 0, type) + dot.getAcc()));
  dot.erase();
}

/// The dots that lead from one of `loop`'s variables to its next value, if nothing else reads them.
SmallVector<DotOp> dotsAccumulatingInto(scf::ForOp loop, BlockArgument variable,
                                        TargetAttr target) {
  SmallVector<DotOp> dots;
  for (Value acc = variable; acc.hasOneUse(); acc = dots.back()) {
    OpOperand &use = *acc.use_begin();
    if (&use == loop.getTiedLoopYieldedValue(variable))
      return dots;
    auto dot = dyn_cast<DotOp>(use.getOwner());
    if (!dot || dot->getParentOp() != loop || levelFor(dot, target, true) != Narrowing::Accumulator)
      break;
    dots.push_back(dot);
  }
  return {};
}

/// Something that the host can work out, and that `end - first` cannot exceed. A part of a split
/// sum, which ends at `min(first + span, whole)`, counts as no shorter than the whole.
std::optional<std::string> longestRange(Value first, Value end) {
  std::optional<std::string> from = hostExpression(first), to = hostExpression(end);
  if (from && to)
    return *from == "0" ? *to : "(" + *to + " - " + *from + ")";
  Operation *op = end.getDefiningOp();
  if (!isa_and_nonnull<arith::AddIOp, arith::MinSIOp>(op))
    return std::nullopt;
  for (unsigned side : {0, 1}) {
    Value one = op->getOperand(side);
    std::optional<std::string> other = hostExpression(op->getOperand(1 - side));
    if (!other)
      continue;
    if (isa<arith::AddIOp>(op))
      return one == first ? other : std::nullopt;
    if (std::optional<std::string> span = longestRange(first, one))
      return "max(" + *span + ", " + *other + ")";
  }
  return std::nullopt;
}

void addRule(KernelOp kernel, const std::string &rule) {
  SmallVector<std::string> rules;
  if (DictionaryAttr launch = kernel.getLaunchAttr())
    if (auto known = launch.getAs<ArrayAttr>("rules"))
      for (StringRef text : known.getAsValueRange<StringAttr>())
        rules.emplace_back(text);
  if (!llvm::is_contained(rules, rule))
    rules.push_back(rule);
  kernel.describeLaunch("rules", rules);
}

/// The loop accumulates from zero in f16, and its first value is added afterwards, in f32.
bool narrowAccumulator(KernelOp kernel, scf::ForOp loop, BlockArgument variable) {
  SmallVector<DotOp> dots = dotsAccumulatingInto(loop, variable, kernel.getTargetAttr());
  OpOperand *first = loop.getTiedLoopInit(variable);
  Value start = first->get();
  std::optional<std::string> range = longestRange(loop.getLowerBound(), loop.getUpperBound());
  int64_t step = getConstantIntValue(loop.getStep()).value_or(0), terms = 0;
  // A sum that another loop began is longer than this loop can tell.
  if (dots.empty() || !range || step <= 0 || variableReadBy(start))
    return false;
  for (DotOp dot : dots)
    terms += dot.getDepth();
  addRule(kernel, llvm::formatv("{0} <= {1}", *range, kMaxHalfTerms / terms * step));

  Emitter emit(loop);
  RankedTensorType wide = tileType(variable), narrow = wide.clone(emit.getF16Type());
  first->set(zerosOf(emit, narrow));
  Value result = loop.getTiedLoopResult(variable);
  variable.setType(narrow);
  result.setType(narrow);
  for (DotOp dot : dots)
    dot->getResult(0).setType(narrow);
  emit.setInsertionPointAfter(loop);
  auto widened = emit.create<arith::ExtFOp>(wide, result);
  result.replaceAllUsesExcept(emit(widened) + start, widened);
  return true;
}

struct NarrowDotsPass : impl::NarrowDotsPassBase<NarrowDotsPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    Narrowing allowed = kernel.getNarrowing(), used = Narrowing::None;
    if (allowed == Narrowing::None)
      return markAllAnalysesPreserved();
    TargetAttr target = requireTarget(kernel);
    if (!target)
      return signalPassFailure();
    if (allowed == Narrowing::Accumulator)
      kernel.walk([&](scf::ForOp loop) {
        for (BlockArgument variable : loop.getRegionIterArgs())
          if (narrowAccumulator(kernel, loop, variable))
            used = Narrowing::Accumulator;
      });
    kernel.walk([&](DotOp dot) {
      if (levelFor(dot, target, true) != Narrowing::Operands)
        return;
      narrowOperands(dot);
      used = std::max(used, Narrowing::Operands);
    });
    kernel.setNarrowing(used);
  }
};

} // namespace

bool mayNarrow(KernelOp kernel, TargetAttr target, Narrowing level) {
  return kernel
      .walk([&](DotOp dot) -> WalkResult { return failure(levelFor(dot, target, false) == level); })
      .wasInterrupted();
}

} // namespace iron
