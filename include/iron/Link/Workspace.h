// An MLIR context for one thread, which keeps its diagnostics as reports.

#ifndef IRON_LINK_WORKSPACE_H
#define IRON_LINK_WORKSPACE_H

#include "iron/Dialect/Dialect.h"
#include "iron/Link/Report.h"

namespace iron {

/// Innermost first, where the location is a chain of calls.
std::vector<Place> placesOf(mlir::Location location);

class Workspace {
public:
  Workspace();

  /// Parses and verifies one kernel or op, which lasts until `clear`. Null on failure.
  EntryOp parse(llvm::StringRef text);
  /// Holds all that was parsed.
  mlir::ModuleOp module() { return *parsed; }
  void clear() { parsed->getBody()->clear(); }
  std::vector<Report> takeReports() { return std::exchange(reports, {}); }

  mlir::MLIRContext context;

private:
  mlir::OwningOpRef<mlir::ModuleOp> parsed;
  std::vector<Report> reports;
};

} // namespace iron

#endif
