// Makes a short list of what a search finds, since the host pays for each check.

#include "iron/Analysis/Bounds/Checks.h"

#include "Rules.h"
#include "Search.h"
#include "Widening.h"

using namespace mlir;

namespace iron::bounds {
namespace {

constexpr int64_t kWeightOfACondition = 20;
/// Of all of a kernel's checks. Each variant has their text, and each new shape works them out.
constexpr int64_t kMaxExactWeight = 600;

bool covers(const Check &check, const Check &other) {
  return ArrayRef(other.conditions).take_front(check.conditions.size()).equals(check.conditions) &&
         (other.reach - check.reach).most() <= other.limit - check.limit;
}

bool anyCovers(ArrayRef<Check> checks, const Check &other) {
  return llvm::any_of(checks, [&](const Check &each) { return covers(each, other); });
}

std::vector<Check> withoutImplied(ArrayRef<Check> checks) {
  std::vector<Check> kept;
  for (const Check &check : checks) {
    if (anyCovers(kept, check))
      continue;
    std::erase_if(kept, [&](const Check &old) { return covers(check, old); });
    kept.push_back(check);
  }
  return kept;
}

std::vector<Check> condensed(ArrayRef<Check> found) {
  std::vector<Check> checks = withoutImplied(found);
  int64_t weight = 0;
  for (const Check &check : checks)
    weight += check.reach.weight();
  if (weight <= kMaxExactWeight)
    return checks;
  for (Check &check : checks) {
    check.reach = shortened(check.reach);
    check.message = overflowMessage();
  }
  return withoutImplied(checks);
}

/// Without its innermost conditions, a check refuses more calls, but can be written out.
void dropLongConditions(Check &check) {
  int64_t weight = check.reach.weight();
  auto isTooLong = [&](const Term &condition) {
    weight += condition.weight() + kWeightOfACondition;
    return weight > kMaxWeight;
  };
  std::vector<Term> &conditions = check.conditions;
  conditions.erase(std::ranges::find_if(conditions, isTooLong), conditions.end());
}

/// What a kernel needs if the device works out the grid's extents, which it does to swizzle them.
std::vector<Check> checksWithGrid(KernelOp kernel, const Notes &notes, const DeviceUses &uses) {
  DeviceUses withGrid(kernel, /*readsGrid=*/true);
  bool hasRows = false, mayOverflow = false;
  for (Operation *op : withGrid.ops) {
    hasRows |= isa<GridOp>(op) && op->getNumOperands() >= 2;
    mayOverflow |=
        !uses.ops.contains(op) && !isa<GridOp, DimOp, arith::ConstantOp>(op) && !neverGrows(op);
  }
  if (!hasRows || !mayOverflow)
    return {};
  Findings found = search(kernel, notes, withGrid);
  if (found.unboundedPower)
    return {Check{1, 0, {}, "the host cannot check the grid's size"}};
  return condensed(found.checks);
}

} // namespace

bool Check::refuses(function_ref<int64_t(StringRef)> valueOfInput) const {
  return reach.evaluate(valueOfInput) > limit &&
         llvm::all_of(conditions, [&](auto &each) { return each.evaluate(valueOfInput) != 0; });
}

StringRef Check::findSetting() const {
  StringRef name = speculatedOn.empty() ? reach.findSetting() : speculatedOn;
  for (const Term &condition : conditions)
    name = name.empty() ? condition.findSetting() : name;
  return name;
}

FailureOr<std::vector<Check>> findChecks(KernelOp kernel, bool isSwizzled) {
  Notes notes(kernel);
  DeviceUses uses(kernel, /*readsGrid=*/false);
  Findings found = search(kernel, notes, uses);
  if (found.unboundedPower) {
    InFlightDiagnostic error = found.unboundedPower->emitError(
        "this power of a dimension may overflow i32, and the host cannot check it");
    error.attachNote() << "convert the base with .astype(iron.i64), or to iron.u32 for it to wrap";
    return error;
  }
  std::vector<Check> checks = condensed(found.checks);
  if (isSwizzled) {
    std::vector<Check> more = checksWithGrid(kernel, notes, uses);
    std::erase_if(more, [&](const Check &check) { return anyCovers(checks, check); });
    llvm::append_range(checks, more);
  }
  llvm::for_each(checks, dropLongConditions);
  return checks;
}

} // namespace iron::bounds
