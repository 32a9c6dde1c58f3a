#include "iron/Analysis/DotChains.h"

#include "iron/Analysis/ControlFlow.h"

using namespace mlir;

namespace iron {
namespace {

/// Adds the tiles that are made from `tile`, element for element.
void addConsumers(Value tile, SetVector<Value> &tiles) {
  for (OpOperand &use : tile.getUses())
    if (isElementwise(use.getOwner()))
      tiles.insert(use.getOwner()->getResult(0));
    else if (std::optional<Variable> variable = variableAssignedBy(use))
      tiles.insert_range(variable->values);
}

/// Adds the tiles that `tile` is made from, element for element.
void addProducers(Value tile, SetVector<Value> &tiles) {
  Operation *op = tile.getDefiningOp();
  if (std::optional<Variable> variable = variableReadBy(tile))
    for (OpOperand *source : variable->sources)
      tiles.insert(source->get());
  else if (auto dot = dyn_cast_or_null<DotOp>(op))
    tiles.insert(dot.getAcc());
  else if (op && isElementwise(op))
    tiles.insert_range(
        llvm::make_filter_range(op->getOperands(), [](Value v) { return isTile(v.getType()); }));
}

} // namespace

DotChains::DotChains(KernelOp kernel, const CoordinateTiles &coordinateTiles) {
  kernel.walk([&](DotOp dot) {
    SetVector<Value> tiles;
    tiles.insert(dot);
    for (size_t next = 0; next < tiles.size(); ++next) {
      addConsumers(tiles[next], tiles);
      for (OpOperand &use : tiles[next].getUses())
        if (isa<DotOp>(use.getOwner()) && use.getOperandNumber() == 0) {
          feeding.insert(dot);
          fed.insert(use.getOwner());
        }
    }
    for (size_t next = 0; next < tiles.size(); ++next) {
      Value tile = tiles[next];
      around[tile].push_back(dot);
      addProducers(tile, tiles);
      // Two users of one constant or mask have nothing to do with each other.
      if (!coordinateTiles.contains(tile))
        addConsumers(tile, tiles);
    }
  });
}

} // namespace iron
