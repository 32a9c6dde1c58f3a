#include "iron/Analysis/Calls.h"

#include "iron/Manifest/Precision.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace iron {
namespace {

constexpr unsigned kMaxNesting = 16;

using Entries = llvm::StringMap<SmallVector<EntryOp>>;

/// The parameters and scratch tensors that `tensor` may be a view of, whichever way branches go.
SmallVector<Value> possibleSources(Value tensor) {
  SetVector<Value> reached;
  reached.insert(sourceOf(tensor));
  for (size_t i = 0; i < reached.size(); ++i)
    if (auto branch = reached[i].getDefiningOp<scf::IfOp>())
      for (scf::YieldOp yield : {branch.thenYield(), branch.elseYield()})
        reached.insert(sourceOf(yield.getOperand(cast<OpResult>(reached[i]).getResultNumber())));
  reached.remove_if([](Value value) { return value.getDefiningOp<scf::IfOp>(); });
  return reached.takeVector();
}

bool isInteger(Attribute value) { return isa<IntegerAttr>(value); }

/// Whether two settings are equal, whatever types their numbers are written in.
bool areSame(Attribute a, Attribute b) {
  auto number = [](Attribute value) -> std::optional<double> {
    if (auto real = dyn_cast<FloatAttr>(value))
      return real.getValueAsDouble();
    if (auto integer = dyn_cast<IntegerAttr>(value))
      return integer.getValue().roundToDouble(/*isSigned=*/!isa<BoolAttr>(value));
    return std::nullopt;
  };
  return a == b || (number(a) && number(a) == number(b));
}

class CallVerifier {
public:
  CallVerifier(CallOp call, ArrayRef<EntryOp> callees)
      : call(call), caller(call->getParentOfType<EntryOp>()), callee(callees.front()),
        instances(callees) {}

  LogicalResult verify() {
    for (const CallOp::Argument &argument : call.getNamedArguments())
      if (failed(argument.role == Role::Scalar ? takeScalar(argument) : takeTensor(argument)))
        return failure();
    for (NamedAttribute constant : call.getConstants().value_or(none()))
      if (failed(takeConstant(constant.getName(), constant.getValue())))
        return failure();
    for (auto parameter : callee.getParameters().getAsRange<ParameterAttr>())
      if (!passed.contains(parameter.getName()) && failed(leaveOut(parameter)))
        return failure();
    for (NamedAttribute forward : call.getForwards().value_or(none()))
      for (Attribute value : caller.getValuesOf(cast<StringAttr>(forward.getValue())))
        if (CallVerifier each = *this; failed(each.takeConst(forward.getName(), value)))
          return failure();
    return success();
  }

private:
  DictionaryAttr none() { return DictionaryAttr::get(call.getContext()); }
  InFlightDiagnostic fail() { return call.emitError() << call.getCalleeStem() << " "; }
  InFlightDiagnostic failOn(StringRef name) { return fail() << "takes " << name << " "; }

  unsigned indexOf(ParameterAttr parameter) {
    return llvm::find(callee.getParameters(), parameter) - callee.getParameters().begin();
  }
  Type typeOf(ParameterAttr parameter) {
    return callee.getBody()->getArgument(indexOf(parameter)).getType();
  }

  /// Keeps the instances that `serve` the call, of which there must be one.
  LogicalResult narrow(function_ref<bool(EntryOp)> serves, const Twine &what) {
    llvm::erase_if(instances, std::not_fn(serves));
    if (instances.empty())
      return fail() << "has no instance for this call, where " << what;
    return success();
  }

  LogicalResult narrowTo(StringRef name, Attribute value) {
    auto lists = [&](EntryOp instance) {
      return llvm::any_of(instance.getValuesOf(name),
                          [&](Attribute v) { return areSame(v, value); });
    };
    return narrow(lists, llvm::formatv("{0} is {1}", name, value));
  }

  LogicalResult takeTensor(const CallOp::Argument &argument) {
    StringRef name = argument.name;
    ParameterAttr parameter = callee.findParameter(name);
    if (!parameter)
      return fail() << "has no tensor named " << name;
    passed.insert(name);
    if (parameter.getRole() != argument.role)
      return failOn(name) << "as '" << stringifyRole(parameter.getRole()) << "', not as '"
                          << stringifyRole(argument.role) << "'";
    ArrayAttr shape = parameter.getShape();
    int64_t rank = cast<ViewType>(argument.value.getType()).getRank();
    StringRef first = shape.empty() ? "" : cast<StringAttr>(shape[0]).getValue();
    if (withoutBatch(first) != first ? std::cmp_less(rank + 1, shape.size())
                                     : std::cmp_not_equal(rank, shape.size()))
      return failOn(name) << "with the shape " << shape << ", but gets " << rank << " axes";
    for (Value source : possibleSources(argument.value))
      if (failed(takeSource(parameter, source)))
        return failure();
    return success();
  }

  LogicalResult takeSource(ParameterAttr parameter, Value source) {
    StringRef name = parameter.getName();
    auto own = dyn_cast<BlockArgument>(source);
    SmallVector<Attribute> presence;
    if (own)
      presence = caller.getValuesOf(caller.getParameter(own.getArgNumber()).getName());
    if (presence.size() == 1 && presence[0] == BoolAttr::get(call.getContext(), false))
      return leaveOut(parameter);
    // Where presence varies, a branch may have settled it.
    if (presence.size() < 2 && !callee.getValuesOf(name).empty() &&
        failed(narrowTo(name, BoolAttr::get(call.getContext(), true))))
      return failure();
    std::string dtype =
        own ? caller.getDtypeOf(own.getArgNumber()) : source.getDefiningOp<ScratchOp>().getDtype();
    auto holds = [&](EntryOp instance) { return instance.getDtypeOf(indexOf(parameter)) == dtype; };
    return narrow(holds, name + " is " + dtype);
  }

  /// A number for a scalar parameter.
  LogicalResult takeNumber(ParameterAttr parameter, bool isFloat) {
    passed.insert(parameter.getName());
    if (parameter.getRole() != Role::Scalar)
      return failOn(parameter.getName()) << "as a tensor";
    if (isFloat && !isa<FloatType>(typeOf(parameter)))
      return failOn(parameter.getName()) << "as an integer, but gets a float";
    return success();
  }

  LogicalResult takeScalar(const CallOp::Argument &argument) {
    bool isFloat = isa<FloatType>(argument.value.getType());
    if (ParameterAttr parameter = callee.findParameter(argument.name))
      return takeNumber(parameter, isFloat);
    SmallVector<Attribute> values = callee.getValuesOf(argument.name);
    if (values.empty() || isFloat || !llvm::all_of(values, isInteger))
      return fail() << "has no scalar, or const of integers, named " << argument.name.getValue();
    return success();
  }

  LogicalResult takeConstant(StringRef name, Attribute value) {
    if (name == StringRef(rt::precisionName)) {
      auto text = dyn_cast<StringAttr>(value);
      if (!text || (text != StringRef(rt::fastPrecision) && text != StringRef(rt::exactPrecision)))
        return failOn(name) << R"(as "exact" or "fast")";
      return success();
    }
    ParameterAttr parameter = callee.findParameter(name);
    if (parameter && isa<StringAttr>(value))
      return failOn(name) << "as a parameter, but gets a string";
    return parameter ? takeNumber(parameter, isa<FloatAttr>(value)) : takeConst(name, value);
  }

  LogicalResult takeConst(StringRef name, Attribute value) {
    if (callee.findParameter(name) || callee.getValuesOf(name).empty())
      return fail() << "has no const named " << name;
    return narrowTo(name, value);
  }

  LogicalResult leaveOut(ParameterAttr parameter) {
    if (parameter.getRole() == Role::Scalar || callee.getValuesOf(parameter.getName()).empty())
      return fail() << "is missing " << parameter.getName().getValue();
    return narrowTo(parameter.getName(), BoolAttr::get(call.getContext(), false));
  }

  CallOp call;
  EntryOp caller, callee;
  /// Those of the callee that take the arguments so far.
  SmallVector<EntryOp> instances;
  llvm::StringSet<> passed;
};

class NestingVerifier {
public:
  explicit NestingVerifier(const Entries &entries) : entries(entries) {}

  /// `depth` counts the ops down to and including this one. A cycle has no end, so it is too deep.
  LogicalResult verify(StringRef op, unsigned depth) {
    if (unsigned &deepest = visited[op]; depth > deepest)
      deepest = depth;
    else
      return success();
    auto enter = [&](CallOp call) -> WalkResult {
      if (!isa<HostOp>(entries.at(call.getCallee()).front()))
        return success();
      if (depth == kMaxNesting)
        return call.emitError("an op cannot call itself, or nest more than ")
               << kMaxNesting << " deep";
      return verify(call.getCallee(), depth + 1);
    };
    return failure(llvm::any_of(
        entries.at(op), [&](EntryOp instance) { return instance->walk(enter).wasInterrupted(); }));
  }

private:
  const Entries &entries;
  llvm::StringMap<unsigned> visited;
};

} // namespace

LogicalResult verifyCalls(ModuleOp module) {
  Entries entries;
  for (EntryOp instance : module.getOps<EntryOp>())
    entries[instance.getEntry()].push_back(instance);
  auto verifyCall = [&](CallOp call) -> WalkResult {
    auto found = entries.find(call.getCallee());
    if (found == entries.end())
      return call.emitError("no kernel or op is named '") << call.getCallee() << "'";
    EntryOp first = found->second.front();
    for (EntryOp other : found->second)
      if (other->getName() != first->getName() ||
          other.getParameters().size() != first.getParameters().size())
        return other.emitError("an earlier entry named '")
               << other.getEntry() << "' is of another kind, or has other parameters";
    return CallVerifier(call, found->second).verify();
  };
  for (HostOp op : module.getOps<HostOp>())
    if (op.walk(verifyCall).wasInterrupted())
      return failure();
  NestingVerifier nesting(entries);
  for (HostOp op : module.getOps<HostOp>())
    if (failed(nesting.verify(op.getEntry(), 1)))
      return failure();
  return success();
}

} // namespace iron
