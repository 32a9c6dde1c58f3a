// The syntax and the checks that kernels and ops share.

#ifndef IRON_LIB_DIALECT_ENTRIES_H
#define IRON_LIB_DIALECT_ENTRIES_H

#include "iron/Dialect/Dialect.h"

namespace iron {

/// Parses `keyword value`, if it comes next, as the attribute of that name.
template <typename Attr>
mlir::ParseResult parseClause(mlir::OpAsmParser &parser, mlir::OperationState &state,
                              llvm::StringRef keyword) {
  Attr value;
  if (failed(parser.parseOptionalKeyword(keyword)))
    return mlir::success();
  return parser.parseAttribute(value, keyword, state.attributes);
}

/// Parses `in`, `out`, `inout` or `scalar`.
mlir::ParseResult parseRole(mlir::OpAsmParser &parser, Role &role);

/// The head is `private @name(parameters) constants {...} specializations {...} tuning {...}`.
mlir::ParseResult parseEntryHead(mlir::OpAsmParser &parser, mlir::OperationState &state,
                                 llvm::SmallVectorImpl<mlir::OpAsmParser::Argument> &arguments);
void printEntryHead(mlir::OpAsmPrinter &printer, EntryOp entry);

/// The body is `attributes {...} { ... }`. `printed` names attributes that have clauses of their
/// own.
mlir::ParseResult parseEntryBody(mlir::OpAsmParser &parser, mlir::OperationState &state,
                                 llvm::ArrayRef<mlir::OpAsmParser::Argument> arguments);
void printEntryBody(mlir::OpAsmPrinter &printer, EntryOp entry,
                    llvm::SmallVector<llvm::StringRef> printed);

void nameArguments(mlir::Region &body, mlir::ArrayAttr parameters,
                   mlir::OpAsmSetValueNameFn setName);

mlir::LogicalResult verifyEntry(EntryOp entry);

} // namespace iron

#endif
