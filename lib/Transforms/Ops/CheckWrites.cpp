#include "iron/Analysis/OpExpressions.h"
#include "iron/Transforms/OpPasses.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace iron {
#define GEN_PASS_DEF_CHECKWRITESPASS
#include "iron/Transforms/OpPasses.h.inc"

namespace {

class PathChecker {
public:
  PathChecker(HostOp op, SmallVector<std::string> rules) : op(op), rules(std::move(rules)) {}

  LogicalResult check(PathOp path) {
    for (CallOp call : path.getOps<CallOp>())
      if (failed(checkCall(call)))
        return failure();
    for (BlockArgument tensor : op.getBody()->getArguments())
      if (roleOf(tensor) == Role::Out && !written.contains(tensor) && !isAbsent(tensor))
        return advise(emitError(tensor.getLoc())
                          << op.getEntry() << " never writes its output " << nameOf(tensor),
                      "pass it to a kernel as an iron.Out, on every path");
    return success();
  }

private:
  /// Scratch counts as an output, since it too has nothing to read at first.
  Role roleOf(Value source) {
    auto parameter = dyn_cast<BlockArgument>(source);
    return parameter ? op.getParameter(parameter.getArgNumber()).getRole() : Role::Out;
  }

  StringRef nameOf(Value source) {
    auto parameter = dyn_cast<BlockArgument>(source);
    return parameter ? op.getParameter(parameter.getArgNumber()).getName().getValue()
                     : "a scratch tensor";
  }

  bool isAbsent(Value source) {
    SmallVector<Attribute> presence = cast<EntryOp>(*op).getValuesOf(nameOf(source));
    return (presence.size() == 1 && presence[0] == BoolAttr::get(op.getContext(), false)) ||
           llvm::is_contained(rules, ("not present(" + nameOf(source) + ")").str());
  }

  LogicalResult checkCall(CallOp call) {
    SmallVector<Value> outputs;
    for (auto [name, role, value] : call.getNamedArguments()) {
      if (role == Role::Scalar)
        continue;
      Value source = sourceOf(value);
      if (role != Role::In && roleOf(source) == Role::In)
        return advise(call.emitError() << call.getCalleeStem() << " writes its " << name.getValue()
                                       << ", but " << nameOf(source) << " is an iron.In",
                      "declare it iron.InOut, or write to iron.scratch(shape, dtype)");
      if (role != Role::Out && roleOf(source) == Role::Out && !written.contains(source) &&
          !isAbsent(source))
        return advise(call.emitError() << call.getCalleeStem() << " reads its " << name.getValue()
                                       << ", but nothing has written " << nameOf(source) << " yet",
                      "fill it with a kernel first");
      if (role != Role::In)
        outputs.push_back(source);
    }
    written.insert_range(outputs);
    return success();
  }

  LogicalResult advise(InFlightDiagnostic &&error, StringRef advice) {
    error.attachNote() << advice;
    if (!rules.empty())
      error.attachNote() << "on the path where " << llvm::join(rules, ", and ");
    return error;
  }

  HostOp op;
  SmallVector<std::string> rules;
  DenseSet<Value> written;
};

struct CheckWritesPass : impl::CheckWritesPassBase<CheckWritesPass> {
  void runOnOperation() override {
    OpExpressions expressions;
    for (PathOp path : getOperation().getOps<PathOp>()) {
      auto rules = llvm::map_to_vector(
          path.getRules(), [&](Value rule) { return expressions.textOf(rule).value_or(""); });
      if (!path.getRefused() && failed(PathChecker(getOperation(), std::move(rules)).check(path)))
        return signalPassFailure();
    }
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace iron
