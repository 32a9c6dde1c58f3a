// Reads manifest.json into one flat list of values that point into its text. A tree of JSON
// objects takes several times as long to build, and its memory is hard to bound.

#ifndef IRON_MANIFEST_JSONTAPE_H
#define IRON_MANIFEST_JSONTAPE_H

#include "iron/Manifest/Expression.h"
#include "iron/Manifest/Types.h"

#include <deque>
#include <unordered_map>

namespace iron::rt {

class JsonTape {
public:
  /// `text` must outlive the tape. Throws Error on bad syntax, and past a limit.
  explicit JsonTape(std::string_view text);
  JsonTape(const JsonTape &) = delete;
  JsonTape &operator=(const JsonTape &) = delete;

private:
  friend class TapeNode;
  friend class TapeWriter;
  enum class Type : uint8_t { Null, Boolean, Number, String, Array, Object };
  /// A container's children follow it, and an object's are keys and values in turn.
  struct Cell {
    const char *text;
    /// Of the text, or a container's count of items.
    uint32_t size : 28;
    Type type : 4;
    /// The cell after its last descendant.
    uint32_t next;
  };

  std::vector<Cell> cells;
  std::deque<std::string> unescaped;
  /// Variants repeat most of their expressions, so each text is parsed once.
  std::unordered_map<std::string_view, Expression> expressions;
  size_t expressionBytes = 0;
};

/// Typed access to a value of a tape, with errors that say where.
class TapeNode {
public:
  explicit TapeNode(JsonTape &tape, uint32_t index = 0) : tape(&tape), index(index) {}

  TapeNode operator[](std::string_view name) const;
  std::optional<TapeNode> find(std::string_view name) const;
  /// These two refuse more than `limit`.
  std::vector<TapeNode> items(size_t limit = maxItems) const;
  std::vector<std::pair<std::string_view, TapeNode>> members(size_t limit = maxItems) const;

  bool isString() const { return cell().type == Type::String; }
  std::string_view text() const;
  std::string string() const { return std::string(text()); }
  bool boolean() const;
  uint64_t uint64() const;
  uint32_t uint32() const;
  Value value() const;
  Expression expression() const;

  [[noreturn]] void refuse(const std::string &problem) const;

private:
  using Type = JsonTape::Type;
  static constexpr size_t maxItems = 65536;

  const JsonTape::Cell &cell() const { return tape->cells[index]; }
  std::string_view textAt(uint32_t at) const {
    return {tape->cells[at].text, tape->cells[at].size};
  }
  void expect(bool holds, const char *what) const;
  void expectContainer(Type type, size_t limit) const;
  std::string path() const;

  JsonTape *tape;
  uint32_t index;
};

} // namespace iron::rt

#endif // IRON_MANIFEST_JSONTAPE_H
