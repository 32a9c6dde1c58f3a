// Writes scalar arithmetic and structured control flow as ordinary C++ expressions.

#ifndef IRON_DIALECT_EMITTER_H
#define IRON_DIALECT_EMITTER_H

#include "iron/Dialect/Dialect.h"

namespace iron {

class Emitter;

/// A scalar or tile whose operators emit `arith` ops. A number or scalar beside it takes its type.
/// Integers compare as signed and shift right as unsigned; the named methods do the rest.
class Num {
public:
  Num(Emitter &emitter, mlir::Value value) : emitter(&emitter), value(value) {}
  operator mlir::Value() const { return value; }
  mlir::Type type() const { return value.getType(); }
  Emitter &builder() const { return *emitter; }

  /// The other side of an operator: a value or a number.
  class Operand {
  public:
    Operand(mlir::Value value) : value(value) {}
    Operand(const Num &num) : value(num.value) {}
    template <typename T>
      requires std::is_arithmetic_v<T>
    Operand(T literal) : literal(static_cast<double>(literal)) {}

  private:
    friend class Num;
    mlir::Value value;
    double literal = 0;
  };

  /// `operand` as a value of this type.
  Num like(Operand operand) const;

  Num operator+(Operand rhs) const;
  Num operator-(Operand rhs) const;
  Num operator*(Operand rhs) const;
  /// Integers divide as unsigned.
  Num operator/(Operand rhs) const;
  Num operator%(Operand rhs) const;
  Num operator&(Operand rhs) const;
  Num operator|(Operand rhs) const;
  Num operator^(Operand rhs) const;
  Num operator<<(Operand rhs) const;
  Num operator>>(Operand rhs) const;
  Num operator<(Operand rhs) const;
  Num operator<=(Operand rhs) const;
  Num operator>(Operand rhs) const;
  Num operator>=(Operand rhs) const;
  Num operator-() const;
  Num operator!() const { return *this ^ 1; }

  Num equals(Operand rhs) const;
  /// True if either side is NaN.
  Num differs(Operand rhs) const;
  /// Unsigned `<`, which also rejects a negative index.
  Num below(Operand rhs) const;
  Num shiftRightSigned(Operand rhs) const;
  /// This value where `condition` holds, else `otherwise`.
  Num where(mlir::Value condition, Operand otherwise) const;
  /// `replacement` where `condition` holds, else this value.
  Num unless(mlir::Value condition, Operand replacement) const;
  /// The same bits as another type of the same width.
  Num as(mlir::Type other) const;
  /// The same bits, cut short or extended with zeros, as another element type.
  Num resized(mlir::Type element) const;
  Num combine(Combine kind, Operand rhs) const;
  /// As `combine`, with what another lane holds. Both lanes get the same bits.
  Num combineAlike(Combine kind, Operand rhs) const;

private:
  template <typename IntegerOp, typename FloatOp = IntegerOp>
  Num binary(Operand rhs) const;
  Num compare(mlir::arith::CmpIPredicate integers, mlir::arith::CmpFPredicate floats,
              Operand rhs) const;

  Emitter *emitter;
  mlir::Value value;
};

class Emitter : public mlir::ImplicitLocOpBuilder {
public:
  /// Emits before `op`, at its location.
  explicit Emitter(mlir::Operation *op) : ImplicitLocOpBuilder(op->getLoc(), op) {}

  Num operator()(mlir::Value value) { return {*this, value}; }
  Num constant(mlir::Type type, double value);
  Num i32(int64_t value);
  /// The value that leaves any other as it is when they combine.
  Num identity(Combine kind, mlir::Type type);
  Num truth(bool value) { return constant(getI1Type(), value ? 1 : 0); }

  template <typename Op, typename... Args>
  Num make(Args &&...args) {
    return {*this, createOrFold<Op>(std::forward<Args>(args)...)};
  }

  /// Runs `body` for 0 up to `count`, as a loop unless there is one iteration.
  void repeat(int64_t count, llvm::function_ref<void(Num)> body, bool unroll = true);
  void repeat(mlir::Value count, llvm::function_ref<void(Num)> body, bool unroll = true);

  /// As `repeat`, with one value that each iteration takes and gives.
  Num carry(int64_t count, mlir::Value initial, llvm::function_ref<mlir::Value(Num, Num)> body,
            bool unroll = true);

  /// A branch, unless the condition is a constant.
  void branch(mlir::Value condition, llvm::function_ref<void()> then,
              llvm::function_ref<void()> otherwise = nullptr);

  /// What `then` computes if `condition` holds, else `otherwise`. `then` runs only in that case.
  mlir::Value guarded(mlir::Value condition, llvm::function_ref<mlir::Value()> then,
                      mlir::Value otherwise);

  /// One value as it is, or several as a vector.
  mlir::Value pack(llvm::ArrayRef<mlir::Value> elements);
  /// The elements of a vector, or a scalar alone.
  llvm::SmallVector<mlir::Value> unpack(mlir::Value value);
};

/// `element` itself for a width of 1, else a vector of it.
mlir::Type vectorOf(mlir::Type element, int64_t width);

/// A copy of `op`, which has no regions, with other operands and one result of another type.
mlir::Value cloneWith(mlir::OpBuilder &builder, mlir::Operation *op, mlir::ValueRange operands,
                      mlir::Type resultType);

} // namespace iron

#endif
