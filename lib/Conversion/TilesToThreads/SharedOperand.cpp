#include "SharedOperand.h"

#include <numeric>

using namespace mlir;

namespace iron {

SharedOperand::SharedOperand(Distributor &state, DotOp dot, unsigned side, int64_t steps,
                             int64_t terms)
    : emit(state.emit), share(sharesOf(dot.getType())[side]),
      termType(dot.getType().getElementType()), terms(terms),
      width(shuffleWidth(state.kernel.getTargetAttr())) {
  if (!state.kernel.getSchedule().getShuffleOperands())
    return;
  // Lanes that differ only along the accumulator's other axis have the same lines.
  Digit across = sharesOf(dot.getType())[1 - side].lanes;
  stride = across.stride;
  lanes = std::gcd(std::clamp<int64_t>(width / stride, 1, across.count), steps);
}

void SharedOperand::startRound(Num first, function_ref<Lines(Num, Num)> read) {
  if (lanes == 1)
    return;
  held = emit.create<AllocOp>(
      emit.getType<ArrayType>(share.held() * terms, termType, Space::Private), nullptr);
  Num step = first + ((emit.make<ThreadIdOp>() >> llvm::Log2_64(stride)) & (lanes - 1));
  emit.repeat(share.repeats, [&](Num repeat) {
    Lines lines = read(repeat, step);
    for (int64_t line = 0; line < share.vector; ++line)
      for (int64_t term = 0; term < terms; ++term)
        emit.create<WriteOp>(lines[line][term], held, slot(repeat, line, term));
  });
}

SharedOperand::Lines SharedOperand::trade(Num repeat, Num step) const {
  Num firstLane = emit.make<ThreadIdOp>() & ((width - 1) & ~((lanes - 1) * stride));
  Num reader = firstLane + (step & (lanes - 1)) * stride;
  Lines lines(share.vector);
  for (int64_t line = 0; line < share.vector; ++line)
    for (int64_t term = 0; term < terms; ++term) {
      Value own = emit.create<ReadOp>(termType, held, slot(repeat, line, term));
      lines[line].push_back(emit.create<ShuffleOp>(own, reader, false));
    }
  return lines;
}

} // namespace iron
