#include "iron/Analysis/ControlFlow.h"
#include "iron/Analysis/RowIndices.h"
#include "iron/Analysis/Scalars.h"
#include "iron/Dialect/Emitter.h"
#include "iron/Transforms/Passes.h"

#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/Support/FormatVariadic.h"

#include <map>
#include <numeric>

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_SPECIALIZEPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

/// Whether a subview's last axis runs along its tensor's, or along memory as a plane's does.
bool keepsRows(SubviewOp subview) {
  if (subview.getStrides().empty())
    return false;
  if (isOneInteger(subview.getStrides().back()))
    return true;
  auto stride = subview.getStrides().back().getDefiningOp<StrideOp>();
  return stride && std::cmp_equal(stride.getAxis() + 1, stride.getTensor().getType().getRank());
}

/// The elements in the widest access that a loop would make to `tensor`, were it aligned.
int64_t widestAccessInLoops(Value tensor) {
  int64_t widest = 1;
  for (Operation *user : tensor.getUsers()) {
    Type accessed;
    if (auto subview = dyn_cast<SubviewOp>(user); subview && keepsRows(subview))
      widest = std::max(widest, widestAccessInLoops(subview));
    else if (auto load = dyn_cast<LoadOp>(user))
      accessed = load.getType();
    else if (auto store = dyn_cast<StoreOp>(user))
      accessed = store.getValue().getType();
    else if (indexesRows(user))
      accessed = (isa<GatherOp>(user) ? user->getResult(0) : user->getOperand(0)).getType();
    if (auto tile = dyn_cast_or_null<RankedTensorType>(accessed); tile && enclosingLoop(user))
      widest = std::max(widest, std::gcd(kMaxAccessBytes / bytesOf(tile.getElementType()),
                                         tile.getShape().back()));
  }
  return widest;
}

/// Low bits that are known to be zero, so that a branch on them can go.
void foldTestOfAlignment(arith::AndIOp mask) {
  std::optional<int64_t> bits = getConstantIntValue(mask.getRhs());
  if (bits && *bits > 0 && mask.getType().isInteger(32) && *bits < knownMultiple(mask.getLhs()))
    mask.replaceAllUsesWith(Value(Emitter(mask).i32(0)));
}

class Specializer {
public:
  explicit Specializer(KernelOp kernel) : kernel(kernel), emit(kernel) {}

  void assumeAlignment() {
    for (BlockArgument tensor : kernel.getBody()->getArguments()) {
      int64_t multiple = isa<ViewType>(tensor.getType()) ? widestAccessInLoops(tensor) : 1;
      if (multiple == 1)
        continue;
      ParameterAttr parameter = kernel.getParameter(tensor.getArgNumber());
      size_t last = parameter.getShape().size() - 1;
      StringRef rowLength = withoutBatch(cast<StringAttr>(parameter.getShape()[last]));
      if (std::optional<int64_t> fixed = fixedValueOf(rowLength); !fixed)
        assumeMultiple(rowLength.str(), multiple);
      else if (*fixed % multiple != 0)
        continue;
      unitStrides.push_back(strideOf(parameter, last));
      assumeMultiple(offsetOf(parameter), multiple);
      for (size_t axis = 0; axis < last; ++axis)
        assumeMultiple(strideOf(parameter, axis), multiple);
    }
  }

  void run() {
    recordAliases();
    emit.setInsertionPointToStart(kernel.getBody());
    for (BlockArgument argument : kernel.getBody()->getArguments()) {
      ParameterAttr parameter = kernel.getParameter(argument.getArgNumber());
      auto view = dyn_cast<ViewType>(argument.getType());
      argument.replaceAllUsesWith(view ? makeView(parameter, view)
                                       : makeScalar(parameter, argument.getType()));
    }
    kernel.walk([&](DimOp dim) {
      emit.setInsertionPoint(dim);
      dim.replaceAllUsesWith(makeInteger(dim.getName()));
      dim.erase();
    });
    kernel.walk([&](ProgramIdOp id) {
      Emitter here(id);
      Value base = here.create<ArgumentOp>(id.getType(),
                                           llvm::formatv("grid_base({0})", id.getAxis()).str());
      id.replaceAllUsesWith(Value(here.make<WorkgroupIdOp>(id.getAxis()) + base));
      id.erase();
    });
    kernel.getBody()->eraseArguments(0, kernel.getBody()->getNumArguments());
    kernel.setParametersAttr(emit.getArrayAttr({}));
    recordRules();
    foldViews();
    kernel.walk(foldTestOfAlignment);
  }

private:
  static std::string offsetOf(ParameterAttr tensor) {
    return llvm::formatv("offset({0})", tensor.getName().getValue());
  }

  static std::string strideOf(ParameterAttr tensor, size_t axis) {
    return llvm::formatv("stride({0}, {1})", tensor.getName().getValue(), axis);
  }

  void assumeMultiple(const std::string &expression, int64_t multiple) {
    multiples[expression] = std::max(multiples[expression], multiple);
  }

  /// The value of a literal, of a dimension that a constant fixes, or of a stride taken to be 1.
  std::optional<int64_t> fixedValueOf(StringRef expression) {
    int64_t literal = 1;
    if (llvm::is_contained(unitStrides, expression) || !expression.getAsInteger(10, literal))
      return literal;
    if (DictionaryAttr constants = kernel.getConstantsAttr())
      if (auto fixed = constants.getAs<IntegerAttr>(expression);
          fixed && fixed.getValue().isNonNegative())
        return fixed.getValue().getSExtValue();
    return std::nullopt;
  }

  Value makeInteger(StringRef expression) {
    if (std::optional<int64_t> fixed = fixedValueOf(expression))
      return emit.i32(*fixed);
    auto multiple = multiples.find(expression.str());
    return emit.create<ArgumentOp>(emit.getI32Type(), expression,
                                   multiple == multiples.end() ? 1 : multiple->second);
  }

  Value makeView(ParameterAttr parameter, ViewType type) {
    auto array =
        emit.getType<ArrayType>(ShapedType::kDynamic, type.getElementType(), Space::Global);
    Value buffer =
        emit.create<BufferOp>(array, parameter.getName(), aliasesOf(parameter.getName()), nullptr);
    Value offset = makeInteger(offsetOf(parameter));
    SmallVector<Value> sizes, strides;
    for (StringRef size : parameter.getShape().getAsValueRange<StringAttr>()) {
      sizes.push_back(makeInteger(withoutBatch(size)));
      strides.push_back(makeInteger(strideOf(parameter, strides.size())));
    }
    return emit.create<ViewOp>(type, buffer, offset, sizes, strides);
  }

  /// A scalar arrives as one word, or as two.
  Value makeScalar(ParameterAttr parameter, Type type) {
    StringRef name = parameter.getName();
    if (isa<FloatType>(type)) {
      Value word = emit.create<ArgumentOp>(emit.getF32Type(), name);
      return type.isF32() ? word : emit.create<arith::TruncFOp>(type, word);
    }
    Num scalar = emit.make<ArgumentOp>(emit.getI32Type(), name).resized(type);
    if (type.isInteger(64)) {
      Num high = emit.make<ArgumentOp>(emit.getI32Type(), name.str() + " // 4294967296");
      scalar = scalar | (high.resized(type) << 32);
    }
    if (!type.isInteger(32))
      Value(scalar).getDefiningOp()->setAttr(kScalarAttr, parameter.getName());
    return scalar;
  }

  void recordAliases() {
    SmallVector<std::string> pairs;
    for (MayAliasOp op : llvm::make_early_inc_range(kernel.getOps<MayAliasOp>())) {
      aliases.unionSets(op.getFirst(), op.getSecond());
      pairs.append({op.getFirst().str(), op.getSecond().str()});
      op.erase();
    }
    if (!pairs.empty())
      kernel.describeLaunch("may_alias", pairs);
  }

  StringAttr aliasesOf(StringRef name) {
    return aliases.contains(name) ? emit.getStringAttr(aliases.getLeaderValue(name)) : nullptr;
  }

  void recordRules() {
    SmallVector<std::string> rules;
    for (const std::string &stride : unitStrides)
      rules.push_back(stride + " == 1");
    for (const auto &[expression, multiple] : multiples)
      rules.push_back(llvm::formatv("{0} % {1} == 0", parenthesized(expression), multiple));
    if (!rules.empty())
      kernel.describeLaunch("rules", rules);
  }

  /// Afterwards every tensor is the result of an `iron.view`.
  void foldViews() {
    kernel.walk([&](Operation *op) {
      if (!isa<StrideOp, SubviewOp>(op) || !op->getOperand(0).getDefiningOp<ViewOp>())
        return;
      auto source = op->getOperand(0).getDefiningOp<ViewOp>();
      emit.setInsertionPoint(op);
      if (auto stride = dyn_cast<StrideOp>(op))
        stride.replaceAllUsesWith(source.getStrides()[stride.getAxis()]);
      else if (auto subview = dyn_cast<SubviewOp>(op))
        subview->replaceAllUsesWith(emit.create<ViewOp>(
            subview.getType(), source.getBuffer(), emit(source.getOffset()) + subview.getOffset(),
            subview.getSizes(), subview.getStrides()));
      op->erase();
    });
  }

  KernelOp kernel;
  Emitter emit;
  llvm::EquivalenceClasses<StringRef> aliases;
  SmallVector<std::string> unitStrides;
  std::map<std::string, int64_t> multiples;
};

struct SpecializePass : impl::SpecializePassBase<SpecializePass> {
  using SpecializePassBase::SpecializePassBase;

  void runOnOperation() override {
    Specializer specializer(getOperation());
    if (aligned)
      specializer.assumeAlignment();
    specializer.run();
  }
};

} // namespace
} // namespace iron
