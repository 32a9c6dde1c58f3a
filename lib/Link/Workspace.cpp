#include "iron/Link/Workspace.h"

#include "iron/Pipelines/Pipelines.h"

#include "mlir/Parser/Parser.h"

using namespace mlir;

namespace iron {

std::vector<Place> placesOf(Location location) {
  std::vector<Place> places;
  auto add = [&](Location frame) {
    if (auto range = frame->findInstanceOf<FileLineColRange>())
      places.push_back({range.getFilename().str(), range.getStartLine(), range.getStartColumn(),
                        range.getEndLine(), range.getEndColumn()});
  };
  while (auto call = location->findInstanceOf<CallSiteLoc>()) {
    add(call.getCallee());
    location = call.getCaller();
  }
  add(location);
  return places;
}

Workspace::Workspace() : context(MLIRContext::Threading::DISABLED) {
  DialectRegistry registry;
  registerDialects(registry);
  context.appendDialectRegistry(registry);
  context.loadDialect<IronDialect>();
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) {
    bool isError = diagnostic.getSeverity() == DiagnosticSeverity::Error;
    if (!isError && diagnostic.getSeverity() != DiagnosticSeverity::Warning)
      return;
    Report &report = reports.emplace_back();
    report.severity = isError ? Report::Severity::Error : Report::Severity::Warning;
    report.messages.push_back({diagnostic.str(), placesOf(diagnostic.getLocation())});
    for (Diagnostic &note : diagnostic.getNotes())
      report.messages.push_back({note.str(), placesOf(note.getLocation())});
  });
  parsed = ModuleOp::create(UnknownLoc::get(&context));
}

EntryOp Workspace::parse(StringRef text) {
  OwningOpRef<ModuleOp> source = parseSourceString<ModuleOp>(text, &context);
  if (!source)
    return nullptr;
  if (!llvm::hasSingleElement(*source->getBody()) || !isa<EntryOp>(source->getBody()->front())) {
    source->emitError("a candidate must be one iron.kernel or iron.op");
    return nullptr;
  }
  Operation &entry = source->getBody()->front();
  entry.moveBefore(parsed->getBody(), parsed->getBody()->end());
  return cast<EntryOp>(entry);
}

} // namespace iron
