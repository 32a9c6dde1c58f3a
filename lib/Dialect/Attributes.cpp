#include "iron/Dialect/Dialect.h"
#include "iron/Dialect/ScheduleFields.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace iron {
namespace {

using ErrorSource = function_ref<InFlightDiagnostic()>;

FailureOr<int64_t> parseCount(AsmParser &parser) {
  SMLoc location = parser.getCurrentLocation();
  StringRef word;
  APInt count;
  // MLIR would read `true` as an integer.
  if (succeeded(parser.parseOptionalKeyword(&word)) ||
      !parser.parseOptionalInteger(count).has_value() || count.isNegative() ||
      count.ugt(kMaxScheduleCount))
    return parser.emitError(location, "expected a count from 0 to ") << kMaxScheduleCount;
  return count.getSExtValue();
}

FailureOr<bool> parseFlag(AsmParser &parser) {
  StringRef word;
  if (parser.parseOptionalKeyword(&word, {"true", "false"}))
    return parser.emitError(parser.getCurrentLocation(), "expected true or false");
  return word == "true";
}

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
namespace {

ScheduleAttr scheduleOf(MLIRContext *context, const detail::ScheduleAttrStorage &fields) {
  return std::apply([&](auto... field) { return ScheduleAttr::get(context, field...); },
                    fields.getAsKey());
}

} // namespace

LogicalResult FragmentShapeAttr::verify(ErrorSource emitError, int64_t m, int64_t n, int64_t k,
                                        Type operand, Type accumulator) {
  if (m <= 0 || n <= 0 || k <= 0 || !isScalar(operand) || !isScalar(accumulator))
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

LogicalResult ScheduleAttr::verify(ErrorSource emitError, std::optional<int64_t> threads, int64_t,
                                   std::optional<int64_t> subgroupRows, int64_t,
                                   int64_t vectorWidth, Prefetch, int64_t pipelineDepth,
                                   std::optional<int64_t>, bool, std::optional<bool>,
                                   std::optional<bool>, int64_t, int64_t, bool, bool, int64_t) {
  if (threads.value_or(1) < 1 || subgroupRows.value_or(1) < 1 || vectorWidth < 1)
    return emitError() << "threads, subgroup_rows and vector_width must be positive";
  if (pipelineDepth != 1 && pipelineDepth != 2)
    return emitError() << "pipeline_depth must be 1 or 2";
  return success();
}

ScheduleAttr ScheduleAttr::withoutWidening() const {
  detail::ScheduleAttrStorage fields = *getImpl();
  fields.widen_operands = false;
  return scheduleOf(getContext(), fields);
}

ScheduleAttr ScheduleAttr::forChainedDots() const {
  detail::ScheduleAttrStorage fields = *getImpl();
  fields.share_load_registers = fields.share_load_registers.value_or(true);
  fields.separate_buffers = fields.separate_buffers.value_or(true);
  return scheduleOf(getContext(), fields);
}

void IronDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "iron/Dialect/Attributes.cpp.inc"
      >();
}

} // namespace iron
