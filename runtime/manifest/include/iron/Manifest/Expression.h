// Integer expressions in Python's syntax and meaning: shapes, rules, grids and arguments.

#ifndef IRON_MANIFEST_EXPRESSION_H
#define IRON_MANIFEST_EXPRESSION_H

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace iron::rt {

/// A value that an expression reads from the call.
struct Reference {
  enum class Kind : uint8_t { Name, Present, Offset, Stride, GridBase, Address };
  Kind kind = Kind::Name;
  /// A dimension, scalar or const; for the other kinds, a tensor.
  std::string name;
  unsigned axis = 0;

  /// As it is written: `K`, `stride(x, 1)`.
  std::string text() const;
  bool operator==(const Reference &) const = default;
};

class Scope {
public:
  virtual ~Scope() = default;
  /// Throws Error if the value is unknown.
  virtual int64_t lookUp(const Reference &reference) const = 0;
};

/// Copies share one parsed form.
class Expression {
public:
  /// Throws Error on bad syntax.
  explicit Expression(std::string text);

  const std::string &text() const { return parsed->source; }
  /// Each value that it reads, once.
  const std::vector<Reference> &references() const { return parsed->inputs; }
  /// The name, if the expression is nothing else or is `batch(name)`.
  std::optional<std::string_view> bareName() const;
  /// Whether it is `batch(name)`, which only a tensor's first axis may be.
  bool isBatch() const { return parsed->batch; }
  /// Throws Error on overflow or division by zero.
  int64_t evaluate(const Scope &scope) const;
  bool reads(Reference::Kind kind) const;
  bool operator==(const Expression &other) const {
    return parsed == other.parsed || text() == other.text();
  }

private:
  friend class ExpressionParser;
  enum class Op : uint8_t;
  struct Node {
    Op op;
    uint32_t left, right;
    int64_t value;
  };
  int64_t evaluate(const Node &node, const Scope &scope) const;

  struct Parsed {
    std::string source;
    std::vector<Reference> inputs;
    /// Operands come before their users, so the last node is the root.
    std::vector<Node> nodes;
    bool batch = false;
  };
  std::shared_ptr<const Parsed> parsed;
};

} // namespace iron::rt

#endif // IRON_MANIFEST_EXPRESSION_H
