// A schedule as a tuning file holds it: named integers, booleans and strings. Errors are sentences
// for the file's owner, which name the field.

#ifndef IRON_DIALECT_SCHEDULEFIELDS_H
#define IRON_DIALECT_SCHEDULEFIELDS_H

#include "iron/Dialect/Dialect.h"

#include "llvm/Support/Error.h"

namespace iron {

/// The most that a count in a schedule may be.
constexpr int64_t kMaxScheduleCount = 1 << 16;

/// Makes `#iron.schedule<threads = 64, prefetch = all>` of `{threads = 64, prefetch = "all"}`.
/// It silences the context's diagnostics meanwhile, so no other thread may be compiling in it.
llvm::Expected<ScheduleAttr> scheduleFromFields(mlir::DictionaryAttr fields);

/// The fields that mean what the `choices` of a file of version 1 did. Those had other names, and
/// could be any integers.
llvm::Expected<mlir::DictionaryAttr> fieldsFromVersion1(mlir::DictionaryAttr choices);

} // namespace iron

#endif
