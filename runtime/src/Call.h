// A call's arguments, checked against an entry's signature. No device is involved.

#ifndef IRON_RUNTIME_CALL_H
#define IRON_RUNTIME_CALL_H

#include "iron/Manifest/Manifest.h"
#include "iron/runtime.h"

#include <span>

namespace iron::rt {

class Buffer;

struct Tensor {
  /// Only an identity, until the launch is recorded.
  Buffer *buffer = nullptr;
  uint64_t bufferSize = 0, byteOffset = 0;
  const DType *dtype = nullptr;
  size_t rank = 0;
  std::array<int64_t, IRON_MAX_RANK> shape{}, strides{};
  /// Whether `strides` is to be ignored, and the tensor taken as row-major.
  bool dense = true;
};

struct Argument {
  std::string_view name;
  std::variant<Tensor, Value> value;
};

/// Binds dimensions and dtype variables. Arguments may be missing until requireAll().
class BoundCall : public Scope {
public:
  BoundCall(const Entry &entry, std::span<const Argument> arguments);
  void requireAll() const;

  /// By the parameter's position; null unless it is a tensor that was passed.
  const Tensor *tensor(size_t parameter) const { return std::get_if<Tensor>(&slots[parameter]); }
  size_t indexOf(std::string_view parameter) const;
  /// The value of a const, dtype variable or dimension; null if there is none of that name.
  const Value *constant(std::string_view name) const;
  /// "linear (f16)".
  std::string title() const;
  /// The dtype and shape that a tensor parameter must have.
  Tensor expected(std::string_view parameter) const;

  /// Names only. A float scalar gives its f32 bits.
  int64_t lookUp(const Reference &reference) const override;

  const Entry &entry;

private:
  struct Symbol {
    std::string_view name;
    Value value;
    /// The parameter that bound it.
    std::string_view source;
  };

  void bindTensor(const Parameter &parameter, const Tensor &tensor);
  void bindSymbol(std::string_view name, Value value, std::string_view source);
  void checkExtents(const Parameter &parameter, const Tensor &tensor) const;
  bool knows(const Reference &reference) const;

  /// A scalar is held as the integer that expressions see.
  std::vector<std::variant<std::monostate, Tensor, Value>> slots;
  std::vector<Symbol> symbols;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_CALL_H
