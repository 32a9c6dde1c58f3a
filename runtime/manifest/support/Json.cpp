#include "Json.h"

namespace iron::rt {
namespace {

constexpr size_t maxTextBytes = 64 << 20, maxValues = 1 << 22, maxDepth = 32;
constexpr size_t maxExpressionBytes = 4 << 20;

/// Finds what is wrong with a text before a tree is built, which takes many times its memory.
struct Screening final : Json::json_sax_t {
  std::string problem;
  size_t values = 0, depth = 0;

  bool isWithin(size_t count, size_t limit, const char *unit) {
    if (count > limit)
      problem = concat("is past the limit of ", limit, unit);
    return count <= limit;
  }
  bool count() { return isWithin(++values, maxValues, " keys and values"); }
  bool enter() { return isWithin(++depth, maxDepth, " levels of nesting") && count(); }

  bool null() override { return count(); }
  bool boolean(bool) override { return count(); }
  bool number_integer(int64_t) override { return count(); }
  bool number_unsigned(uint64_t) override { return count(); }
  bool number_float(double, const std::string &) override { return count(); }
  bool string(std::string &) override { return count(); }
  bool binary(binary_t &) override { return count(); }
  bool key(std::string &) override { return count(); }
  bool start_object(size_t) override { return enter(); }
  bool start_array(size_t) override { return enter(); }
  bool end_object() override { return depth--; }
  bool end_array() override { return depth--; }
  bool parse_error(size_t, const std::string &, const Json::exception &error) override {
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find(' ') + 1); // The library's error code.
    problem = concat("is not valid JSON: ", reason.substr(0, 200));
    return false;
  }
};

/// Such as `.entries[0].name`. It searches, since only an error needs it.
std::optional<std::string> pathTo(const Json *wanted, const Json &from) {
  if (&from == wanted)
    return "";
  for (auto child = from.begin(); from.is_structured() && child != from.end(); ++child)
    if (auto rest = pathTo(wanted, *child))
      return from.is_array() ? concat("[", child - from.begin(), "]", *rest)
                             : concat(".", child.key().substr(0, 100), *rest);
  return std::nullopt;
}

} // namespace

JsonDocument::JsonDocument(std::string_view text, const char *name, iron_status status)
    : name(name), status(status) {
  if (text.size() > maxTextBytes)
    fail(status, name, " is past the limit of ", maxTextBytes >> 20, " MiB");
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    fail(status, name, " is not valid JSON: it is UTF-16, and must be UTF-8");
  if (Screening screening; !Json::sax_parse(text, &screening))
    fail(status, name, " ", screening.problem);
  json = Json::parse(text);
}

void JsonNode::refuse(const std::string &problem) const {
  std::string path = pathTo(json, document->json).value_or("");
  fail(document->status, document->name, ": ", path.substr(path.starts_with('.')),
       path.empty() ? "" : ": ", problem);
}

void JsonNode::expect(bool holds, const char *what) const {
  if (!holds)
    refuse(concat("expected ", what, ", found ",
                  json->is_number() ? dumpJson(*json) : json->type_name()));
}

void JsonNode::expectAtMost(size_t limit) const {
  if (json->size() > limit)
    refuse(concat(json->size(), " items are past the limit of ", limit));
}

std::optional<JsonNode> JsonNode::find(std::string_view name) const {
  expect(json->is_object(), "an object");
  expectAtMost(maxItems);
  auto member = json->find(name);
  if (member == json->end())
    return std::nullopt;
  bool isShared = shared && member->is_number_unsigned();
  return JsonNode(*document, isShared ? (*shared)[member->get<size_t>()] : *member);
}

JsonNode JsonNode::withSharedMembers() const {
  JsonNode node = *this;
  if (auto list = document->root().find("shared"))
    node.shared = list->json;
  return node;
}

JsonNode JsonNode::operator[](std::string_view name) const {
  if (auto member = find(name))
    return *member;
  refuse(concat("\"", name, "\" is missing"));
}

std::vector<JsonNode> JsonNode::items(size_t limit) const {
  expect(json->is_array(), "an array");
  expectAtMost(limit);
  std::vector<JsonNode> nodes;
  nodes.reserve(json->size());
  for (const Json &item : *json)
    nodes.emplace_back(*document, item);
  return nodes;
}

std::vector<std::pair<std::string_view, JsonNode>> JsonNode::members() const {
  expect(json->is_object(), "an object");
  expectAtMost(maxItems);
  std::vector<std::pair<std::string_view, JsonNode>> nodes;
  for (const auto &[name, member] : json->get_ref<const Json::object_t &>())
    nodes.emplace_back(name, JsonNode(*document, member));
  return nodes;
}

const std::string &JsonNode::string() const {
  expect(json->is_string(), "a string");
  return json->get_ref<const std::string &>();
}

template <>
std::string JsonNode::as() const {
  return string();
}

template <>
bool JsonNode::as() const {
  expect(json->is_boolean(), "true or false");
  return *json;
}

template <>
uint64_t JsonNode::as() const {
  expect(json->is_number_unsigned(), "a whole number");
  return *json;
}

template <>
uint32_t JsonNode::as() const {
  expect(as<uint64_t>() <= UINT32_MAX, "a 32-bit number");
  return *json;
}

template <>
int64_t JsonNode::as() const {
  expect(json->is_number_integer(), "an integer");
  expect(!json->is_number_unsigned() || as<uint64_t>() <= INT64_MAX, "a signed 64-bit number");
  return *json;
}

template <>
Value JsonNode::as() const {
  if (json->is_boolean())
    return as<bool>();
  if (json->is_string())
    return string();
  expect(json->is_number(), "a string, a number or a boolean");
  return json->is_number_float() ? Value(json->get<double>()) : as<int64_t>();
}

template <>
VulkanVersion JsonNode::as() const {
  if (auto parsed = VulkanVersion::parse(string()))
    return *parsed;
  refuse(concat("expected a version such as 1.1, found \"", string(), "\""));
}

template <>
FragmentShape JsonNode::as() const {
  const JsonNode &node = *this;
  return {node["m"].as<uint32_t>(), node["n"].as<uint32_t>(), node["k"].as<uint32_t>(),
          node["a"].string(),       node["b"].string(),       node["c"].string()};
}

template <>
Expression JsonNode::as() const {
  const std::string &text = string();
  if (auto known = document->expressions.find(text); known != document->expressions.end())
    return known->second;
  document->expressionBytes += text.size();
  if (document->expressionBytes > maxExpressionBytes)
    refuse(concat("the expressions are past the limit of ", maxExpressionBytes >> 20, " MiB"));
  try {
    return document->expressions.emplace(text, Expression(text)).first->second;
  } catch (const Error &error) {
    refuse(error.what());
  }
}

void to_json(Json &json, const FragmentShape &shape) {
  json = {{"m", shape.m}, {"n", shape.n}, {"k", shape.k},
          {"a", shape.a}, {"b", shape.b}, {"c", shape.c}};
}

std::string dumpJson(const Json &json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string toJson(const Value &value) { return dumpJson(value); }
std::string toJson(const ValueMap &values) { return dumpJson(values); }

} // namespace iron::rt
