#include "iron/Manifest/Expression.h"
#include "iron/Manifest/Text.h"

#include <algorithm>
#include <charconv>

namespace iron::rt {

/// Leaves, then unary operators, then binary ones.
enum class Expression::Op : uint8_t {
  Literal,
  Input,
  Negate,
  Not,
  And,
  Or,
  Add,
  Subtract,
  Multiply,
  FloorDivide,
  Modulo,
  CeilDivide,
  Min,
  Max,
  Equal,
  NotEqual,
  Less,
  LessEqual,
  Greater,
  GreaterEqual
};

/// Recursive descent, one function a level of Python's precedence.
class ExpressionParser {
public:
  explicit ExpressionParser(Expression::Parsed &result) : result(result), rest(result.source) {}

  void parse() {
    result.batch = acceptBatch();
    if (!result.batch)
      parseOr();
    skipSpace();
    if (!rest.empty())
      refuse(result.batch ? batchStandsAlone : "expected an operator");
  }

private:
  using Op = Expression::Op;
  using Operator = std::pair<std::string_view, Op>;
  static constexpr unsigned maxDepth = 64, maxSteps = 1024;
  static constexpr std::string_view batchStandsAlone = "batch(...) must be a whole axis";

  [[noreturn]] void refuse(std::string_view problem) const {
    fail(IRON_ERROR_BAD_BUNDLE, "bad expression \"", result.source.substr(0, 200), "\": ", problem,
         " at column ", result.source.size() - rest.size() + 1);
  }

  static bool isDigit(char c) { return c >= '0' && c <= '9'; }
  static bool isNameByte(char c) {
    return isDigit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
           static_cast<unsigned char>(c) >= 0x80;
  }

  void skipSpace() { rest.remove_prefix(std::min(rest.find_first_not_of(" \t"), rest.size())); }

  bool accept(std::string_view token) {
    skipSpace();
    if (!rest.starts_with(token))
      return false;
    if (isNameByte(token[0]) && rest.size() > token.size() && isNameByte(rest[token.size()]))
      return false;
    rest.remove_prefix(token.size());
    return true;
  }

  std::optional<Op> acceptAny(std::initializer_list<Operator> operators) {
    for (auto [token, op] : operators)
      if (accept(token))
        return op;
    return std::nullopt;
  }

  void expect(std::string_view token) {
    if (!accept(token))
      refuse(concat("expected '", token, "'"));
  }

  uint32_t add(Op op, uint32_t left, uint32_t right = 0, int64_t value = 0) {
    // Comparison chains share operands, so count the steps of an evaluation and not the nodes.
    unsigned steps = 1 + (op >= Op::Negate ? costs[left] : 0) + (op >= Op::And ? costs[right] : 0);
    if (steps > maxSteps)
      refuse(concat("more than ", maxSteps, " terms"));
    costs.push_back(steps);
    result.nodes.push_back({op, left, right, value});
    return static_cast<uint32_t>(result.nodes.size() - 1);
  }

  uint32_t addInput(Reference reference) {
    auto index = std::ranges::find(result.inputs, reference) - result.inputs.begin();
    if (static_cast<size_t>(index) == result.inputs.size())
      result.inputs.push_back(std::move(reference));
    return add(Op::Input, 0, 0, index);
  }

  using Level = uint32_t (ExpressionParser::*)();
  uint32_t nested(Level level) {
    if (++depth > maxDepth)
      refuse(concat("nested more than ", maxDepth, " deep"));
    uint32_t node = (this->*level)();
    --depth;
    return node;
  }

  uint32_t parseBinary(Level operand, std::initializer_list<Operator> operators) {
    uint32_t left = (this->*operand)();
    while (auto op = acceptAny(operators))
      left = add(*op, left, (this->*operand)());
    return left;
  }

  uint32_t parseOr() { return parseBinary(&ExpressionParser::parseAnd, {{"or", Op::Or}}); }
  uint32_t parseAnd() { return parseBinary(&ExpressionParser::parseNot, {{"and", Op::And}}); }
  uint32_t parseNot() {
    return accept("not") ? add(Op::Not, nested(&ExpressionParser::parseNot)) : parseComparison();
  }

  /// `a < b < c` is `a < b and b < c`.
  uint32_t parseComparison() {
    uint32_t left = parseSum();
    std::optional<uint32_t> chain;
    while (auto op = acceptAny({{"==", Op::Equal},
                                {"!=", Op::NotEqual},
                                {"<=", Op::LessEqual},
                                {">=", Op::GreaterEqual},
                                {"<", Op::Less},
                                {">", Op::Greater}})) {
      uint32_t right = parseSum();
      uint32_t comparison = add(*op, left, right);
      chain = chain ? add(Op::And, *chain, comparison) : comparison;
      left = right;
    }
    return chain.value_or(left);
  }

  uint32_t parseSum() {
    return parseBinary(&ExpressionParser::parseProduct, {{"+", Op::Add}, {"-", Op::Subtract}});
  }
  uint32_t parseProduct() {
    return parseBinary(&ExpressionParser::parseUnary,
                       {{"*", Op::Multiply}, {"//", Op::FloorDivide}, {"%", Op::Modulo}});
  }
  uint32_t parseUnary() {
    return accept("-") ? add(Op::Negate, nested(&ExpressionParser::parseUnary)) : parseAtom();
  }

  int64_t parseInteger() {
    skipSpace();
    if (rest.empty() || !isDigit(rest[0]))
      refuse("expected a number");
    int64_t value = 0;
    auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
    if (error != std::errc())
      refuse("a number past 64 bits");
    rest.remove_prefix(end - rest.data());
    return value;
  }

  unsigned parseAxis(int64_t count) {
    int64_t axis = parseInteger();
    if (axis >= count)
      refuse(concat("expected an axis below ", count));
    return static_cast<unsigned>(axis);
  }

  std::string parseName() {
    skipSpace();
    std::string name(rest.begin(), std::ranges::find_if_not(rest, isNameByte));
    if (name.empty() || isDigit(name[0]) || name == "and" || name == "or" || name == "not")
      refuse("expected a name or a number");
    rest.remove_prefix(name.size());
    return name;
  }

  bool acceptBatch() {
    std::string_view start = rest;
    if (!accept("batch") || !accept("(")) {
      rest = start;
      return false;
    }
    addInput({Reference::Kind::Name, parseName(), 0});
    expect(")");
    return true;
  }

  uint32_t parseAtom() {
    if (accept("(")) {
      uint32_t inner = nested(&ExpressionParser::parseOr);
      expect(")");
      return inner;
    }
    if (!rest.empty() && isDigit(rest[0]))
      return add(Op::Literal, 0, 0, parseInteger());
    std::string name = parseName();
    if (name == "True" || name == "False")
      return add(Op::Literal, 0, 0, name == "True");
    if (!accept("("))
      return addInput({Reference::Kind::Name, std::move(name), 0});
    uint32_t call = parseArguments(name);
    expect(")");
    return call;
  }

  uint32_t parseArguments(const std::string &function) {
    if (function == "present")
      return addInput({Reference::Kind::Present, parseName(), 0});
    if (function == "offset")
      return addInput({Reference::Kind::Offset, parseName(), 0});
    if (function == "address")
      return addInput({Reference::Kind::Address, parseName(), 0});
    if (function == "grid_base")
      return addInput({Reference::Kind::GridBase, "", parseAxis(3)});
    if (function == "stride") {
      std::string tensor = parseName();
      expect(",");
      return addInput({Reference::Kind::Stride, std::move(tensor), parseAxis(IRON_MAX_RANK)});
    }
    if (function == "batch")
      refuse(batchStandsAlone);
    if (function != "cdiv" && function != "min" && function != "max")
      refuse(concat("unknown function ", function));
    Op op = function == "cdiv" ? Op::CeilDivide : function == "min" ? Op::Min : Op::Max;
    uint32_t left = nested(&ExpressionParser::parseOr);
    expect(",");
    do
      left = add(op, left, nested(&ExpressionParser::parseOr));
    while (op != Op::CeilDivide && accept(","));
    return left;
  }

  Expression::Parsed &result;
  std::string_view rest;
  unsigned depth = 0;
  std::vector<unsigned> costs;
};

std::string Reference::text() const {
  switch (kind) {
  case Kind::Present:
    return concat("present(", name, ")");
  case Kind::Offset:
    return concat("offset(", name, ")");
  case Kind::Address:
    return concat("address(", name, ")");
  case Kind::Stride:
    return concat("stride(", name, ", ", axis, ")");
  case Kind::GridBase:
    return concat("grid_base(", axis, ")");
  case Kind::Name:
    break;
  }
  return name;
}

Expression::Expression(std::string text) {
  auto result = std::make_shared<Parsed>();
  result->source = std::move(text);
  ExpressionParser(*result).parse();
  parsed = std::move(result);
}

std::optional<std::string_view> Expression::bareName() const {
  if (parsed->nodes.size() == 1 && parsed->inputs.size() == 1 &&
      parsed->inputs[0].kind == Reference::Kind::Name)
    return parsed->inputs[0].name;
  return std::nullopt;
}

bool Expression::reads(Reference::Kind kind) const {
  return std::ranges::count(parsed->inputs, kind, &Reference::kind) > 0;
}

int64_t Expression::evaluate(const Scope &scope) const {
  return evaluate(parsed->nodes.back(), scope);
}

int64_t Expression::evaluate(const Node &node, const Scope &scope) const {
  if (node.op == Op::Literal)
    return node.value;
  if (node.op == Op::Input)
    return scope.lookUp(parsed->inputs[node.value]);

  int64_t a = evaluate(parsed->nodes[node.left], scope), result = 0;
  auto unlessOverflow = [&](bool overflowed) {
    if (overflowed)
      fail(IRON_ERROR_INVALID_ARGUMENT, parsed->source, " overflows 64 bits");
    return result;
  };
  if (node.op == Op::Negate)
    return unlessOverflow(__builtin_sub_overflow(0, a, &result));
  if (node.op == Op::Not)
    return !a;
  if (node.op == Op::And || node.op == Op::Or)
    return (a != 0) == (node.op == Op::Or) ? a : evaluate(parsed->nodes[node.right], scope);

  int64_t b = evaluate(parsed->nodes[node.right], scope);
  switch (node.op) {
  case Op::Add:
    return unlessOverflow(__builtin_add_overflow(a, b, &result));
  case Op::Subtract:
    return unlessOverflow(__builtin_sub_overflow(a, b, &result));
  case Op::Multiply:
    return unlessOverflow(__builtin_mul_overflow(a, b, &result));
  case Op::Min:
    return std::min(a, b);
  case Op::Max:
    return std::max(a, b);
  case Op::Equal:
    return a == b;
  case Op::NotEqual:
    return a != b;
  case Op::Less:
    return a < b;
  case Op::LessEqual:
    return a <= b;
  case Op::Greater:
    return a > b;
  case Op::GreaterEqual:
    return a >= b;
  default:
    break;
  }

  if (b == 0)
    fail(IRON_ERROR_INVALID_ARGUMENT, parsed->source, " divides by zero");
  if (b == -1) // C++ leaves INT64_MIN / -1 undefined.
    return node.op == Op::Modulo ? 0 : unlessOverflow(__builtin_sub_overflow(0, a, &result));
  int64_t quotient = a / b, remainder = a % b;
  if (remainder != 0 && (remainder < 0) != (b < 0)) {
    --quotient;
    remainder += b;
  }
  if (node.op == Op::Modulo)
    return remainder;
  return quotient + (node.op == Op::CeilDivide && remainder != 0);
}

} // namespace iron::rt
