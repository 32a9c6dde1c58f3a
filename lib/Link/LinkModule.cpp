// Links IR that is all there already.

#include "Signature.h"
#include "iron/Link/Linker.h"
#include "iron/Manifest/Error.h"

using namespace mlir;

namespace iron {
namespace {

std::string print(Operation *op, OpPrintingFlags flags) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  op->print(stream, flags.useLocalScope().printGenericOpForm());
  return text;
}

/// Entries of one name and the same settings are the candidates of an instance.
class ModuleProgram : public Program {
public:
  LogicalResult read(ModuleOp module) {
    llvm::MapVector<std::tuple<StringRef, Attribute, Attribute>, size_t> numbers;
    for (Operation &op : module.getOps()) {
      auto entry = dyn_cast<EntryOp>(op);
      if (!entry)
        return op.emitOpError("is not an iron.kernel or an iron.op");
      auto [known, isNew] = numbers.insert(
          {{entry.getEntry(), entry.getConstantsAttr(), entry.getSpecializationsAttr()},
           candidates.size()});
      if (isNew) {
        candidates.emplace_back();
        unread.emplace_back();
      }
      candidates[known->second].push_back(entry);
      try {
        unread[known->second].push_back(valuesOf(entry.getTuningAttr()));
      } catch (const rt::Error &error) {
        return op.emitError(error.what());
      }
    }
    if (candidates.empty())
      return emitError(module.getLoc(), "there is no iron.kernel here");
    return success();
  }

  std::vector<Instance> takeNew() override { return std::exchange(unread, {}); }

  std::optional<Candidate> candidate(size_t instance, size_t index) override {
    std::lock_guard lock(mutex); // The context need not be safe in threads.
    EntryOp entry = candidates[instance][index];
    return Candidate{print(entry, OpPrintingFlags().enableDebugInfo()), print(entry, {})};
  }

private:
  std::vector<std::vector<EntryOp>> candidates;
  std::vector<Instance> unread;
  std::mutex mutex;
};

Location locationOf(const Message &message, MLIRContext *context) {
  SmallVector<Location> frames;
  for (const Place &place : message.places)
    frames.push_back(FileLineColRange::get(context, place.file, place.line, place.column,
                                           place.endLine, place.endColumn));
  if (frames.size() < 2)
    return frames.empty() ? UnknownLoc::get(context) : frames[0];
  return CallSiteLoc::get(frames[0], ArrayRef(frames).drop_front());
}

void emit(const Report &report, MLIRContext *context) {
  const Message &main = report.messages.at(0);
  Location location = locationOf(main, context);
  InFlightDiagnostic diagnostic = report.severity == Report::Severity::Error
                                      ? emitError(location, main.text)
                                      : emitWarning(location, main.text);
  for (const Message &note : llvm::drop_begin(report.messages))
    diagnostic.attachNote(note.places.empty() ? location : locationOf(note, context)) << note.text;
}

} // namespace

FailureOr<rt::Bundle> link(ModuleOp module, LinkOptions options) {
  ModuleProgram program;
  if (failed(program.read(module)))
    return failure();
  Linker linker(program, std::move(options));
  bool isLinked = succeeded(linker.start()) && succeeded(linker.compileAll());
  for (const Report &report : linker.takeReports())
    emit(report, module.getContext());
  if (!isLinked)
    return failure();
  return linker.bundle();
}

} // namespace iron
