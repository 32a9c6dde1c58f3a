#include "JsonTape.h"
#include "Json.h"

#include <algorithm>
#include <charconv>
#include <cstring>

namespace iron::rt {

static constexpr const char *document = "manifest.json";
static constexpr size_t maxTextBytes = size_t{64} << 20, maxCells = size_t{1} << 22, maxDepth = 32;
static constexpr size_t maxExpressionBytes = size_t{4} << 20;

template <typename Integer>
static std::optional<Integer> parseInteger(std::string_view text) {
  Integer value = 0;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size())
    return std::nullopt;
  return value;
}

/// Finds the structure. Escapes, UTF-8 and fractions are rare, and are left to the JSON library.
class TapeWriter {
public:
  TapeWriter(JsonTape &tape, std::string_view text)
      : tape(tape), start(text.data()), at(start), end(start + text.size()) {
    if (text.size() > maxTextBytes)
      pastLimit(concat(maxTextBytes >> 20, " MiB"));
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
      refuse("it is UTF-16, and must be UTF-8");
    if (text.starts_with("\xEF\xBB\xBF"))
      at += 3;
    tape.cells.reserve(std::min(text.size() / 8, maxCells));
  }

  void write() {
    readValue(0);
    skipSpace();
    if (at != end)
      refuse("expected the end");
  }

private:
  using Type = JsonTape::Type;

  [[noreturn]] void refuse(std::string_view problem) const {
    fail(IRON_ERROR_BAD_BUNDLE, document, " is not valid JSON: ", problem, " at line ",
         std::count(start, at, '\n') + 1);
  }

  [[noreturn]] static void pastLimit(const std::string &limit) {
    fail(IRON_ERROR_BAD_BUNDLE, document, " is past the limit of ", limit);
  }

  void skipSpace() {
    const char *next = at;
    while (next != end && (*next == ' ' || *next == '\n' || *next == '\r' || *next == '\t'))
      ++next;
    at = next;
  }

  bool accept(char token) {
    skipSpace();
    if (at == end || *at != token)
      return false;
    ++at;
    return true;
  }

  void add(Type type, std::string_view text = {}) {
    auto count = static_cast<uint32_t>(tape.cells.size());
    if (count == maxCells)
      pastLimit(concat(maxCells, " keys and values"));
    tape.cells.push_back(
        JsonTape::Cell{text.data(), static_cast<uint32_t>(text.size()), type, count + 1});
  }

  void readValue(size_t depth) {
    if (accept('"'))
      readString();
    else if (accept('{'))
      readContainer(Type::Object, '}', depth + 1);
    else if (accept('['))
      readContainer(Type::Array, ']', depth + 1);
    else
      readWord();
  }

  void readContainer(Type type, char close, size_t depth) {
    if (depth > maxDepth)
      pastLimit(concat(maxDepth, " levels of nesting"));
    size_t self = tape.cells.size();
    add(type);
    if (accept(close))
      return;
    uint32_t count = 0;
    do {
      if (type == Type::Object) {
        if (!accept('"'))
          refuse("expected a key");
        readString();
        if (!accept(':'))
          refuse("expected ':'");
      }
      readValue(depth);
      ++count;
    } while (accept(','));
    if (!accept(close))
      refuse(concat("expected ',' or '", std::string(1, close), "'"));
    tape.cells[self].size = count;
    tape.cells[self].next = static_cast<uint32_t>(tape.cells.size());
  }

  void readString() {
    const char *first = at, *last = at;
    auto isPlain = [](unsigned char c) { return c >= ' ' && c < 0x80 && c != '"' && c != '\\'; };
    while (last != end && isPlain(*last))
      ++last;
    bool plain = last != end && *last == '"';
    while (last != end && *last != '"')
      last += *last == '\\' && last + 1 != end ? 2 : 1;
    if (last == end)
      refuse("a string has no end");
    at = last + 1;
    if (plain)
      return add(Type::String, {first, last});
    Json string = Json::parse(first - 1, at, nullptr, false);
    if (!string.is_string())
      refuse("a string has a bad escape, a control character or bad UTF-8");
    add(Type::String, tape.unescaped.emplace_back(std::move(string.get_ref<std::string &>())));
  }

  void readWord() {
    const char *first = at;
    auto isDigit = [](char c) { return c >= '0' && c <= '9'; };
    at = std::find_if_not(at, end, [&](char c) {
      return isDigit(c) || (c >= 'a' && c <= 'z') || c == '-' || c == '+' || c == '.' || c == 'E';
    });
    std::string_view word(first, at);
    if (word == "true" || word == "false" || word == "null")
      return add(word == "null" ? Type::Null : Type::Boolean, word);
    bool whole = word == "0" || (!word.starts_with('0') && parseInteger<uint64_t>(word));
    if (!whole && !Json::accept(first, at))
      refuse("expected a value");
    add(Type::Number, word);
  }

  JsonTape &tape;
  const char *start, *at, *end;
};

JsonTape::JsonTape(std::string_view text) { TapeWriter(*this, text).write(); }

std::string TapeNode::path() const {
  std::string text;
  for (uint32_t parent = 0; parent != index;) {
    uint32_t keys = tape->cells[parent].type == Type::Object, child = parent + 1 + keys, place = 0;
    for (; tape->cells[child].next <= index; ++place)
      child = tape->cells[child].next + keys;
    text += keys ? concat(parent ? "." : "", textAt(child - 1).substr(0, 100))
                 : concat("[", place, "]");
    parent = child;
  }
  return text;
}

void TapeNode::refuse(const std::string &problem) const {
  fail(IRON_ERROR_BAD_BUNDLE, document, ": ", path(), index ? ": " : "", problem);
}

void TapeNode::expect(bool holds, const char *what) const {
  if (holds)
    return;
  constexpr const char *typeNames[] = {"null", "boolean", "number", "string", "array", "object"};
  refuse(concat("expected ", what, ", found ",
                cell().type == Type::Number ? textAt(index).substr(0, 40)
                                            : typeNames[static_cast<size_t>(cell().type)]));
}

void TapeNode::expectContainer(Type type, size_t limit) const {
  expect(cell().type == type, type == Type::Array ? "an array" : "an object");
  if (size_t count = cell().size; count > limit)
    refuse(concat(count, " items are past the limit of ", limit));
}

std::optional<TapeNode> TapeNode::find(std::string_view name) const {
  expectContainer(Type::Object, maxItems);
  std::optional<TapeNode> found;
  // The last of repeated keys counts, as in Python and jq.
  for (uint32_t key = index + 1; key != cell().next; key = tape->cells[key + 1].next)
    if (textAt(key) == name)
      found.emplace(*tape, key + 1);
  return found;
}

TapeNode TapeNode::operator[](std::string_view name) const {
  if (auto member = find(name))
    return *member;
  refuse(concat("\"", name, "\" is missing"));
}

std::vector<TapeNode> TapeNode::items(size_t limit) const {
  expectContainer(Type::Array, limit);
  std::vector<TapeNode> nodes;
  nodes.reserve(cell().size);
  for (uint32_t item = index + 1; item != cell().next; item = tape->cells[item].next)
    nodes.emplace_back(*tape, item);
  return nodes;
}

std::vector<std::pair<std::string_view, TapeNode>> TapeNode::members(size_t limit) const {
  expectContainer(Type::Object, limit);
  std::vector<std::pair<std::string_view, TapeNode>> nodes;
  nodes.reserve(cell().size);
  for (uint32_t key = index + 1; key != cell().next; key = tape->cells[key + 1].next)
    nodes.emplace_back(textAt(key), TapeNode(*tape, key + 1));
  return nodes;
}

std::string_view TapeNode::text() const {
  expect(isString(), "a string");
  return textAt(index);
}

bool TapeNode::boolean() const {
  expect(cell().type == Type::Boolean, "true or false");
  return textAt(index) == "true";
}

uint64_t TapeNode::uint64() const {
  auto number = cell().type == Type::Number ? parseInteger<uint64_t>(textAt(index)) : std::nullopt;
  expect(number.has_value(), "a whole number");
  return number.value_or(0);
}

uint32_t TapeNode::uint32() const {
  uint64_t number = uint64();
  expect(number <= UINT32_MAX, "a 32-bit number");
  return static_cast<uint32_t>(number);
}

Value TapeNode::value() const {
  if (cell().type == Type::Boolean)
    return boolean();
  if (isString())
    return string();
  expect(cell().type == Type::Number, "a string, a number or a boolean");
  std::string_view digits = textAt(index);
  if (auto integer = parseInteger<int64_t>(digits))
    return *integer;
  expect(digits.find_first_of(".eE") != std::string_view::npos, "a signed 64-bit number");
  return parseJson(digits, document, IRON_ERROR_BAD_BUNDLE).get<double>();
}

Expression TapeNode::expression() const {
  std::string_view source = text();
  if (auto known = tape->expressions.find(source); known != tape->expressions.end())
    return known->second;
  if ((tape->expressionBytes += source.size()) > maxExpressionBytes)
    refuse(concat("the expressions are past the limit of ", maxExpressionBytes >> 20, " MiB"));
  try {
    return tape->expressions.emplace(source, Expression(string())).first->second;
  } catch (const Error &error) {
    refuse(error.what());
  }
}

} // namespace iron::rt
