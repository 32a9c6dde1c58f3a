// A call's arguments, checked against an entry's signature. No device is involved.

#ifndef IRON_RUNTIME_PLAN_ARGUMENTS_H
#define IRON_RUNTIME_PLAN_ARGUMENTS_H

#include "iron/Manifest/Text.h"
#include "iron/runtime.h"
#include "plan/Scalars.h"
#include "support/SmallVector.h"

#include <span>

namespace iron::rt {

class Buffer;

/// Calls with no more parameters than this are checked without allocating.
inline constexpr size_t usualParameters = 12;

struct Tensor {
  /// Only an identity, until the launch is recorded.
  Buffer *buffer = nullptr;
  uint64_t bufferSize = 0, byteOffset = 0;
  const DType *dtype = nullptr;
  size_t rank = 0;
  std::array<int64_t, IRON_MAX_RANK> shape{}, strides{};
  /// Whether `strides` is to be ignored, and the tensor taken as row-major.
  bool dense = true;
  /// If it is quantised, `dtype` is that of its words, which strides count.
  const Format *format = nullptr;
  /// The device address of its buffer, or 0 if that has none.
  uint64_t bufferAddress = 0;

  /// False if `name` is neither a dtype nor one of `formats`.
  bool setType(std::string_view name, const Formats &formats);
  const char *typeName() const { return format ? format->name.c_str() : dtype->name; }
  /// As `shape`, but a quantised row is its words.
  int64_t storedExtent(size_t axis) const {
    return format && axis + 1 == rank ? format->wordsIn(shape[axis]) : shape[axis];
  }
  bool takesNoMemory() const;
  /// Why its format cannot have this shape; "" if it can, or if it has no format.
  std::string rowFault() const;
  /// Its size when dense. Nothing if that overflows.
  std::optional<uint64_t> denseBytes() const;
};

struct Argument {
  std::string_view name;
  std::variant<Tensor, Value, LargeUnsigned> value;
};

template <typename... Parts>
[[noreturn]] void refuseCall(const Entry &entry, const Parts &...parts) {
  fail(IRON_ERROR_INVALID_ARGUMENT, entry.name, ": ", parts...);
}

inline bool isBatched(const Parameter &parameter) {
  return !parameter.shape.empty() && parameter.shape[0].isBatch();
}

/// The extents that the `batch(M)` of a batched parameter stands for.
inline std::span<const int64_t> leadingAxes(const Parameter &parameter, const Tensor &tensor) {
  return std::span(tensor.shape).first(tensor.rank + 1 - parameter.shape.size());
}

/// Whether it has a value before any tensor is placed.
inline bool isKnownFromShapes(const Reference &reference) {
  return reference.kind == Reference::Kind::Name || reference.kind == Reference::Kind::Present;
}

/// "needs K % 8 == 0; K is 63".
std::string whyBroken(const Expression &rule, const Scope &scope);
/// Throws Error with the check's message, and the values that it read, unless it holds.
void enforce(const Entry &entry, const Check &check, const Scope &scope);

/// A call needs a variant that is not compiled yet. It is no Error, since the caller can mend that.
struct PendingVariant {
  std::string entry;
  size_t index;
};

/// A kernel's variant, and the index of a value for each of its specialisations.
struct SpecializedVariant {
  const Entry *entry;
  const Variant *variant;
  std::vector<uint32_t> indices;

  auto operator<=>(const SpecializedVariant &) const = default;
};

/// Binds dimensions and dtype variables. Arguments may be missing until requireAll().
class BoundArguments : public Scope {
public:
  BoundArguments(const Entry &entry, std::span<const Argument> arguments);
  void requireAll() const;

  /// By the parameter's position; null unless it is a tensor that was passed.
  const Tensor *tensor(size_t parameter) const { return std::get_if<Tensor>(&slots[parameter]); }
  size_t indexOf(std::string_view name) const {
    size_t index = find(name);
    if (index == slots.size())
      refuseName(name);
    return index;
  }
  /// The value of a const, dtype variable or dimension, or whether an optional tensor is there.
  /// Null if there is none of that name.
  const Value *constant(std::string_view name) const;
  /// Whether the variant's constants and specialisations have the call's values.
  bool constantsMatch(const Variant &variant) const;
  /// The index of the first such variant from `from` on, or else the count of variants.
  size_t nextMatch(size_t from) const;
  bool shapesMatch(const Variant &variant) const;
  /// For a variant whose constants match.
  SpecializedVariant specialize(const Variant &variant) const;
  /// A variant with the call's constants, for what all of those share: the first untuned one, or
  /// else the first. Null if there is none. Throws PendingVariant.
  const Variant *instance() const;
  /// Throws PendingVariant if it is one.
  void requireCompiled(const Variant &variant) const;
  /// Enforces those of the variant's checks that the arguments so far are enough for.
  void enforceKnownChecks(const Variant &variant) const;
  /// "linear (f16)".
  std::string title() const;
  /// The dtype and shape that a tensor parameter must have.
  Tensor expected(std::string_view parameter) const;

  bool isBatchDimension(std::string_view name) const;
  /// A batch dimension starts as the product of `batchShape`.
  void setBatchDimensions(int64_t extent);

  /// Names and presence only. A float scalar gives its f32 bits, and a dimension that only absent
  /// tensors would bind is 0.
  int64_t lookUp(const Reference &reference) const override;
  /// As lookUp, but a u64 past 2^63-1 gives its bits and is no error.
  int64_t lookUpBits(const Reference &reference) const;

  const Entry &entry;
  /// The leading axes of all batched tensors, broadcast together.
  SmallVector<int64_t, IRON_MAX_RANK> batchShape;

private:
  struct Symbol {
    std::string_view name;
    Value value;
    /// The parameter that bound it.
    std::string_view source;
  };

  /// Names are short and most differ at once, so this seldom has to call memcmp.
  static bool areSame(std::string_view a, std::string_view b) {
    return a.size() == b.size() && (a.empty() || (a[0] == b[0] && (a.size() == 1 || a == b)));
  }
  /// A parameter's position, or their count if there is none of that name.
  size_t find(std::string_view name) const {
    size_t index = 0;
    while (index < slots.size() && !areSame(entry.parameters[index].name, name))
      ++index;
    return index;
  }
  /// Where the call's value is among a specialisation's, or their count if it is not.
  uint32_t indexIn(const Specialization &specialization) const;
  const Symbol *findSymbol(std::string_view name) const;
  [[noreturn]] void refuseName(std::string_view name) const;
  void take(const Argument &argument);
  void bindTensor(const Parameter &parameter, const Tensor &tensor);
  void checkRows(const Parameter &parameter, const Tensor &tensor) const;
  void bindBatch();
  void bindSymbol(std::string_view name, Value value, std::string_view source);
  void checkExtents(const Parameter &parameter, const Tensor &tensor) const;
  void checkListedSize(const Symbol &dimension) const;
  bool knows(const Expression &expression) const;
  Tensor workOut(const Parameter &parameter) const;

  /// A scalar is held as the integer that expressions see.
  SmallVector<std::variant<std::monostate, Tensor, Value>, usualParameters> slots;
  SmallVector<Symbol, usualParameters> symbols;
  /// The runs of variants whose constants match, once they have been looked for.
  mutable std::optional<SmallVector<std::pair<size_t, size_t>, 4>> matchingRuns;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_PLAN_ARGUMENTS_H
