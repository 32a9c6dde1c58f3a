#include "iron/Analysis/ControlFlow.h"
#include "iron/Analysis/Scalars.h"
#include "iron/Dialect/Emitter.h"
#include "iron/Transforms/Passes.h"

#include "llvm/Support/FormatVariadic.h"

#include <map>
#include <numeric>

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_SPECIALIZEPASS
#include "iron/Transforms/Passes.h.inc"

namespace {

/// The elements in the widest access that a loop would make to `tensor`, were it aligned.
int64_t widestAccessInLoops(Value tensor) {
  int64_t widest = 1;
  for (Operation *user : tensor.getUsers()) {
    Type accessed;
    if (auto load = dyn_cast<LoadOp>(user))
      accessed = load.getType();
    else if (auto store = dyn_cast<StoreOp>(user))
      accessed = store.getValue().getType();
    if (auto tile = dyn_cast_or_null<RankedTensorType>(accessed); tile && enclosingLoop(user))
      widest = std::max(widest, std::gcd(kMaxAccessBytes / bytesOf(tile.getElementType()),
                                         tile.getShape().back()));
  }
  return widest;
}

class Specializer {
public:
  explicit Specializer(KernelOp kernel) : kernel(kernel), emit(kernel) {
    emit.setInsertionPointToStart(kernel.getBody());
  }

  void assumeAlignment() {
    for (BlockArgument tensor : kernel.getBody()->getArguments()) {
      int64_t multiple = isa<ViewType>(tensor.getType()) ? widestAccessInLoops(tensor) : 1;
      if (multiple == 1)
        continue;
      ParameterAttr parameter = kernel.getParameter(tensor.getArgNumber());
      size_t last = parameter.getShape().size() - 1;
      StringRef rowLength = cast<StringAttr>(parameter.getShape()[last]);
      int64_t literal = 0;
      if (rowLength.getAsInteger(10, literal))
        assumeMultiple(rowLength.str(), multiple);
      else if (literal % multiple != 0)
        continue;
      unitStrides.push_back(strideOf(parameter, last));
      assumeMultiple(offsetOf(parameter), multiple);
      for (size_t axis = 0; axis < last; ++axis)
        assumeMultiple(strideOf(parameter, axis), multiple);
    }
  }

  LogicalResult run() {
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
    return recordGrid();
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

  Value makeInteger(StringRef expression) {
    int64_t literal = 1;
    if (llvm::is_contained(unitStrides, expression) || !expression.getAsInteger(10, literal))
      return emit.i32(literal);
    auto multiple = multiples.find(expression.str());
    return emit.create<ArgumentOp>(emit.getI32Type(), expression,
                                   multiple == multiples.end() ? 1 : multiple->second);
  }

  Value makeView(ParameterAttr parameter, ViewType type) {
    auto array =
        emit.getType<ArrayType>(ShapedType::kDynamic, type.getElementType(), Space::Global);
    Value buffer = emit.create<BufferOp>(array, parameter.getName());
    Value offset = makeInteger(offsetOf(parameter));
    SmallVector<Value> sizes, strides;
    for (StringRef size : parameter.getShape().getAsValueRange<StringAttr>()) {
      sizes.push_back(makeInteger(size));
      strides.push_back(makeInteger(strideOf(parameter, strides.size())));
    }
    return emit.create<ViewOp>(type, buffer, offset, sizes, strides);
  }

  /// Every scalar arrives as one word.
  Value makeScalar(ParameterAttr parameter, Type type) {
    bool isFloat = isa<FloatType>(type);
    Type wordType = isFloat ? Type(emit.getF32Type()) : emit.getI32Type();
    Value word = emit.create<ArgumentOp>(wordType, parameter.getName().getValue());
    if (type == wordType)
      return word;
    return isFloat ? emit.make<arith::TruncFOp>(type, word)
                   : emit.make<arith::TruncIOp>(type, word);
  }

  void recordRules() {
    SmallVector<Attribute> rules;
    for (const std::string &stride : unitStrides)
      rules.push_back(emit.getStringAttr(stride + " == 1"));
    for (const auto &[expression, multiple] : multiples) {
      bool compound = StringRef(expression).contains(' ') && !expression.starts_with("stride(");
      rules.push_back(emit.getStringAttr(
          llvm::formatv(compound ? "({0}) % {1} == 0" : "{0} % {1} == 0", expression, multiple)));
    }
    if (!rules.empty())
      kernel.setRulesAttr(emit.getArrayAttr(rules));
  }

  LogicalResult recordGrid() {
    for (GridOp grid : llvm::make_early_inc_range(kernel.getOps<GridOp>())) {
      SmallVector<Attribute> extents;
      for (Value extent : grid.getExtents()) {
        std::optional<std::string> expression = hostExpression(extent);
        if (!expression)
          return grid.emitError("the host must work out the grid, so it can use only dimensions, "
                                "integer scalars and constants, with + - * // cdiv min and max");
        extents.push_back(emit.getStringAttr(*expression));
      }
      kernel.setGridAttr(emit.getArrayAttr(extents));
      grid.erase();
    }
    return success();
  }

  KernelOp kernel;
  Emitter emit;
  SmallVector<std::string> unitStrides;
  std::map<std::string, int64_t> multiples;
};

struct SpecializePass : impl::SpecializePassBase<SpecializePass> {
  using SpecializePassBase::SpecializePassBase;

  void runOnOperation() override {
    Specializer specializer(getOperation());
    if (aligned)
      specializer.assumeAlignment();
    if (failed(specializer.run()))
      signalPassFailure();
  }
};

} // namespace
} // namespace iron
