#include "iron/Dialect/Dialect.h"

#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace iron {
namespace {

/// Parses `in "x" %x: !iron.tensor<?xf16> ["N"] as "T"`.
ParseResult parseParameter(OpAsmParser &parser, SmallVectorImpl<Attribute> &parameters,
                           OpAsmParser::Argument &argument) {
  SMLoc location = parser.getCurrentLocation();
  StringRef keyword;
  if (parser.parseKeyword(&keyword))
    return failure();
  std::optional<Role> role = symbolizeRole(keyword);
  if (!role)
    return parser.emitError(location, "a parameter starts with in, out, inout or scalar");

  Builder &builder = parser.getBuilder();
  std::string name, dtype;
  ArrayAttr shape = builder.getArrayAttr({});
  if (parser.parseString(&name) || parser.parseArgument(argument, /*allowType=*/true))
    return failure();
  if (role != Role::Scalar && parser.parseAttribute(shape))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("as")) && parser.parseString(&dtype))
    return failure();
  parameters.push_back(ParameterAttr::get(builder.getContext(), *role, builder.getStringAttr(name),
                                          shape, builder.getStringAttr(dtype)));
  return success();
}

template <typename Attr>
ParseResult parseClause(OpAsmParser &parser, OperationState &state, StringRef keyword) {
  Attr value;
  if (failed(parser.parseOptionalKeyword(keyword)))
    return success();
  return parser.parseAttribute(value, keyword, state.attributes);
}

template <typename Op>
LogicalResult verifyView(Op view, Type sourceElement) {
  if (std::cmp_not_equal(view.getSizes().size(), view.getType().getRank()))
    return view.emitOpError("needs a size and a stride for each axis");
  if (sourceElement != view.getType().getElementType())
    return view.emitOpError("cannot change the element type");
  return success();
}

LogicalResult verifyParameter(KernelOp kernel, ParameterAttr parameter, Type type) {
  auto fail = [&] { return kernel.emitOpError("parameter ") << parameter.getName() << " "; };
  if (parameter.getRole() == Role::Scalar)
    return isScalar(type) ? success() : fail() << "must have a scalar type";
  auto view = dyn_cast<ViewType>(type);
  if (!view)
    return fail() << "must be an !iron.tensor";
  ArrayAttr shape = parameter.getShape();
  if (std::cmp_not_equal(shape.size(), view.getRank()) ||
      !llvm::all_of(shape, llvm::IsaPred<StringAttr>))
    return fail() << "needs one string for each of its " << view.getRank() << " axes";
  return success();
}

} // namespace

ParseResult KernelOp::parse(OpAsmParser &parser, OperationState &state) {
  StringAttr entry;
  SmallVector<Attribute> parameters;
  SmallVector<OpAsmParser::Argument> arguments;
  auto parseOne = [&] { return parseParameter(parser, parameters, arguments.emplace_back()); };
  Region *body = state.addRegion();
  if (parser.parseSymbolName(entry) ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, parseOne) ||
      parseClause<DictionaryAttr>(parser, state, "constants") ||
      parseClause<DictionaryAttr>(parser, state, "tuning") ||
      parseClause<IntegerAttr>(parser, state, "threads") ||
      parseClause<IntegerAttr>(parser, state, "simd") ||
      parser.parseOptionalAttrDictWithKeyword(state.attributes) ||
      parser.parseRegion(*body, arguments))
    return failure();
  if (body->empty())
    body->emplaceBlock();
  state.addAttribute(getEntryAttrName(state.name), entry);
  state.addAttribute(getParametersAttrName(state.name),
                     parser.getBuilder().getArrayAttr(parameters));
  return success();
}

void KernelOp::print(OpAsmPrinter &printer) {
  printer << ' ';
  printer.printSymbolName(getEntry());
  printer << '(';
  llvm::interleaveComma(getBody()->getArguments(), printer, [&](BlockArgument argument) {
    ParameterAttr parameter = getParameter(argument.getArgNumber());
    printer << stringifyRole(parameter.getRole()) << ' ' << parameter.getName() << ' ';
    printer.printRegionArgument(argument);
    if (parameter.getRole() != Role::Scalar)
      printer << ' ' << parameter.getShape();
    if (!parameter.getDtype().empty())
      printer << " as " << parameter.getDtype();
  });
  printer << ')';
  if (getConstants())
    printer << " constants " << getConstantsAttr();
  if (getTuning())
    printer << " tuning " << getTuningAttr();
  if (std::optional<uint64_t> threads = getThreads())
    printer << " threads " << *threads;
  if (std::optional<uint64_t> simd = getSimd())
    printer << " simd " << *simd;
  printer.printOptionalAttrDictWithKeyword(
      (*this)->getAttrs(), {"entry", "parameters", "constants", "tuning", "threads", "simd"});
  printer << ' ';
  printer.printRegion(getBodyRegion(), /*printEntryBlockArgs=*/false);
}

void KernelOp::getAsmBlockArgumentNames(Region &region, OpAsmSetValueNameFn setName) {
  for (auto [argument, parameter] : llvm::zip(region.getArguments(), getParameters()))
    if (auto known = dyn_cast<ParameterAttr>(parameter))
      setName(argument, known.getName());
}

LogicalResult KernelOp::verify() {
  if (getBody()->getNumArguments() != getParameters().size())
    return emitOpError("needs one parameter for each argument");
  llvm::StringSet<> names;
  for (BlockArgument argument : getBody()->getArguments()) {
    ParameterAttr parameter = getParameter(argument.getArgNumber());
    if (!names.insert(parameter.getName()).second)
      return emitOpError("has two parameters named ") << parameter.getName();
    if (failed(verifyParameter(*this, parameter, argument.getType())))
      return failure();
  }
  if (llvm::hasNItemsOrMore(getBody()->getOps<GridOp>(), 2))
    return emitOpError("declares its grid twice");
  if (getSimd() &&
      (!getThreads() || !llvm::isPowerOf2_64(*getSimd()) || *getThreads() % *getSimd() != 0))
    return emitOpError("needs 'simd' to be a power of two that divides 'threads'");
  return success();
}

std::optional<int64_t> KernelOp::getChoice(StringRef name) {
  if (DictionaryAttr choices = getChoicesAttr())
    if (auto value = choices.getAs<IntegerAttr>(name))
      return value.getInt();
  return std::nullopt;
}

void KernelOp::setChoice(StringRef name, int64_t value) {
  NamedAttrList choices(getChoicesAttr());
  choices.set(name, Builder(getContext()).getI64IntegerAttr(value));
  setChoicesAttr(choices.getDictionary(getContext()));
}

void KernelOp::describeLaunch(StringRef name, ArrayRef<std::string> strings) {
  NamedAttrList launch(getLaunchAttr());
  launch.set(name, Builder(getContext()).getStrArrayAttr(SmallVector<StringRef>(strings)));
  setLaunchAttr(launch.getDictionary(getContext()));
}

StringRef withoutBatch(StringRef axis) {
  return axis.consume_front("batch(") ? axis.drop_back() : axis;
}

LogicalResult DimOp::verify() {
  if (auto kernel = (*this)->getParentOfType<KernelOp>())
    for (auto parameter : kernel.getParameters().getAsRange<ParameterAttr>())
      for (StringRef axis : parameter.getShape().getAsValueRange<StringAttr>())
        if (withoutBatch(axis) == getName())
          return success();
  return emitOpError() << getNameAttr() << " is not an axis of any parameter";
}

LogicalResult StrideOp::verify() {
  if (std::cmp_greater_equal(getAxis(), getTensor().getType().getRank()))
    return emitOpError("has no axis ") << getAxis();
  return success();
}

LogicalResult MayAliasOp::verify() {
  auto parameters = getParentOp().getParameters().getAsRange<ParameterAttr>();
  for (StringAttr name : {getFirstAttr(), getSecondAttr()})
    if (llvm::none_of(parameters, [&](ParameterAttr parameter) {
          return parameter.getName() == name && parameter.getRole() != Role::Scalar;
        }))
      return emitOpError() << name << " is not a tensor parameter";
  return success();
}

LogicalResult GridOp::verify() {
  if (getExtents().empty() || getExtents().size() > 3)
    return emitOpError("takes one to three extents");
  return success();
}

LogicalResult BufferOp::verify() {
  if (getType().getSpace() != Space::Global)
    return emitOpError("must give a global array");
  return success();
}

LogicalResult ViewOp::verify() { return verifyView(*this, getBuffer().getType().getElementType()); }

LogicalResult SubviewOp::verify() {
  return verifyView(*this, getSource().getType().getElementType());
}

} // namespace iron
