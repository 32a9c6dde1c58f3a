#include "iron/Analysis/SkewedTiles.h"

#include "iron/Analysis/ControlFlow.h"
#include "iron/Analysis/Layouts.h"
#include "iron/Analysis/Scalars.h"

using namespace mlir;

namespace iron {
namespace {

/// Whole words need no packing, so their reads wait for nothing however they lie.
bool gainsBySkewing(LoadOp load) {
  auto tile = dyn_cast<RankedTensorType>(load.getType());
  auto view = load.getTensor().getDefiningOp<ViewOp>();
  if (!tile || !view || fastAxisOf(tile) + 1 != tile.getRank())
    return false;
  int64_t bytes = bytesOf(tile.getElementType()), width = sharesOf(tile).back().vector;
  if (bytes >= kWordBytes || width * bytes < 2 * kWordBytes || width * bytes > kMaxAccessBytes)
    return false;
  std::optional<int64_t> step = getConstantIntValue(view.getStrides().back());
  auto isUnaligned = [&](Value stride) { return knownMultiple(stride) % width != 0; };
  return !step || (*step == 1 && llvm::any_of(view.getStrides().drop_back(), isUnaligned));
}

} // namespace

SkewedTiles::SkewedTiles(KernelOp kernel) {
  if (kernel.getByAddress())
    return;
  SmallVector<LoadOp> prologues;
  SmallVector<Variable> variables;
  kernel.walk([&](Operation *op) {
    llvm::append_range(variables, variablesOf(op));
    if (auto load = dyn_cast<LoadOp>(op); load && gainsBySkewing(load)) {
      tiles.insert(load);
      if (!enclosingLoop(load))
        prologues.push_back(load);
    }
  });

  // Every variable counts, until a source of it is found not to.
  for (const Variable &variable : variables)
    tiles.insert_range(variable.values);
  for (size_t before = 0; before != tiles.size();) {
    before = tiles.size();
    for (const Variable &variable : variables)
      if (!llvm::all_of(variable.sources, [&](OpOperand *use) { return contains(use->get()); }))
        llvm::for_each(variable.values, [&](Value value) { tiles.erase(value); });
    for (LoadOp load : prologues) {
      std::optional<Variable> carrier = load->hasOneUse() && isa<scf::ForOp>(*load->user_begin())
                                            ? variableAssignedBy(*load->use_begin())
                                            : std::nullopt;
      if (!carrier || !contains(carrier->values.front()))
        tiles.erase(load);
    }
  }
}

} // namespace iron
