#include "iron/Dialect/Dialect.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace iron {
namespace {

using ErrorSource = function_ref<InFlightDiagnostic()>;

ParseResult parseTargetOptions(AsmParser &parser, int64_t &subgroupSize,
                               SmallVector<StringAttr> &features,
                               SmallVector<FragmentShapeAttr> &fragments) {
  auto parseFeature = [&] { return parser.parseAttribute(features.emplace_back()); };
  auto parseShape = [&] {
    return parser.parseCustomAttributeWithFallback(fragments.emplace_back());
  };
  subgroupSize = 0;
  while (succeeded(parser.parseOptionalComma())) {
    StringRef key;
    if (parser.parseKeyword(&key) || parser.parseEqual())
      return failure();
    ParseResult parsed = success();
    if (key == "subgroup_size")
      parsed = parser.parseInteger(subgroupSize);
    else if (key == "features")
      parsed = parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseFeature);
    else if (key == "fragments")
      parsed = parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseShape);
    else
      parsed = parser.emitError(parser.getNameLoc()) << "a target has no '" << key << "'";
    if (failed(parsed))
      return failure();
  }
  return success();
}

void printTargetOptions(AsmPrinter &printer, int64_t subgroupSize, ArrayRef<StringAttr> features,
                        ArrayRef<FragmentShapeAttr> fragments) {
  if (subgroupSize != 0)
    printer << ", subgroup_size = " << subgroupSize;
  if (!features.empty()) {
    printer << ", features = [";
    llvm::interleaveComma(features, printer);
    printer << ']';
  }
  if (!fragments.empty()) {
    printer << ", fragments = [";
    llvm::interleaveComma(fragments, printer,
                          [&](FragmentShapeAttr shape) { shape.print(printer); });
    printer << ']';
  }
}

} // namespace
} // namespace iron

#define GET_ATTRDEF_CLASSES
#include "iron/Dialect/Attributes.cpp.inc"

namespace iron {

LogicalResult FragmentShapeAttr::verify(ErrorSource emitError, int64_t m, int64_t n, int64_t k,
                                        Type operand, Type sum) {
  if (m <= 0 || n <= 0 || k <= 0 || !isScalar(operand) || !isScalar(sum))
    return emitError() << "a fragment shape needs positive sizes and scalar types";
  return success();
}

LogicalResult TargetAttr::verify(ErrorSource emitError, int64_t sharedBytes, int64_t maxThreads,
                                 int64_t subgroupSize, ArrayRef<StringAttr> features,
                                 ArrayRef<FragmentShapeAttr> fragments) {
  if (sharedBytes <= 0 || maxThreads <= 0)
    return emitError() << "a target's limits must be positive";
  if (subgroupSize != 0 && (!llvm::isPowerOf2_64(subgroupSize) || subgroupSize > maxThreads))
    return emitError() << "the subgroup size must be a power of two, up to max_threads";
  if (subgroupSize == 0 && !fragments.empty())
    return emitError() << "fragments need a subgroup size";
  return success();
}

bool TargetAttr::has(StringRef feature) const { return llvm::is_contained(getFeatures(), feature); }

Attribute AxisLayoutAttr::parse(AsmParser &parser, Type type) {
  int64_t vector = 1, lanes = 1, laneStride = 1, groups = 1, groupStride = 1;
  auto parseDigit = [&](int64_t &count, int64_t &stride) {
    return failure(parser.parseInteger(count) || parser.parseKeyword("by") ||
                   parser.parseInteger(stride));
  };
  auto parsePart = [&]() -> ParseResult {
    if (succeeded(parser.parseOptionalKeyword("vector")))
      return parser.parseInteger(vector);
    if (succeeded(parser.parseOptionalKeyword("lanes")))
      return parseDigit(lanes, laneStride);
    return failure(parser.parseKeyword("groups") || failed(parseDigit(groups, groupStride)));
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater, parsePart))
    return {};
  return parser.getChecked<AxisLayoutAttr>(parser.getContext(), vector, lanes, laneStride, groups,
                                           groupStride);
}

void AxisLayoutAttr::print(AsmPrinter &printer) const {
  llvm::ListSeparator comma;
  printer << '<';
  if (getVector() > 1)
    printer << StringRef(comma) << "vector " << getVector();
  if (getLanes() > 1)
    printer << StringRef(comma) << "lanes " << getLanes() << " by " << getLaneStride();
  if (getGroups() > 1)
    printer << StringRef(comma) << "groups " << getGroups() << " by " << getGroupStride();
  printer << '>';
}

LogicalResult AxisLayoutAttr::verify(ErrorSource emitError, int64_t vector, int64_t lanes,
                                     int64_t laneStride, int64_t groups, int64_t groupStride) {
  for (int64_t part : {vector, lanes, laneStride, groups, groupStride})
    if (part <= 0 || !llvm::isPowerOf2_64(part))
      return emitError() << "each part of an axis layout must be a power of two";
  return success();
}

LogicalResult FragmentLayoutAttr::verify(ErrorSource emitError, FragmentShapeAttr shape,
                                         int64_t subgroupRows, int64_t subgroupColumns,
                                         FragmentUse use, int64_t without) {
  if (subgroupRows <= 0 || subgroupColumns <= 0)
    return emitError() << "the grid of subgroups must have positive sizes";
  if (use == FragmentUse::Rhs || without < -1 || without > 1)
    return emitError() << "a tile is in lhs or acc fragments, and can be without axis 0 or 1";
  return success();
}

void IronDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "iron/Dialect/Attributes.cpp.inc"
      >();
}

} // namespace iron
