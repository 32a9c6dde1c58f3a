// A dot steps along the summed axis. At each step a thread reads its rows of the left operand into
// registers, and then multiplies each of its columns of the right by all of them.

#include "SharedOperand.h"
#include "iron/Analysis/ControlFlow.h"

#include <numeric>

using namespace mlir;

namespace iron {
namespace {

bool sharesLoopWithDot(DotOp dot) {
  Operation *loop = enclosingLoop(dot);
  return loop && loop->walk([&](DotOp other) -> WalkResult { return success(other == dot); })
                     .wasInterrupted();
}

class DotEmitter {
public:
  DotEmitter(Distributor &state, DotOp dot)
      : state(state), emit(state.emit), dot(dot), share(state.shareOf(dot)) {
    if (FragmentLayoutAttr layout = share.fragments()) {
      step = layout.getShape().getK();
      return;
    }
    int64_t widest = hasBytes(0) && hasBytes(1) ? kWordBytes : 1;
    for (unsigned side : {0, 1})
      if (isContiguousAlongSum(side))
        widest = std::max(widest, kMaxAccessBytes / bytesOf(elementOf(side)));
    step = std::gcd(dot.getDepth(), widest);
  }

  void accumulateInto(Value accumulator) {
    auto [first, end] = dot.getSummedRange();
    int64_t steps = (end - first) / step;
    firstDepth = first;
    for (unsigned side : {0, 1})
      shared.emplace_back(state, dot, side, steps, termsAStep());
    int64_t unrolled = stepsToUnroll(steps), length = unrolled != 0 ? unrolled : steps;
    auto emitPart = [&](Num part) {
      emitRounds(accumulator, part * length, length, unrolled != 0);
    };
    emit.repeat(steps / length, emitPart, /*unroll=*/false);
  }

private:
  /// The factors of one row or column for one step.
  using Terms = Elements;

  TypedValue<StageType> operand(unsigned side) {
    return cast<TypedValue<StageType>>(dot->getOperand(side));
  }
  bool isContiguousAlongSum(unsigned side) {
    return operand(side).getType().getContiguousAxis() != side;
  }
  Type elementOf(unsigned side) { return operand(side).getType().getElementType(); }
  bool hasBytes(unsigned side) { return elementOf(side).isInteger(8); }
  bool packsBytes() { return hasBytes(0) && hasBytes(1) && step % kWordBytes == 0; }
  int64_t held(unsigned side) const { return share.axis(side).held(); }

  int64_t termsAStep() {
    if (share.fragments())
      return 1;
    return packsBytes() ? step / kWordBytes : step;
  }

  /// The most that divide `steps`, are whole rounds, and stay within the schedule's limit; or 0.
  int64_t stepsToUnroll(int64_t steps) {
    if (share.fragments())
      return steps;
    int64_t round = std::max(shared[0].roundLength(), shared[1].roundLength());
    int64_t limit = state.kernel.getSchedule().getUnrollLimit(), most = steps;
    // Dots in one loop share the instruction cache with the work between them. Even short ones run
    // faster there as loops.
    if (!state.kernel.getThreads() && sharesLoopWithDot(dot)) {
      limit /= 4;
      most = std::max(steps / 2, round);
    }
    int64_t count = std::min(limit / (termsAStep() * held(0) * held(1)), most);
    for (; count > 0; --count)
      if (steps % count == 0 && count % round == 0)
        break;
    return count;
  }

  Type termType(unsigned side) {
    FragmentLayoutAttr layout = share.fragments();
    if (!layout)
      return dot.getType().getElementType();
    FragmentShapeAttr shape = layout.getShape();
    return side == 0 ? emit.getType<FragmentType>(shape.getM(), shape.getK(), shape.getOperand(),
                                                  FragmentUse::Lhs)
                     : emit.getType<FragmentType>(shape.getK(), shape.getN(), shape.getOperand(),
                                                  FragmentUse::Rhs);
  }

  Terms asTerms(ArrayRef<Value> elements) {
    Terms terms;
    Type sum = dot.getType().getElementType();
    if (packsBytes()) {
      auto words = VectorType::get({step / kWordBytes}, sum);
      return emit.unpack(emit.create<vector::BitCastOp>(words, emit.pack(elements)));
    }
    for (Value element : elements) {
      if (element.getType() != sum)
        element = sum.isF32() ? emit.make<arith::ExtFOp>(sum, element)
                              : emit.make<arith::ExtSIOp>(sum, element);
      terms.push_back(element);
    }
    return terms;
  }

  /// The terms of each row (side 0) or column (side 1) in one repeat's vector, at step `index`.
  SmallVector<Terms> termsAt(unsigned side, Num repeat, Num index) {
    return shared[side].roundLength() > 1 ? shared[side].trade(repeat, index)
                                          : readOperand(side, repeat, index);
  }

  SmallVector<Terms> readOperand(unsigned side, Num repeat, Num index) {
    Index depth = Index(index) * step + firstDepth;
    if (Value held = dot->getOperand(side); isTile(held.getType()))
      return {state.readerOf(held)({{{Index(repeat)}, {depth / step}}})};
    Index first = share.coordinate(side, {Index(repeat)});
    auto at = [&](int64_t across, int64_t along) {
      SmallVector<Index> coordinates(2, depth + along);
      coordinates[side] = first + across;
      return coordinates;
    };
    if (auto fragment = dyn_cast<FragmentType>(termType(side)))
      return {{loadFragment(state, operand(side), at(0, 0), fragment)}};

    int64_t vector = share.axis(side).vector;
    SmallVector<Elements> lines(vector);
    if (isContiguousAlongSum(side)) {
      for (int64_t across = 0; across < vector; ++across)
        lines[across] = readStage(state, operand(side), at(across, 0), 1 - side, step);
    } else {
      for (int64_t along = 0; along < step; ++along)
        for (auto [line, element] :
             llvm::zip(lines, readStage(state, operand(side), at(0, along), side, vector)))
          line.push_back(element);
    }
    return llvm::map_to_vector(lines, [&](const Elements &line) { return asTerms(line); });
  }

  Value multiplyAdd(Value lhs, Value rhs, Value sum) {
    if (share.fragments())
      return emit.create<FragmentDotOp>(lhs, rhs, sum);
    if (packsBytes())
      return emit.create<PackedDotOp>(lhs, rhs, sum);
    if (sum.getType().isF32())
      return emit.create<math::FmaOp>(lhs, rhs, sum);
    return emit(lhs) * rhs + sum;
  }

  /// Emits `count` steps from `first`, in a loop for each length of round below `longest`.
  void emitRounds(Value accumulator, Num first, int64_t count, bool unroll,
                  int64_t longest = INT64_MAX) {
    int64_t length = 1;
    for (const SharedOperand &operand : shared)
      if (operand.roundLength() < longest)
        length = std::max(length, operand.roundLength());
    auto emitRound = [&](Num round) {
      Num start = first + round * length;
      if (length == 1)
        return emitStep(accumulator, start);
      for (unsigned side : {0, 1})
        if (shared[side].roundLength() == length)
          shared[side].startRound(
              start, [&](Num repeat, Num index) { return readOperand(side, repeat, index); });
      emitRounds(accumulator, start, length, unroll, length);
    };
    emit.repeat(count / length, emitRound, unroll);
  }

  void emitStep(Value accumulator, Num index) {
    int64_t terms = termsAStep(), vector = share.axis(0).vector;
    Type lhsType = termType(0);
    Value rows = emit.create<AllocOp>(
        emit.getType<ArrayType>(held(0) * terms, lhsType, Space::Private), nullptr);
    auto slot = [&](Num repeat, int64_t row, int64_t term) {
      return repeat * (vector * terms) + (row * terms + term);
    };

    emit.repeat(share.axis(0).repeats, [&](Num repeat) {
      for (auto [row, line] : llvm::enumerate(termsAt(0, repeat, index)))
        for (auto [term, value] : llvm::enumerate(line))
          emit.create<WriteOp>(value, rows,
                               slot(repeat, static_cast<int64_t>(row), static_cast<int64_t>(term)));
    });

    emit.repeat(share.axis(1).repeats, [&](Num columnRepeat) {
      SmallVector<Terms> columns = termsAt(1, columnRepeat, index);
      emit.repeat(share.axis(0).repeats, [&](Num rowRepeat) {
        for (int64_t row = 0; row < vector; ++row) {
          Run run{{{Index(rowRepeat), row}, {Index(columnRepeat)}}, 1, std::ssize(columns)};
          Elements partial = share.read(accumulator, run);
          for (int64_t term = 0; term < terms; ++term) {
            Value lhs = emit.create<ReadOp>(lhsType, rows, slot(rowRepeat, row, term));
            for (auto [sum, column] : llvm::zip(partial, columns))
              sum = multiplyAdd(lhs, column[term], sum);
          }
          share.write(accumulator, run, partial);
        }
      });
    });
  }

  Distributor &state;
  Emitter &emit;
  DotOp dot;
  Share share;
  /// Elements of the summed axis in one step.
  int64_t step = 1;
  /// Where on that axis step 0 is.
  int64_t firstDepth = 0;
  SmallVector<SharedOperand, 2> shared;
};

} // namespace

void distribute(Distributor &state, DotOp op) {
  Value accumulator = state.takeArray(op.getAccMutable());
  DotEmitter(state, op).accumulateInto(accumulator);
  state.define(op, accumulator);
}

} // namespace iron
