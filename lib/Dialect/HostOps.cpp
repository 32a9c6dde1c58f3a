#include "iron/Dialect/HostOps.h"

#include "Entries.h"
#include "iron/Manifest/Types.h"
#include "iron/runtime.h"

#include "llvm/ADT/StringExtras.h"

#define GET_OP_CLASSES
#include "iron/Dialect/HostOps.cpp.inc"

using namespace mlir;

namespace iron {
namespace {

bool isHostInteger(Type type) { return type.isSignlessInteger(64) || type.isSignlessInteger(1); }

/// The host knows a scalar's value and not its bits, so the cast must be the one that keeps it.
LogicalResult verifyWidening(Operation *op, EntryOp entry) {
  auto scalar = dyn_cast<BlockArgument>(op->getOperand(0));
  bool isSigned = scalar && entry.getDtypeOf(scalar.getArgNumber()).starts_with('i');
  if (isSigned == isa<arith::ExtSIOp>(op))
    return success();
  return op->emitOpError("would change the value; use ") << (isSigned ? "extsi" : "extui");
}

LogicalResult verifyRunsOnHost(Operation *op, EntryOp entry) {
  for (Type type : op->getResultTypes()) {
    auto view = dyn_cast<ViewType>(type);
    if (view ? isa<arith::SelectOp>(op) : !isHostInteger(type))
      return op->emitOpError("gives ") << type << ", but an iron.op computes in i64 and i1";
    if (view && view.getRank() > IRON_MAX_RANK)
      return op->emitOpError("gives a tensor of more than ") << IRON_MAX_RANK << " axes";
  }
  if (isa<arith::ExtSIOp, arith::ExtUIOp>(op))
    return verifyWidening(op, entry);
  if (auto compare = dyn_cast<arith::CmpIOp>(op);
      compare && compare.getPredicate() >= arith::CmpIPredicate::ult)
    return op->emitOpError("must be signed in an iron.op");
  bool isLogic = isa<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op);
  if (isLogic || isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::FloorDivSIOp,
                     arith::CeilDivSIOp, arith::MinSIOp, arith::MaxSIOp, arith::CmpIOp>(op)) {
    unsigned bits = isLogic ? 1 : 64;
    return op->getOperand(0).getType().isInteger(bits)
               ? success()
               : op->emitOpError("takes i") << bits << " in an iron.op";
  }
  if (isa<arith::ConstantOp, arith::SelectOp, scf::IfOp, scf::YieldOp, DimOp, StrideOp, PresentOp,
          ModOp, ScratchOp, SubviewOp, CallOp, RequireOp, MayAliasOp, PathOp>(op))
    return success();
  return op->emitOpError("cannot be in an iron.op, which only arranges calls");
}

/// The operands that shapes alone must tell.
ValueRange shapeOperandsOf(Operation *op) {
  if (auto view = dyn_cast<SubviewOp>(op))
    return view.getSizes();
  return isa<scf::IfOp, PathOp, ScratchOp, CallOp>(op) ? op->getOperands() : ValueRange();
}

LogicalResult verifyInHostOp(Operation *op) {
  return op->getParentOfType<HostOp>() ? success() : op->emitOpError("must be in an iron.op");
}

} // namespace

void IronDialect::registerHostOps() {
  addOperations<
#define GET_OP_LIST
#include "iron/Dialect/HostOps.cpp.inc"
      >();
}

Value sourceOf(Value tensor) {
  while (auto view = tensor.getDefiningOp<SubviewOp>())
    tensor = view.getSource();
  return tensor;
}

ParseResult HostOp::parse(OpAsmParser &parser, OperationState &state) {
  SmallVector<OpAsmParser::Argument> arguments;
  return failure(parseEntryHead(parser, state, arguments) ||
                 parseEntryBody(parser, state, arguments));
}

void HostOp::print(OpAsmPrinter &printer) {
  printEntryHead(printer, *this);
  printEntryBody(printer, *this, {});
}

void HostOp::getAsmBlockArgumentNames(Region &region, OpAsmSetValueNameFn setName) {
  nameArguments(region, getParameters(), setName);
}

LogicalResult HostOp::verify() { return verifyEntry(*this); }

LogicalResult HostOp::verifyRegions() {
  DenseSet<Value> fromStrides;
  auto isFromStrides = [&](Value value) { return fromStrides.contains(value); };
  WalkResult walked = getBody()->walk([&](Operation *op) -> WalkResult {
    if (failed(verifyRunsOnHost(op, *this)))
      return failure();
    if (llvm::any_of(shapeOperandsOf(op), isFromStrides))
      return op->emitOpError("depends on a stride, as only a requirement and a view's offset and "
                             "strides may");
    if (isa<scf::YieldOp>(op)) {
      for (auto [value, result] : llvm::zip(op->getOperands(), op->getParentOp()->getResults()))
        if (isFromStrides(value))
          fromStrides.insert(result);
    } else if (isa<StrideOp>(op) ||
               (!isa<SubviewOp>(op) && llvm::any_of(op->getOperands(), isFromStrides))) {
      fromStrides.insert_range(op->getResults());
    }
    return success();
  });
  return failure(walked.wasInterrupted());
}

OpFoldResult ModOp::fold(FoldAdaptor adaptor) {
  auto lhs = dyn_cast_if_present<IntegerAttr>(adaptor.getLhs());
  auto rhs = dyn_cast_if_present<IntegerAttr>(adaptor.getRhs());
  if (!lhs || !rhs || rhs.getInt() <= 0)
    return nullptr;
  return IntegerAttr::get(getType(), llvm::mod(lhs.getInt(), rhs.getInt()));
}

std::string ScratchOp::getDtype() {
  return getAs() ? getAs()->str() : dtypeOf(getType().getElementType());
}

LogicalResult ScratchOp::verify() {
  if (std::cmp_not_equal(getSizes().size(), getType().getRank()))
    return emitOpError("needs a size for each axis");
  Type element = getType().getElementType();
  const rt::DType *dtype = rt::findDType(getDtype());
  if (!dtype || (dtype->kind == rt::DType::Kind::Float ? dtype->name != dtypeOf(element)
                                                       : !element.isInteger(dtype->bytes * 8)))
    return emitOpError("'") << getDtype() << "' is not a dtype that " << element << " can hold";
  return verifyInHostOp(*this);
}

ParseResult CallOp::parse(OpAsmParser &parser, OperationState &state) {
  Builder &builder = parser.getBuilder();
  SmallVector<Attribute> names, roles;
  auto parseArgument = [&]() -> ParseResult {
    Role role = Role::In;
    std::string name;
    OpAsmParser::UnresolvedOperand operand;
    Type type;
    if (parseRole(parser, role) || parser.parseString(&name) || parser.parseOperand(operand) ||
        parser.parseColonType(type))
      return failure();
    names.push_back(builder.getStringAttr(name));
    roles.push_back(RoleAttr::get(builder.getContext(), role));
    return parser.resolveOperand(operand, type, state.operands);
  };
  StringAttr callee;
  if (parser.parseSymbolName(callee, "callee", state.attributes) ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, parseArgument))
    return failure();
  state.addAttribute("names", builder.getArrayAttr(names));
  state.addAttribute("roles", builder.getArrayAttr(roles));
  return failure(parseClause<DictionaryAttr>(parser, state, "constants") ||
                 parseClause<DictionaryAttr>(parser, state, "forwards") ||
                 parser.parseOptionalAttrDictWithKeyword(state.attributes));
}

void CallOp::print(OpAsmPrinter &printer) {
  printer << ' ';
  printer.printSymbolName(getCallee());
  printer << '(';
  llvm::interleaveComma(getNamedArguments(), printer, [&](const Argument &argument) {
    printer << stringifyRole(argument.role) << ' ' << argument.name << ' ' << argument.value << ": "
            << argument.value.getType();
  });
  printer << ')';
  if (getConstants())
    printer << " constants " << getConstantsAttr();
  if (getForwards())
    printer << " forwards " << getForwardsAttr();
  printer.printOptionalAttrDictWithKeyword((*this)->getAttrs(), getAttributeNames());
}

SmallVector<CallOp::Argument> CallOp::getNamedArguments() {
  SmallVector<Argument> arguments;
  for (auto [name, role, value] : llvm::zip(getNames(), getRoles(), getArguments()))
    arguments.push_back({cast<StringAttr>(name), cast<RoleAttr>(role).getValue(), value});
  return arguments;
}

StringRef CallOp::getCalleeStem() {
  auto [stem, number] = getCallee().rsplit('.');
  return llvm::all_of(number, llvm::isDigit) ? stem : getCallee();
}

LogicalResult CallOp::verify() {
  if (failed(verifyInHostOp(*this)))
    return failure();
  if (getNames().size() != getArguments().size() || getRoles().size() != getArguments().size())
    return emitOpError("needs a name and a role for each argument");

  SmallVector<StringAttr> names;
  for (auto [name, role, value] : getNamedArguments()) {
    if (isa<ViewType>(value.getType()) == (role == Role::Scalar))
      return emitOpError("passes ")
             << value.getType() << " as " << stringifyRole(role) << " " << name;
    names.push_back(name);
  }
  for (NamedAttribute constant : getConstants().value_or(DictionaryAttr::get(getContext()))) {
    auto real = dyn_cast<FloatAttr>(constant.getValue());
    auto integer = dyn_cast<IntegerAttr>(constant.getValue());
    if (real      ? !real.getValue().isFinite()
        : integer ? !isHostInteger(integer.getType())
                  : !isa<StringAttr>(constant.getValue()))
      return emitOpError() << constant.getName()
                           << " must be a string, a finite float, an i64 or a boolean";
    names.push_back(constant.getName());
  }
  auto entry = (*this)->getParentOfType<EntryOp>();
  for (NamedAttribute forward : getForwards().value_or(DictionaryAttr::get(getContext()))) {
    auto own = dyn_cast<StringAttr>(forward.getValue());
    DictionaryAttr deferred = entry.getSpecializationsAttr();
    if (!own || !deferred || !deferred.contains(own) || entry.findParameter(own))
      return emitOpError("forwards ")
             << forward.getValue() << ", which is not a const among the op's specializations";
    names.push_back(forward.getName());
  }
  DenseSet<StringAttr> seen;
  for (StringAttr name : names)
    if (!seen.insert(name).second)
      return emitOpError("passes ") << name << " twice";
  return success();
}

LogicalResult PathOp::verify() {
  for (Operation &op : getOps())
    if (!isa<ScratchOp, SubviewOp, CallOp>(op))
      return op.emitOpError("cannot be in a path, which holds only scratch, views and calls");
  return success();
}

} // namespace iron
