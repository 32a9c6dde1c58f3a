// What a kernel or an op tells its callers, in the manifest's terms.

#ifndef IRON_LIB_LINK_SIGNATURE_H
#define IRON_LIB_LINK_SIGNATURE_H

#include "iron/Dialect/Dialect.h"
#include "iron/Manifest/Manifest.h"

namespace iron {

/// On an op's first candidate: its consts, in the order that its entry lists them. Without it they
/// are in the order of their names.
constexpr llvm::StringLiteral kConstOrderAttr = "iron.const_order";

/// These throw rt::Error for what is not a string, number or boolean. A dictionary may be null.
rt::Value settingOf(mlir::Attribute attribute);
rt::ValueMap valuesOf(mlir::DictionaryAttr attributes);
mlir::DictionaryAttr dictionaryOf(const rt::ValueMap &values, mlir::MLIRContext &context);

/// The position of each is its SpecId.
std::vector<rt::Specialization> specializationsOf(mlir::DictionaryAttr lists);

/// Sets a variant's constants, specialisations and tuning. Throws as settingOf does.
void describeSettings(rt::Variant &variant, EntryOp instance);

/// Whether two candidates can belong to one instance.
bool haveSameSignature(EntryOp a, EntryOp b);

/// An entry with the instance's name, parameters and consts, and no variants. Throws rt::Error.
rt::Entry entryOf(EntryOp instance);

/// Adds the instance's entry and formats to a manifest, or checks them against those of the same
/// names, and notes the values of its consts. Returns the entry's position. Throws rt::Error.
size_t declare(rt::Manifest &manifest, EntryOp instance);

} // namespace iron

#endif
