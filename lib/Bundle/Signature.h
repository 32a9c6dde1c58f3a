// What a kernel tells its callers, in the manifest's terms.

#ifndef IRON_LIB_BUNDLE_SIGNATURE_H
#define IRON_LIB_BUNDLE_SIGNATURE_H

#include "iron/Dialect/Dialect.h"
#include "iron/Manifest/Manifest.h"

namespace iron {

/// Fails, with a diagnostic, on a value that is not a string, number or boolean.
mlir::FailureOr<rt::ValueMap> valuesOf(KernelOp kernel, mlir::DictionaryAttr attributes);

/// The attribute that declares the quantised formats of a kernel's tensors, which are words in the
/// IR: `formats = {q8_0 = {block = 32, row_words = "K // 4 + cdiv(K, 256) * 4"}}`.
constexpr llvm::StringLiteral kFormatsAttr = "formats";

/// Adds the kernel's formats, or checks them against those of the same names.
mlir::LogicalResult mergeFormats(rt::Formats &formats, KernelOp kernel);

/// Gives a new entry the kernel's parameters, or checks those of an old one against them, and
/// notes the kernel's constants among their values.
mlir::LogicalResult mergeSignature(rt::Entry &entry, KernelOp kernel);

} // namespace iron

#endif
