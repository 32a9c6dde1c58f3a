// One operand of a dot, traded between the lanes that need the same rows or columns of it.
//
// A round is as many steps along the summed axis as there are such lanes. Each lane reads one of
// those steps from shared memory, and at every step all take their terms from the lane that read
// it.

#ifndef IRON_LIB_CONVERSION_TILESTOTHREADS_SHAREDOPERAND_H
#define IRON_LIB_CONVERSION_TILESTOTHREADS_SHAREDOPERAND_H

#include "Distributor.h"

namespace iron {

class SharedOperand {
public:
  /// The terms of each row or column in one repeat's vector.
  using Lines = llvm::SmallVector<Elements>;

  /// For the left operand (side 0) or the right of a dot of `steps` steps, each with `terms` terms.
  SharedOperand(Distributor &state, DotOp dot, unsigned side, int64_t steps, int64_t terms);

  /// The steps in a round: a power of two, and 1 if nothing is traded.
  int64_t roundLength() const { return lanes; }

  /// Reads this lane's step of the round that starts at step `first`.
  void startRound(Num first, llvm::function_ref<Lines(Num repeat, Num step)> read);

  /// One repeat's terms at a step of the current round.
  Lines trade(Num repeat, Num step) const;

private:
  Num slot(Num repeat, int64_t line, int64_t term) const {
    return repeat * (share.vector * terms) + (line * terms + term);
  }

  Emitter &emit;
  AxisShare share;
  mlir::Type termType;
  int64_t terms, width;
  /// How many lanes trade, and how far apart their numbers are.
  int64_t lanes = 1, stride = 1;
  mlir::Value held;
};

} // namespace iron

#endif
