#include "iron/Dialect/Dialect.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#define GET_TYPEDEF_CLASSES
#include "iron/Dialect/Types.cpp.inc"

using namespace mlir;

namespace iron {
namespace {

using ErrorSource = function_ref<InFlightDiagnostic()>;

ParseResult parseShaped(AsmParser &parser, SmallVectorImpl<int64_t> &shape, Type &element,
                        bool allowDynamic) {
  return failure(parser.parseLess() || parser.parseDimensionList(shape, allowDynamic) ||
                 parser.parseType(element));
}

void printShaped(AsmPrinter &printer, ArrayRef<int64_t> shape, Type element) {
  printer << '<';
  printer.printDimensionList(shape);
  printer << (shape.empty() ? "" : "x") << element;
}

/// Parses `, keyword>`.
template <typename Enum>
FailureOr<Enum> parseClosingEnum(AsmParser &parser) {
  if (parser.parseComma())
    return failure();
  SMLoc location = parser.getCurrentLocation();
  StringRef keyword;
  if (parser.parseKeyword(&keyword) || parser.parseGreater())
    return failure();
  if (std::optional<Enum> value = symbolizeEnum<Enum>(keyword))
    return *value;
  return parser.emitError(location) << "unknown keyword '" << keyword << "'";
}

} // namespace

bool isScalar(Type type) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return integer.isSignless() && llvm::is_contained({1U, 8U, 16U, 32U, 64U}, integer.getWidth());
  return type.isF32() || type.isF16() || type.isBF16();
}

bool isTile(Type type) {
  auto tile = dyn_cast<RankedTensorType>(type);
  if (!tile || tile.getRank() == 0 || !isScalar(tile.getElementType()))
    return false;
  int64_t elements = 1;
  for (int64_t size : tile.getShape()) {
    if (size <= 0 || size > kMaxTileElements / elements)
      return false;
    elements *= size;
  }
  return true;
}

int64_t bytesOf(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return vector.getNumElements() * bytesOf(vector.getElementType());
  return type.isInteger(1) ? kWordBytes : type.getIntOrFloatBitWidth() / 8;
}

Type ViewType::parse(AsmParser &parser) {
  SmallVector<int64_t> shape;
  Type element;
  if (parseShaped(parser, shape, element, true) || parser.parseGreater())
    return {};
  if (!llvm::all_of(shape, ShapedType::isDynamic)) {
    parser.emitError(parser.getNameLoc(), "a tensor's sizes are run-time values; write '?'");
    return {};
  }
  return parser.getChecked<ViewType>(parser.getContext(), static_cast<int64_t>(shape.size()),
                                     element);
}

void ViewType::print(AsmPrinter &printer) const {
  printShaped(printer, SmallVector<int64_t>(getRank(), ShapedType::kDynamic), getElementType());
  printer << '>';
}

LogicalResult ViewType::verify(ErrorSource emitError, int64_t rank, Type element) {
  if (!isScalar(element) || element.isInteger(1))
    return emitError() << "a tensor cannot hold " << element;
  return success();
}

Type StageType::parse(AsmParser &parser) {
  SmallVector<int64_t> shape, strides;
  Type element;
  auto parseStride = [&] { return parser.parseInteger(strides.emplace_back()); };
  if (parseShaped(parser, shape, element, false) || parser.parseComma() ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseStride) ||
      parser.parseGreater())
    return {};
  return parser.getChecked<StageType>(parser.getContext(), ArrayRef(shape), element,
                                      ArrayRef(strides));
}

void StageType::print(AsmPrinter &printer) const {
  printShaped(printer, getShape(), getElementType());
  printer << ", [";
  llvm::interleaveComma(getStrides(), printer);
  printer << "]>";
}

LogicalResult StageType::verify(ErrorSource emitError, ArrayRef<int64_t> shape, Type element,
                                ArrayRef<int64_t> strides) {
  auto isInRange = [](int64_t n) { return n > 0 && n <= kMaxTileElements * kMaxAccessBytes; };
  if (!isScalar(element) || strides.size() != shape.size() || !llvm::is_contained(strides, 1) ||
      !llvm::all_of(llvm::concat<const int64_t>(shape, strides), isInRange))
    return emitError() << "a stage needs a scalar type and a stride an axis, one of them 1";
  return success();
}

int64_t StageType::getSpan() const {
  int64_t span = 0;
  for (auto [size, stride] : llvm::zip(getShape(), getStrides()))
    span = std::max(span, size * stride);
  return span;
}

unsigned StageType::getContiguousAxis() const {
  // An axis of size 1 may have stride 1 too.
  unsigned found = llvm::find(getStrides(), 1) - getStrides().begin();
  for (auto [axis, stride] : llvm::enumerate(getStrides()))
    if (stride == 1 && getShape()[axis] > 1)
      found = axis;
  return found;
}

SmallVector<int64_t> StageType::getWindowCounts(RankedTensorType tile) const {
  SmallVector<int64_t> counts;
  for (auto [whole, size] : llvm::zip(tile.getShape(), getShape()))
    counts.push_back(llvm::divideCeilSigned(whole, size));
  return counts;
}

Type ArrayType::parse(AsmParser &parser) {
  SmallVector<int64_t> shape;
  Type element;
  if (parseShaped(parser, shape, element, true))
    return {};
  FailureOr<Space> space = parseClosingEnum<Space>(parser);
  if (failed(space))
    return {};
  if (shape.size() != 1) {
    parser.emitError(parser.getNameLoc(), "an array has one axis");
    return {};
  }
  return parser.getChecked<ArrayType>(parser.getContext(), shape[0], element, *space);
}

void ArrayType::print(AsmPrinter &printer) const {
  printShaped(printer, getLength(), getElementType());
  printer << ", " << stringifySpace(getSpace()) << '>';
}

LogicalResult ArrayType::verify(ErrorSource emitError, int64_t length, Type element, Space space) {
  if (space == Space::Global ? !ShapedType::isDynamic(length)
                             : length <= 0 || length > kMaxTileElements)
    return emitError() << "a global array has length '?', and any other 1 to " << kMaxTileElements;
  if (!isScalar(element) && !(space == Space::Private && isa<FragmentType>(element)))
    return emitError() << "a " << stringifySpace(space) << " array cannot hold " << element;
  return success();
}

Type FragmentType::parse(AsmParser &parser) {
  SmallVector<int64_t> shape;
  Type element;
  if (parseShaped(parser, shape, element, false))
    return {};
  FailureOr<FragmentUse> use = parseClosingEnum<FragmentUse>(parser);
  if (failed(use))
    return {};
  if (shape.size() != 2) {
    parser.emitError(parser.getNameLoc(), "a fragment has two axes");
    return {};
  }
  return parser.getChecked<FragmentType>(parser.getContext(), shape[0], shape[1], element, *use);
}

void FragmentType::print(AsmPrinter &printer) const {
  printShaped(printer, {getRows(), getColumns()}, getElementType());
  printer << ", " << stringifyFragmentUse(getUse()) << '>';
}

LogicalResult FragmentType::verify(ErrorSource emitError, int64_t rows, int64_t columns,
                                   Type element, FragmentUse use) {
  if (rows <= 0 || columns <= 0 || !isScalar(element) || element.isInteger(1))
    return emitError() << "a fragment needs positive sizes and a number type";
  return success();
}

void IronDialect::registerTypes() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "iron/Dialect/Types.cpp.inc"
      >();
}

} // namespace iron
