#include "iron/Analysis/Bounds/Notes.h"

using namespace mlir;

namespace iron::bounds {
namespace {

constexpr StringLiteral kUnsignedAttr = "iron.unsigned", kSpeculatedAttr = "iron.speculated";

struct Spelling {
  StringLiteral attribute;
  Note::Function function;
  size_t argumentCount;
};
constexpr Spelling kSpellings[] = {{"iron.range", Note::Function::Range, 3},
                                   {"iron.remainder", Note::Function::Remainder, 2},
                                   {"iron.left_shift", Note::Function::LeftShift, 2},
                                   {"iron.right_shift", Note::Function::RightShift, 2}};

bool isAlwaysUnsigned(Operation *op) {
  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    return compare.getPredicate() >= arith::CmpIPredicate::ult;
  return isa<arith::DivUIOp, arith::CeilDivUIOp, arith::RemUIOp, arith::MinUIOp, arith::MaxUIOp,
             arith::ShRUIOp, arith::ExtUIOp, arith::UIToFPOp>(op);
}

} // namespace

std::optional<Note> readNote(Operation *op) {
  if (!isa<UnrealizedConversionCastOp>(op) || op->getNumOperands() == 0 || !op->use_empty() ||
      !getElementTypeOrSelf(op->getOperand(0)).isInteger(32))
    return std::nullopt;
  for (const auto &[attribute, function, argumentCount] : kSpellings) {
    auto items = op->getAttrOfType<ArrayAttr>(attribute);
    if (!items || items.size() != argumentCount)
      continue;
    Note note{function, {}};
    unsigned next = 1;
    for (Attribute item : items)
      if (isa<UnitAttr>(item) && next < op->getNumOperands())
        note.arguments.push_back(op->getOperand(next++));
      else if (auto number = dyn_cast<IntegerAttr>(item); number && number.getType().isInteger(64))
        note.arguments.push_back(item);
    if (note.arguments.size() == argumentCount && next == op->getNumOperands())
      return note;
  }
  return std::nullopt;
}

Notes::Notes(KernelOp kernel) {
  kernel.walk([&](Operation *op) {
    if (std::optional<Note> note = readNote(op)) {
      byValue.insert_or_assign(op->getOperand(0), std::move(*note));
      return op->erase();
    }
    if (auto setting = dyn_cast_if_present<StringAttr>(op->removeDiscardableAttr(kSpeculatedAttr)))
      speculated[op] = setting;
    auto listed = dyn_cast_if_present<DenseI32ArrayAttr>(op->removeDiscardableAttr(kUnsignedAttr));
    for (OpOperand &operand : op->getOpOperands())
      if (isAlwaysUnsigned(op) ||
          (listed && llvm::is_contained(listed.asArrayRef(), operand.getOperandNumber())))
        unsignedOperands.insert(&operand);
  });
}

} // namespace iron::bounds
