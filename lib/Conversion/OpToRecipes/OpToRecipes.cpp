#include "iron/Conversion/OpToRecipes.h"

#include "iron/Analysis/OpExpressions.h"
#include "iron/Manifest/Error.h"
#include "iron/Transforms/OpPasses.h"

#include "mlir/Pass/PassManager.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace iron {
namespace {

rt::Value valueOf(Attribute constant) {
  if (auto truth = dyn_cast<BoolAttr>(constant))
    return truth.getValue();
  if (auto integer = dyn_cast<IntegerAttr>(constant))
    return integer.getInt();
  if (auto real = dyn_cast<FloatAttr>(constant))
    return real.getValueAsDouble();
  return cast<StringAttr>(constant).str();
}

/// Reads an op whose paths are split and planned. After a fault, it writes only zeros.
class RecipeWriter {
public:
  explicit RecipeWriter(HostOp op) : op(op) {}

  FailureOr<std::vector<rt::Variant>> write() {
    rt::Variant shared{.tier = rt::tierName(rt::Tier::Plain)};
    for (RequireOp require : op.getOps<RequireOp>())
      if (rt::Check check{expressionOf(require.getCondition()), require.getMessage().str()};
          !llvm::is_contained(shared.checks, check))
        shared.checks.push_back(std::move(check));
    for (MayAliasOp pair : op.getOps<MayAliasOp>())
      shared.mayAlias.emplace_back(pair.getFirst(), pair.getSecond());

    std::vector<rt::Variant> variants;
    for (PathOp path : op.getOps<PathOp>()) {
      rt::Variant &variant = variants.emplace_back(shared);
      variant.rules = expressionsOf(path.getRules());
      variant.recipe = recipeOf(path);
    }
    if (hasFailed)
      return failure();
    return variants;
  }

private:
  rt::Expression refused() {
    hasFailed = true;
    return rt::Expression("0");
  }

  /// Each text is parsed once, however many paths have it.
  rt::Expression parsed(const std::string &text, Location location) try {
    return hasFailed ? refused() : parsedTexts.try_emplace(text, text).first->second;
  } catch (const rt::Error &error) {
    emitError(location, error.what());
    return refused();
  }

  rt::Expression expressionOf(Value value) {
    FailureOr<std::string> text = hasFailed ? FailureOr<std::string>() : expressions.textOf(value);
    return succeeded(text) ? parsed(*text, value.getLoc()) : refused();
  }

  std::vector<rt::Expression> expressionsOf(ValueRange values) {
    std::vector<rt::Expression> all;
    for (Value value : values)
      all.push_back(expressionOf(value));
    return all;
  }

  /// `a symbol b`, of which `identity` changes neither.
  rt::Expression joined(const rt::Expression &a, StringRef symbol, const rt::Expression &b,
                        StringRef identity, Location location) {
    if (a.text() == identity || b.text() == identity)
      return a.text() == identity ? b : a;
    auto operand = [](const std::string &text) {
      return text.find(' ') == std::string::npos ? text : "(" + text + ")";
    };
    return parsed(llvm::formatv("{0} {1} {2}", operand(a.text()), symbol, operand(b.text())),
                  location);
  }

  rt::TensorView wholeParameter(BlockArgument tensor) {
    ParameterAttr parameter = op.getParameter(tensor.getArgNumber());
    rt::TensorView view{parameter.getName().str(), parsed("0", tensor.getLoc())};
    for (StringRef axis : parameter.getShape().getAsValueRange<StringAttr>()) {
      view.strides.push_back(parsed(
          llvm::formatv("stride({0}, {1})", view.source, view.shape.size()), tensor.getLoc()));
      view.shape.push_back(parsed(withoutBatch(axis).str(), tensor.getLoc()));
    }
    return view;
  }

  rt::TensorView wholeScratch(const rt::Scratch &scratch, Location location) {
    rt::TensorView view{scratch.name, parsed("0", location), scratch.shape};
    view.strides.assign(view.shape.size(), parsed("1", location));
    for (size_t axis = view.shape.size(); axis-- > 1;)
      view.strides[axis - 1] = joined(view.strides[axis], "*", view.shape[axis], "1", location);
    return view;
  }

  rt::TensorView viewOf(Value tensor) {
    auto parameter = dyn_cast<BlockArgument>(tensor);
    return parameter ? wholeParameter(parameter) : views.at(tensor);
  }

  rt::Step stepOf(CallOp call) {
    rt::Step step{call.getCallee().str()};
    for (auto [name, role, value] : call.getNamedArguments()) {
      if (role == Role::Scalar)
        step.arguments.push_back({name.str(), expressionOf(value)});
      else
        step.arguments.push_back({name.str(), viewOf(value)});
    }
    auto none = DictionaryAttr::get(call.getContext());
    for (NamedAttribute constant : call.getConstants().value_or(none))
      step.arguments.push_back({constant.getName().str(), valueOf(constant.getValue())});
    for (NamedAttribute forward : call.getForwards().value_or(none))
      step.arguments.push_back({forward.getName().str(),
                                parsed(cast<StringAttr>(forward.getValue()).str(), call.getLoc())});
    return step;
  }

  rt::Recipe recipeOf(PathOp path) {
    rt::Recipe recipe;
    for (Operation &each : path.getOps()) {
      if (auto scratch = dyn_cast<ScratchOp>(each)) {
        ArrayRef<int32_t> live = scratch.getLiveAttr();
        recipe.scratch.push_back(
            {llvm::formatv("scratch.{0}", recipe.scratch.size()),
             scratch.getDtype(),
             expressionsOf(scratch.getSizes()),
             {static_cast<uint32_t>(live[0]), static_cast<uint32_t>(live[1])}});
        views.try_emplace(scratch, wholeScratch(recipe.scratch.back(), each.getLoc()));
      } else if (auto part = dyn_cast<SubviewOp>(each)) {
        rt::TensorView whole = viewOf(part.getSource());
        rt::Expression offset =
            joined(whole.offset, "+", expressionOf(part.getOffset()), "0", each.getLoc());
        views.try_emplace(part, rt::TensorView{whole.source, offset, expressionsOf(part.getSizes()),
                                               expressionsOf(part.getStrides())});
      } else {
        recipe.steps.push_back(stepOf(cast<CallOp>(each)));
      }
    }
    recipe.writesScratch = op.getWritesAll() && !recipe.scratch.empty();
    return recipe;
  }

  HostOp op;
  OpExpressions expressions;
  llvm::StringMap<rt::Expression> parsedTexts;
  DenseMap<Value, rt::TensorView> views;
  bool hasFailed = false;
};

} // namespace

FailureOr<std::vector<rt::Variant>> compileOp(HostOp op) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(op.getLoc());
  HostOp copy = op.clone();
  module->push_back(copy);
  auto passes = PassManager::on<HostOp>(op.getContext());
  passes.addPass(createSplitPathsPass());
  passes.addPass(createCheckWritesPass());
  passes.addPass(createPlanScratchPass());
  if (failed(passes.run(copy)))
    return failure();
  return RecipeWriter(copy).write();
}

} // namespace iron
