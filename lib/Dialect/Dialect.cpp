#include "iron/Dialect/Dialect.h"

#include "iron/Dialect/Dialect.cpp.inc"
#include "iron/Dialect/Enums.cpp.inc"

using namespace mlir;

namespace iron {
namespace {

/// Prints layouts and targets once, at the top, so that tile types stay short.
struct AliasNames : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Attribute attr, raw_ostream &os) const override {
    if (isa<BlockedLayoutAttr>(attr))
      os << "blocked";
    else if (isa<FragmentLayoutAttr>(attr))
      os << "fragments";
    else if (isa<TargetAttr>(attr))
      os << "target";
    else
      return AliasResult::NoAlias;
    return AliasResult::FinalAlias;
  }
};

/// An optional `i64`, for ops that otherwise count in i32.
ParseResult parseWidth(OpAsmParser &parser, Type &type) {
  type =
      parser.getBuilder().getIntegerType(succeeded(parser.parseOptionalKeyword("i64")) ? 64 : 32);
  return success();
}

void printWidth(OpAsmPrinter &printer, Operation *, Type type) {
  if (type.isInteger(64))
    printer << " i64";
}

/// Gives each of `operands` the type `common`, and takes no text.
ParseResult parseSameTypes(OpAsmParser &, Type common,
                           ArrayRef<OpAsmParser::UnresolvedOperand> operands,
                           SmallVectorImpl<Type> &types) {
  types.assign(operands.size(), common);
  return success();
}

void printSameTypes(OpAsmPrinter &, Operation *, Type, OperandRange, TypeRange) {}

/// With no type, the value is an i32.
ParseResult parseTileType(OpAsmParser &parser, Type &type) {
  type = parser.getBuilder().getI32Type();
  return succeeded(parser.parseOptionalColon()) ? parser.parseType(type) : success();
}

void printTileType(OpAsmPrinter &printer, Operation *, Type type) {
  if (isTile(type))
    printer << " : " << type;
}

} // namespace
} // namespace iron

#define GET_OP_CLASSES
#include "iron/Dialect/Ops.cpp.inc"

namespace iron {

void IronDialect::initialize() {
  registerAttributes();
  registerTypes();
  registerHostOps();
  addOperations<
#define GET_OP_LIST
#include "iron/Dialect/Ops.cpp.inc"
      >();
  addInterfaces<AliasNames>();
}

} // namespace iron
