#include "iron/Dialect/Dialect.h"

#include "iron/Dialect/Dialect.cpp.inc"
#include "iron/Dialect/Enums.cpp.inc"

#define GET_OP_CLASSES
#include "iron/Dialect/Ops.cpp.inc"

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

} // namespace

void IronDialect::initialize() {
  registerAttributes();
  registerTypes();
  addOperations<
#define GET_OP_LIST
#include "iron/Dialect/Ops.cpp.inc"
      >();
  addInterfaces<AliasNames>();
}

} // namespace iron
