#include "Entries.h"

using namespace mlir;

namespace iron {
namespace {

template <typename Op>
LogicalResult verifyView(Op view, Type sourceElement) {
  if (std::cmp_not_equal(view.getSizes().size(), view.getType().getRank()))
    return view.emitOpError("needs a size and a stride for each axis");
  if (sourceElement != view.getType().getElementType())
    return view.emitOpError("cannot change the element type");
  return success();
}

/// Whether `op` stands in an `iron.op`, where the host runs it.
bool isOnHost(Operation *op) {
  auto entry = op->getParentOfType<EntryOp>();
  return entry && !isa<KernelOp>(*entry);
}

LogicalResult verifyCounts(Operation *op, TypeRange counts) {
  unsigned bits = isOnHost(op) ? 64 : 32;
  if (llvm::all_of(counts, [&](Type type) { return type.isInteger(bits); }))
    return success();
  return op->emitOpError("counts in i32 in a kernel, and in i64 in an iron.op");
}

} // namespace

ParseResult KernelOp::parse(OpAsmParser &parser, OperationState &state) {
  SmallVector<OpAsmParser::Argument> arguments;
  return failure(parseEntryHead(parser, state, arguments) ||
                 parseClause<IntegerAttr>(parser, state, "threads") ||
                 parseClause<IntegerAttr>(parser, state, "simd") ||
                 parseEntryBody(parser, state, arguments));
}

void KernelOp::print(OpAsmPrinter &printer) {
  printEntryHead(printer, *this);
  if (std::optional<uint64_t> threads = getThreads())
    printer << " threads " << *threads;
  if (std::optional<uint64_t> simd = getSimd())
    printer << " simd " << *simd;
  printEntryBody(printer, *this, {"threads", "simd"});
}

void KernelOp::getAsmBlockArgumentNames(Region &region, OpAsmSetValueNameFn setName) {
  nameArguments(region, getParameters(), setName);
}

LogicalResult KernelOp::verify() {
  if (failed(verifyEntry(*this)))
    return failure();
  if (llvm::hasNItemsOrMore(getBody()->getOps<GridOp>(), 2))
    return emitOpError("declares its grid twice");
  if (getSimd() &&
      (!getThreads() || !llvm::isPowerOf2_64(*getSimd()) || *getThreads() % *getSimd() != 0))
    return emitOpError("needs 'simd' to be a power of two that divides 'threads'");
  return success();
}

void KernelOp::describeLaunch(StringRef name, ArrayRef<std::string> strings) {
  NamedAttrList launch(getLaunchAttr());
  launch.set(name, Builder(getContext()).getStrArrayAttr(SmallVector<StringRef>(strings)));
  setLaunchAttr(launch.getDictionary(getContext()));
}

LogicalResult DimOp::verify() {
  if (getName() == "precision" && isOnHost(*this))
    return verifyCounts(*this, getType());
  if (auto entry = (*this)->getParentOfType<EntryOp>())
    for (auto parameter : entry.getParameters().getAsRange<ParameterAttr>())
      for (StringRef axis : parameter.getShape().getAsValueRange<StringAttr>())
        if (withoutBatch(axis) == getName())
          return verifyCounts(*this, getType());
  return emitOpError() << getNameAttr() << " is not an axis of any parameter";
}

LogicalResult StrideOp::verify() {
  if (std::cmp_greater_equal(getAxis(), getTensor().getType().getRank()))
    return emitOpError("has no axis ") << getAxis();
  if (isOnHost(*this) && !isa<BlockArgument>(getTensor()))
    return emitOpError("needs a parameter in an iron.op, whose views state their own strides");
  return verifyCounts(*this, getType());
}

LogicalResult RequireOp::verify() {
  if (!isOnHost(*this) && !isa_and_present<KernelOp>((*this)->getParentOp()))
    return emitOpError("expects parent op 'iron.kernel', or to be in an 'iron.op'");
  return success();
}

/// Fails unless the entry around `op` lists each of `values` for `name` in its `specializations`.
static LogicalResult verifyDeferred(Operation *op, StringAttr name, ArrayRef<Attribute> values) {
  auto entry = op->getParentOfType<EntryOp>();
  DictionaryAttr deferred = entry ? entry.getSpecializationsAttr() : nullptr;
  auto listed = deferred ? deferred.getAs<ArrayAttr>(name) : nullptr;
  if (!listed)
    return op->emitOpError() << name << " is not in 'specializations'";
  for (Attribute value : values)
    if (!llvm::is_contained(listed, value))
      return op->emitOpError() << name << " is never " << value;
  return success();
}

LogicalResult SettingInOp::verify() {
  return verifyDeferred(*this, getNameAttr(), getValues().getValue());
}

LogicalResult PresentOp::verify() {
  if (failed(verifyDeferred(*this, getNameAttr(), {})))
    return failure();
  // Once a kernel's parameters have become buffers, it has none to look among.
  auto entry = (*this)->getParentOfType<EntryOp>();
  if (!entry.getParameters().empty() && !entry.findParameter(getName()))
    return emitOpError() << getNameAttr() << " is not a tensor parameter";
  return success();
}

LogicalResult MayAliasOp::verify() {
  auto entry = dyn_cast_if_present<EntryOp>((*this)->getParentOp());
  if (!entry)
    return emitOpError("expects parent op 'iron.kernel' or 'iron.op'");
  for (StringAttr name : {getFirstAttr(), getSecondAttr()})
    if (ParameterAttr named = entry.findParameter(name); !named || named.getRole() == Role::Scalar)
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
  if (failed(verifyCounts(*this, getOperands().drop_front().getTypes())))
    return failure();
  return verifyView(*this, getSource().getType().getElementType());
}

} // namespace iron
