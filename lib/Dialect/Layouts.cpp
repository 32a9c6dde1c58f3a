#include "iron/Dialect/Dialect.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/DialectImplementation.h"

#include <numeric>

#include "iron/Dialect/LayoutInterface.cpp.inc"

using namespace mlir;

namespace iron {
namespace {

using ErrorSource = function_ref<InFlightDiagnostic()>;

/// How many scalars or fragments each holder has.
int64_t valuesHeld(LayoutAttr layout, ArrayRef<int64_t> shape) {
  int64_t count = 1;
  for (auto [axis, size] : llvm::enumerate(shape))
    count *= layout.getShare(axis, size).held();
  return count;
}

/// Lowest first.
using Digits = SmallVector<Digit, 4>;

AxisLayoutAttr axisOf(MLIRContext *context, int64_t vector, Digits digits) {
  llvm::erase_if(digits, [](Digit digit) { return digit.count == 1; });
  digits.resize(2);
  return AxisLayoutAttr::get(context, vector, digits[0].count, digits[0].stride, digits[1].count,
                             digits[1].stride);
}

} // namespace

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

SmallVector<Digit, 4> AxisLayoutAttr::getDigits(ArrayRef<AxisLayoutAttr> innermostFirst) {
  SmallVector<Digit, 4> digits;
  for (AxisLayoutAttr axis : innermostFirst)
    for (Digit digit : {Digit{axis.getLanes(), axis.getLaneStride()},
                        Digit{axis.getGroups(), axis.getGroupStride()}})
      if (!digits.empty() && digits.back().count * digits.back().stride == digit.stride)
        digits.back().count *= digit.count;
      else if (digit.count > 1)
        digits.push_back(digit);
  return digits;
}

bool AxisLayoutAttr::dealsLike(AxisLayoutAttr other, int64_t size) const {
  return size == 1 || (std::gcd(getVector(), size) == std::gcd(other.getVector(), size) &&
                       getDigits(*this) == getDigits(other));
}

unsigned BlockedLayoutAttr::getRank() const { return getAxes().size(); }

bool BlockedLayoutAttr::isHeldBySubgroups() const { return false; }

Type BlockedLayoutAttr::getHeldType(Type element) const { return element; }

Type BlockedLayoutAttr::getAccessType() const { return nullptr; }

AxisShare BlockedLayoutAttr::getShare(unsigned axis, int64_t size) const {
  AxisLayoutAttr layout = getAxes()[axis];
  int64_t vector = std::gcd(layout.getVector(), size);
  Digit lanes{layout.getLanes(), layout.getLaneStride()};
  Digit groups{layout.getGroups(), layout.getGroupStride()};
  return {size, vector, vector, lanes, groups};
}

int64_t BlockedLayoutAttr::getElementsPerThread(ArrayRef<int64_t> shape, int64_t) const {
  return valuesHeld(*this, shape);
}

unsigned BlockedLayoutAttr::getFastAxis(ArrayRef<int64_t> shape) const {
  auto merit = [&](unsigned axis) {
    AxisShare share = getShare(axis, shape[axis]);
    bool nearby = share.lanes.count > 2 && share.lanes.stride <= 2;
    return std::tuple(share.size > 1, share.vector, nearby);
  };
  unsigned best = 0;
  for (unsigned axis = 1; axis < shape.size(); ++axis)
    if (merit(axis) >= merit(best))
      best = axis;
  return best;
}

bool BlockedLayoutAttr::convertsInRegisters(LayoutAttr other, ArrayRef<int64_t> shape) const {
  auto blocked = ::llvm::dyn_cast<BlockedLayoutAttr>(other);
  return blocked && llvm::all_of(llvm::zip(getAxes(), blocked.getAxes(), shape), [](auto axis) {
           auto [from, to, size] = axis;
           return from.dealsLike(to, size);
         });
}

LayoutAttr BlockedLayoutAttr::transpose(ArrayRef<int64_t> permutation) const {
  return get(getContext(), applyPermutation(getAxes(), permutation));
}

LayoutAttr BlockedLayoutAttr::dropAxis(unsigned axis) const {
  SmallVector<AxisLayoutAttr> axes(getAxes());
  axes.erase(axes.begin() + axis);
  return get(getContext(), axes);
}

LayoutAttr BlockedLayoutAttr::insertAxis(unsigned axis) const {
  SmallVector<AxisLayoutAttr> axes(getAxes());
  axes.insert(axes.begin() + axis, AxisLayoutAttr::getWhole(getContext()));
  return get(getContext(), axes);
}

// An axis deals the digits of a coordinate, lowest first, to a thread's vector, to lanes, to groups
// and to repeats. `inner` is a power of two, so a split only parts those digits.
LayoutAttr BlockedLayoutAttr::splitAxis(unsigned axis, int64_t outer, int64_t inner) const {
  SmallVector<AxisLayoutAttr> axes(getAxes());
  int64_t vector = std::gcd(axes[axis].getVector(), outer * inner);
  int64_t innerVector = std::min(vector, inner), left = inner / innerVector;
  Digits innerDigits, outerDigits;
  for (auto [count, stride] : AxisLayoutAttr::getDigits(axes[axis])) {
    int64_t taken = std::min(count, left);
    left /= taken;
    innerDigits.push_back({taken, stride});
    outerDigits.push_back({count / taken, stride * taken});
  }
  axes[axis] = axisOf(getContext(), vector / innerVector, outerDigits);
  axes.insert(axes.begin() + axis + 1, axisOf(getContext(), innerVector, innerDigits));
  return get(getContext(), axes);
}

LayoutAttr BlockedLayoutAttr::mergeAxes(unsigned axis, int64_t outer, int64_t inner) const {
  AxisLayoutAttr high = getAxes()[axis], low = getAxes()[axis + 1];
  Digits digits = AxisLayoutAttr::getDigits({low, high});
  if (digits.size() > 2)
    return nullptr;
  int64_t vector = std::gcd(high.getVector(), outer) * std::gcd(low.getVector(), inner);
  LayoutAttr merged = dropAxis(axis).withAxis(axis, axisOf(getContext(), vector, digits));
  ArrayRef<AxisLayoutAttr> again =
      ::llvm::cast<BlockedLayoutAttr>(merged.splitAxis(axis, outer, inner)).getAxes();
  bool movesNothing = again[axis].dealsLike(high, outer) && again[axis + 1].dealsLike(low, inner);
  return movesNothing ? merged : nullptr;
}

LayoutAttr BlockedLayoutAttr::withAxis(unsigned axis, const AxisLayoutAttr &replacement) const {
  SmallVector<AxisLayoutAttr> axes(getAxes());
  axes[axis] = replacement;
  return get(getContext(), axes);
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

Digit FragmentLayoutAttr::getSubgroups(unsigned side) const {
  if (side == 0)
    return {getSubgroupRows(), getSubgroupColumns()};
  return {getUse() == FragmentUse::Acc ? getSubgroupColumns() : 1, 1};
}

int64_t FragmentLayoutAttr::getExtent(unsigned side) const {
  if (side == 0)
    return getShape().getM();
  return getUse() == FragmentUse::Acc ? getShape().getN() : getShape().getK();
}

unsigned FragmentLayoutAttr::getRank() const { return getWithout() < 0 ? 2 : 1; }

bool FragmentLayoutAttr::isHeldBySubgroups() const { return true; }

Type FragmentLayoutAttr::getHeldType(Type) const {
  return FragmentType::get(getContext(), getExtent(0), getExtent(1), getAccessType(), getUse());
}

Type FragmentLayoutAttr::getAccessType() const {
  return getUse() == FragmentUse::Acc ? getShape().getAccumulator() : getShape().getOperand();
}

LayoutAttr FragmentLayoutAttr::withAxis(unsigned, const AxisLayoutAttr &) const { return nullptr; }

AxisShare FragmentLayoutAttr::getShare(unsigned axis, int64_t size) const {
  return {size, 1, getExtent(getSide(axis)), Digit(), getSubgroups(getSide(axis))};
}

int64_t FragmentLayoutAttr::getElementsPerThread(ArrayRef<int64_t> shape,
                                                 int64_t subgroupSize) const {
  return valuesHeld(*this, shape) * (getExtent(0) * getExtent(1) / subgroupSize);
}

unsigned FragmentLayoutAttr::getFastAxis(ArrayRef<int64_t> shape) const {
  return shape.size() == 2 && shape[1] > 1 ? 1 : 0;
}

bool FragmentLayoutAttr::convertsInRegisters(LayoutAttr other, ArrayRef<int64_t>) const {
  return other == LayoutAttr(withUse(FragmentUse::Lhs));
}

LayoutAttr FragmentLayoutAttr::transpose(ArrayRef<int64_t> permutation) const {
  return llvm::is_sorted(permutation) ? *this : FragmentLayoutAttr();
}

LayoutAttr FragmentLayoutAttr::dropAxis(unsigned axis) const {
  if (getRank() == 1)
    return FragmentLayoutAttr();
  return get(getContext(), getShape(), getSubgroupRows(), getSubgroupColumns(), getUse(), axis);
}

LayoutAttr FragmentLayoutAttr::insertAxis(unsigned axis) const {
  return axis == getWithout() ? withUse(getUse()) : FragmentLayoutAttr();
}

LayoutAttr FragmentLayoutAttr::splitAxis(unsigned, int64_t, int64_t) const { return nullptr; }

LayoutAttr FragmentLayoutAttr::mergeAxes(unsigned, int64_t, int64_t) const { return nullptr; }

} // namespace iron
