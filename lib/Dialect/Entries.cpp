#include "Entries.h"

#include "llvm/ADT/StringSet.h"

#include "iron/Dialect/Interfaces.cpp.inc"

using namespace mlir;

namespace iron {
namespace {

/// Parses `in "x" %x: !iron.tensor<?xf16> ["N"] as "T"`.
ParseResult parseParameter(OpAsmParser &parser, SmallVectorImpl<Attribute> &parameters,
                           OpAsmParser::Argument &argument) {
  Role role = Role::In;
  Builder &builder = parser.getBuilder();
  std::string name, dtype;
  ArrayAttr shape = builder.getArrayAttr({});
  if (parseRole(parser, role) || parser.parseString(&name) ||
      parser.parseArgument(argument, /*allowType=*/true))
    return failure();
  if (role != Role::Scalar && parser.parseAttribute(shape))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("as")) && parser.parseString(&dtype))
    return failure();
  parameters.push_back(ParameterAttr::get(builder.getContext(), role, builder.getStringAttr(name),
                                          shape, builder.getStringAttr(dtype)));
  return success();
}

LogicalResult verifyParameter(EntryOp entry, ParameterAttr parameter, Type type) {
  auto fail = [&] { return entry.emitOpError("parameter ") << parameter.getName() << " "; };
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

LogicalResult verifySpecialization(EntryOp entry, StringAttr name, Attribute listed) {
  auto fail = [&] { return entry.emitOpError("specialization ") << name << " "; };
  auto values = dyn_cast<ArrayAttr>(listed);
  if (!values || values.empty() ||
      !llvm::all_of(values, llvm::IsaPred<IntegerAttr, FloatAttr, StringAttr>))
    return fail() << "must list strings, numbers or booleans";
  if (DenseSet<Attribute>(values.begin(), values.end()).size() != values.size())
    return fail() << "lists a value twice";
  if (entry.getConstantsAttr() && entry.getConstantsAttr().contains(name))
    return fail() << "is a constant too";
  if (ParameterAttr named = entry.findParameter(name);
      named && (named.getRole() == Role::Scalar || !llvm::all_of(values, llvm::IsaPred<BoolAttr>)))
    return fail() << "names a parameter, which must be a tensor, and list true or false";
  for (auto parameter : entry.getParameters().getAsRange<ParameterAttr>())
    if (parameter.getDtype().getValue().split('=').first == name ||
        llvm::any_of(parameter.getShape().getAsValueRange<StringAttr>(),
                     [&](StringRef axis) { return withoutBatch(axis) == name; }))
      return fail() << "is a dtype variable or a dimension, which must be a constant";
  return success();
}

} // namespace

ParseResult parseRole(OpAsmParser &parser, Role &role) {
  SMLoc location = parser.getCurrentLocation();
  StringRef keyword;
  if (parser.parseKeyword(&keyword))
    return failure();
  std::optional<Role> named = symbolizeRole(keyword);
  if (!named)
    return parser.emitError(location, "a parameter starts with in, out, inout or scalar");
  role = *named;
  return success();
}

ParseResult parseEntryHead(OpAsmParser &parser, OperationState &state,
                           SmallVectorImpl<OpAsmParser::Argument> &arguments) {
  StringAttr entry;
  SmallVector<Attribute> parameters;
  auto parseOne = [&] { return parseParameter(parser, parameters, arguments.emplace_back()); };
  if (succeeded(parser.parseOptionalKeyword("private")))
    state.addAttribute("is_private", parser.getBuilder().getUnitAttr());
  if (parser.parseSymbolName(entry, "entry", state.attributes) ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, parseOne))
    return failure();
  state.addAttribute("parameters", parser.getBuilder().getArrayAttr(parameters));
  return failure(parseClause<DictionaryAttr>(parser, state, "constants") ||
                 parseClause<DictionaryAttr>(parser, state, "specializations") ||
                 parseClause<DictionaryAttr>(parser, state, "tuning"));
}

void printEntryHead(OpAsmPrinter &printer, EntryOp entry) {
  printer << (entry.getIsPrivate() ? " private " : " ");
  printer.printSymbolName(entry.getEntry());
  printer << '(';
  llvm::interleaveComma(entry.getBody()->getArguments(), printer, [&](BlockArgument argument) {
    ParameterAttr parameter = entry.getParameter(argument.getArgNumber());
    printer << stringifyRole(parameter.getRole()) << ' ' << parameter.getName() << ' ';
    printer.printRegionArgument(argument);
    if (parameter.getRole() != Role::Scalar)
      printer << ' ' << parameter.getShape();
    if (!parameter.getDtype().empty())
      printer << " as " << parameter.getDtype();
  });
  printer << ')';
  for (StringRef clause : {"constants", "specializations", "tuning"})
    if (Attribute settings = entry->getAttr(clause))
      printer << ' ' << clause << ' ' << settings;
}

ParseResult parseEntryBody(OpAsmParser &parser, OperationState &state,
                           ArrayRef<OpAsmParser::Argument> arguments) {
  Region *body = state.addRegion();
  if (parser.parseOptionalAttrDictWithKeyword(state.attributes) ||
      parser.parseRegion(*body, arguments))
    return failure();
  if (body->empty())
    body->emplaceBlock();
  return success();
}

void printEntryBody(OpAsmPrinter &printer, EntryOp entry, SmallVector<StringRef> printed) {
  printed.append({"is_private", "entry", "parameters", "constants", "specializations", "tuning"});
  printer.printOptionalAttrDictWithKeyword(entry->getAttrs(), printed);
  printer << ' ';
  printer.printRegion(entry->getRegion(0), /*printEntryBlockArgs=*/false);
}

void nameArguments(Region &body, ArrayAttr parameters, OpAsmSetValueNameFn setName) {
  for (auto [argument, parameter] : llvm::zip(body.getArguments(), parameters))
    if (auto known = dyn_cast<ParameterAttr>(parameter))
      setName(argument, known.getName());
}

LogicalResult verifyEntry(EntryOp entry) {
  // A misspelt attribute would otherwise take its default.
  for (NamedAttribute attribute : entry->getDiscardableAttrs())
    if (!attribute.getName().strref().contains('.'))
      return entry.emitOpError("has no attribute ") << attribute.getName();
  if (entry.getBody()->getNumArguments() != entry.getParameters().size())
    return entry.emitOpError("needs one parameter for each argument");
  llvm::StringSet<> names;
  for (BlockArgument argument : entry.getBody()->getArguments()) {
    ParameterAttr parameter = entry.getParameter(argument.getArgNumber());
    if (!names.insert(parameter.getName()).second)
      return entry.emitOpError("has two parameters named ") << parameter.getName();
    if (failed(verifyParameter(entry, parameter, argument.getType())))
      return failure();
  }
  if (DictionaryAttr specializations = entry.getSpecializationsAttr())
    for (NamedAttribute each : specializations)
      if (failed(verifySpecialization(entry, each.getName(), each.getValue())))
        return failure();
  return success();
}

ParameterAttr EntryOp::findParameter(StringRef name) {
  for (auto parameter : getParameters().getAsRange<ParameterAttr>())
    if (parameter.getName() == name)
      return parameter;
  return nullptr;
}

SmallVector<Attribute> EntryOp::getValuesOf(StringRef name) {
  if (DictionaryAttr constants = getConstantsAttr(); constants && constants.contains(name))
    return {constants.get(name)};
  DictionaryAttr deferred = getSpecializationsAttr();
  auto values = deferred ? deferred.getAs<ArrayAttr>(name) : nullptr;
  return values ? llvm::to_vector(values) : SmallVector<Attribute>();
}

std::string EntryOp::getDtypeOf(unsigned index) {
  StringRef named = getParameter(index).getDtype().getValue().split('=').first;
  Type type = getBody()->getArgument(index).getType();
  if (auto view = dyn_cast<ViewType>(type))
    type = view.getElementType();
  if (named.empty())
    return dtypeOf(type);
  auto value = getConstantsAttr() ? getConstantsAttr().getAs<StringAttr>(named) : nullptr;
  return value ? value.str() : named.str();
}

std::string dtypeOf(Type element) {
  std::string name;
  llvm::raw_string_ostream(name) << element;
  return element.isInteger(1) ? "bool" : name;
}

StringRef withoutBatch(StringRef axis) {
  return axis.consume_front("batch(") ? axis.drop_back() : axis;
}

} // namespace iron
