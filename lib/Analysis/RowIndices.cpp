#include "iron/Analysis/RowIndices.h"

#include "iron/Analysis/Layouts.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace iron {
namespace {

/// Values that share operands would take exponential time, were visits not limited.
constexpr int kMaxVisits = 256;

using Step = std::optional<int64_t>;

/// What `tile` grows by from each element to the next along `axis`, if that is known.
Step stepAlong(Value tile, unsigned axis, int &visitsLeft) {
  if (!isTile(tile.getType()) || tileType(tile).getDimSize(axis) == 1)
    return 0;
  Operation *op = tile.getDefiningOp();
  if (!op || --visitsLeft < 0)
    return std::nullopt;
  auto ofOperand = [&](unsigned index, unsigned along) {
    return stepAlong(op->getOperand(index), along, visitsLeft);
  };
  return TypeSwitch<Operation *, Step>(op)
      .Case([](IotaOp) { return 1; })
      .Case<SplatOp, BroadcastOp, ConvertLayoutOp>([&](auto) { return ofOperand(0, axis); })
      .Case([&](ExpandDimsOp expand) { return ofOperand(0, axis - (axis > expand.getAxis())); })
      .Case([&](SqueezeOp squeeze) { return ofOperand(0, axis + (axis >= squeeze.getAxis())); })
      .Case([&](TransposeOp transpose) { return ofOperand(0, transpose.getPermutation()[axis]); })
      .Case<arith::AddIOp, arith::SubIOp>([&](auto) -> Step {
        Step lhs = ofOperand(0, axis), rhs = ofOperand(1, axis);
        if (!lhs || !rhs)
          return std::nullopt;
        return isa<arith::AddIOp>(op) ? *lhs + *rhs : *lhs - *rhs;
      })
      .Default([&](Operation *) -> Step {
        auto stays = [&](unsigned index) { return ofOperand(index, axis) == 0; };
        if ((isElementwise(op) || isa<GatherOp>(op)) &&
            llvm::all_of(llvm::seq(op->getNumOperands()), stays))
          return 0;
        return std::nullopt;
      });
}

bool areRows(ValueRange indices) {
  if (indices.empty() || !isTile(indices.back().getType()))
    return false;
  unsigned last = tileType(indices.back()).getRank() - 1;
  auto step = [&](Value index) {
    int visitsLeft = kMaxVisits;
    return stepAlong(index, last, visitsLeft);
  };
  return step(indices.back()) == 1 &&
         llvm::all_of(indices.drop_back(), [&](Value index) { return step(index) == 0; });
}

} // namespace

bool indexesRows(Operation *op) {
  return TypeSwitch<Operation *, bool>(op)
      .Case<GatherOp, ScatterOp>([](auto access) { return areRows(access.getIndices()); })
      .Default([](Operation *) { return false; });
}

bool isLoaded(Value tile) {
  Operation *op = tile.getDefiningOp();
  return isa_and_nonnull<LoadOp, GatherOp>(op) && (isa<LoadOp>(op) || indexesRows(op));
}

bool isStored(Value tile) {
  return llvm::any_of(tile.getUsers(), [&](Operation *user) {
    return (isa<StoreOp>(user) || indexesRows(user)) && user->getOperand(0) == tile;
  });
}

} // namespace iron
