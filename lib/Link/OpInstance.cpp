// An op's variants: the paths of its tuned candidates, and then those of each candidate in order.

#include "Instance.h"

#include "Signature.h"
#include "iron/Conversion/OpToRecipes.h"
#include "iron/Manifest/Error.h"

using namespace mlir;

namespace iron {
namespace {

/// Shapes alone must tell a call's path.
bool canBeARule(const rt::Expression &condition) {
  return !condition.reads(rt::Reference::Kind::Stride) &&
         !condition.reads(rt::Reference::Kind::Offset);
}

class OpInstance : public Instance {
public:
  OpInstance(LinkState &state, Description given)
      : Instance(state, std::move(given)), candidates(description.tunings.size()) {
    candidates[0].isWanted = true;
    wantsAll = !state.options.isPartial;
  }

  LogicalResult advance() override {
    for (auto [index, candidate] : llvm::enumerate(candidates)) {
      if (candidate.paths || !(candidate.isWanted || wantsAll))
        continue;
      size_t known = reports.size();
      FailureOr<std::vector<rt::Variant>> paths = compile(index);
      if (failed(paths) && (index == 0 || !state.options.isPartial))
        return failure();
      for (Report &report : llvm::drop_begin(reports, known))
        if (report.severity == Report::Severity::Error)
          report.severity = Report::Severity::Obstacle;
      candidate.paths = std::move(paths).value_or(std::vector<rt::Variant>());
    }

    variants.clear();
    for (const TunedCandidate &tuned : description.tuned)
      // An op's variant has no tier, so it cannot leave a higher one to the defaults.
      if (tuned.table->tier >= tuned.member->tier.value_or(tuned.table->tier))
        listTuned(tuned);
    bool competes =
        candidates.size() > 1 && llvm::any_of(state.options.targets.devices, machineFor);
    for (size_t index = 0, firstDefault = variants.size(); index < candidates.size(); ++index) {
      for (ListedVariant &path : pathsOf(index)) {
        path.variant.isRival = competes && variants.size() > firstDefault;
        list(std::move(path));
      }
    }
    return success();
  }

private:
  struct CandidatePaths {
    bool isWanted = false;
    std::optional<std::vector<rt::Variant>> paths;
  };

  FailureOr<std::vector<rt::Variant>> compile(size_t index) {
    EntryOp parsed = index ? state.parse(description.number, index, reports) : description.first;
    if (!parsed)
      return failure();
    FailureOr<std::vector<rt::Variant>> paths = pathsIn(parsed);
    for (Report &report : state.workspace.takeReports()) {
      report.candidate = index;
      reports.push_back(std::move(report));
    }
    if (failed(paths) && index > 0)
      parsed.erase();
    return paths;
  }

  FailureOr<std::vector<rt::Variant>> pathsIn(EntryOp candidate) const try {
    auto op = dyn_cast<HostOp>(candidate.getOperation());
    if (!op || !haveSameSignature(candidate, description.first))
      return candidate.emitError("tuning candidates must have the same parameters");
    FailureOr<std::vector<rt::Variant>> paths = compileOp(op);
    if (succeeded(paths))
      for (rt::Variant &path : *paths) {
        path.tier = rt::tierName(rt::Tier::Plain);
        describeSettings(path, candidate);
      }
    return paths;
  } catch (const rt::Error &error) {
    return candidate.emitError(error.what());
  }

  std::vector<ListedVariant> pathsOf(size_t index) {
    CandidatePaths &candidate = candidates[index];
    if (!candidate.paths)
      return {{.variant = pendingVariant(), .isWanted = &candidate.isWanted}};
    std::vector<ListedVariant> paths;
    for (const rt::Variant &path : *candidate.paths)
      paths.push_back({path});
    return paths;
  }

  void listTuned(const TunedCandidate &tuned) {
    for (ListedVariant &path : pathsOf(tuned.index)) {
      restrict(path.variant, tuned);
      // A call that this tuning would refuse is left to the defaults.
      for (const rt::Check &check : path.variant.checks)
        if (canBeARule(check.condition))
          path.variant.rules.push_back(check.condition);
      list(std::move(path));
    }
  }

  std::vector<CandidatePaths> candidates;
};

} // namespace

std::unique_ptr<Instance> makeOpInstance(LinkState &state, Instance::Description description) {
  return std::make_unique<OpInstance>(state, std::move(description));
}

} // namespace iron
