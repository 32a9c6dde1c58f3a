// Integers that the host can work out from a call's dimensions and scalars, which never wrap.
//
// Each knows the least and the most that any call can make it. Sums are kept as multiples of atoms,
// so that an unrolled `offset += N` stays short, and so that two terms can be compared.

#ifndef IRON_ANALYSIS_BOUNDS_TERM_H
#define IRON_ANALYSIS_BOUNDS_TERM_H

#include "mlir/IR/Value.h"
#include "llvm/ADT/DynamicAPInt.h"

#include <memory>
#include <vector>

namespace iron::bounds {

using Int = llvm::DynamicAPInt;
struct Atom;

enum class Rounding : bool { Down, Up };

struct Term {
  struct Part {
    std::shared_ptr<const Atom> atom;
    Int factor;
    bool operator==(const Part &other) const;
  };

  Term(int64_t number = 0) : constant(number) {}
  Term(const Int &number) : constant(number) {}
  explicit Term(std::shared_ptr<const Atom> atom) : parts{{std::move(atom), Int(1)}} {}
  explicit Term(Atom atom);
  bool operator==(const Term &) const = default;

  bool isConstant() const { return parts.empty(); }
  Int least() const;
  Int most() const;
  /// At least the length of its text in a manifest.
  int64_t weight() const;
  /// Whether its own can be written in 64 bits, with room for a limit to be added.
  bool hasSmallNumbers() const;
  /// As an author would write it.
  std::string text() const;

  /// `divisor` must be at least 1, as for `%`.
  Term divided(const Term &divisor, Rounding rounding = Rounding::Down) const;
  /// What it is `factor` times, if it was written so.
  std::optional<Term> cofactor(const Term &factor) const;
  /// The same, where something else sees to it that it is at most `limit`.
  Term capped(int64_t limit) const;

  Int evaluate(llvm::function_ref<int64_t(llvm::StringRef)> valueOfInput) const;
  /// The name of a specialisation constant that it reads, or "".
  llvm::StringRef findSetting() const;

  Int constant;
  /// In the order of the atoms' texts. No factor is 0.
  std::vector<Part> parts;
};

/// Two are the same if their texts are.
struct Atom {
  enum class Kind : uint8_t {
    /// A dimension or a scalar.
    Input,
    /// A test of a specialisation constant.
    Setting,
    Product,
    Quotient,
    CeilQuotient,
    Remainder,
    Below,
    Differs,
    Min,
    Max,
    /// One of its first two operands. The third is the formula that picks.
    Either,
  };

  Kind kind;
  std::string text;
  Int least, most;
  int64_t weight = 0;
  std::vector<Term> operands = {};
  /// For an input or a setting.
  mlir::Value source = {};
};

Term input(llvm::StringRef name, mlir::Value source, int64_t least, int64_t most);
/// For the result of `iron.setting_in` or `iron.present`.
Term settingTest(mlir::Value result);

Term operator+(const Term &a, const Term &b);
Term operator-(const Term &a, const Term &b);
Term operator-(const Term &a);
Term operator*(const Term &a, const Term &b);
Term operator%(const Term &a, const Term &divisor);
Term lesser(const Term &a, const Term &b);
Term greater(const Term &a, const Term &b);
/// These two give 0 or 1, which `condition` must be.
Term isBelow(const Term &a, const Term &b);
Term differs(const Term &a, const Term &b);
Term selected(const Term &condition, const Term &a, const Term &b);

} // namespace iron::bounds

#endif
