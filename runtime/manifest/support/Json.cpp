#include "Json.h"

namespace iron::rt {

std::string JsonNode::path() const {
  if (!parent)
    return "";
  if (parent->json.is_array())
    return concat(parent->path(), "[", index, "]");
  return concat(parent->path(), parent->parent ? "." : "", key);
}

void JsonNode::refuse(const std::string &problem) const {
  const JsonNode *root = this;
  while (root->parent)
    root = root->parent;
  fail(status, root->key, ": ", path(), parent ? ": " : "", problem);
}

void JsonNode::expect(bool holds, const char *what) const {
  if (!holds)
    refuse(concat("expected ", what, ", found ",
                  json.is_number() ? dumpJson(json) : json.type_name()));
}

std::optional<JsonNode> JsonNode::find(std::string_view name) const {
  expect(json.is_object(), "an object");
  auto member = json.find(name);
  if (member == json.end())
    return std::nullopt;
  return JsonNode(*member, *this, member.key(), 0);
}

JsonNode JsonNode::operator[](std::string_view name) const {
  if (auto member = find(name))
    return *member;
  refuse(concat("\"", name, "\" is missing"));
}

std::vector<JsonNode> JsonNode::items() const {
  expect(json.is_array(), "an array");
  std::vector<JsonNode> nodes;
  nodes.reserve(json.size());
  for (const Json &item : json)
    nodes.push_back(JsonNode(item, *this, "", nodes.size()));
  return nodes;
}

std::vector<std::pair<std::string, JsonNode>> JsonNode::members() const {
  expect(json.is_object(), "an object");
  std::vector<std::pair<std::string, JsonNode>> nodes;
  for (auto member = json.begin(); member != json.end(); ++member)
    nodes.emplace_back(member.key(), JsonNode(*member, *this, member.key(), 0));
  return nodes;
}

const std::string &JsonNode::string() const {
  expect(json.is_string(), "a string");
  return json.get_ref<const std::string &>();
}

uint64_t JsonNode::uint64() const {
  expect(json.is_number_unsigned(), "a whole number");
  return json.get<uint64_t>();
}

uint32_t JsonNode::uint32() const {
  expect(uint64() <= UINT32_MAX, "a 32-bit number");
  return json.get<uint32_t>();
}

VulkanVersion JsonNode::version() const {
  if (auto parsed = VulkanVersion::parse(string()))
    return *parsed;
  refuse(concat("expected a version such as 1.1, found \"", string(), "\""));
}

FragmentShape JsonNode::fragment() const {
  const JsonNode &self = *this;
  return {self["m"].uint32(), self["n"].uint32(), self["k"].uint32(),
          self["a"].string(), self["b"].string(), self["c"].string()};
}

Json parseJson(std::string_view text, std::string_view document, iron_status status) {
  try {
    return Json::parse(text);
  } catch (const Json::exception &error) {
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find(' ') + 1); // The library's error code.
    fail(status, document, " is not valid JSON: ", reason.substr(0, 200));
  }
}

std::string dumpJson(const Json &json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json makeJson(const Value &value) {
  return std::visit([](const auto &held) { return Json(held); }, value);
}

Json makeJson(const ValueMap &values) {
  Json object = Json::object();
  for (const auto &[name, value] : values)
    object[name] = makeJson(value);
  return object;
}

Json makeJson(const FragmentShape &shape) {
  return {{"m", shape.m}, {"n", shape.n}, {"k", shape.k},
          {"a", shape.a}, {"b", shape.b}, {"c", shape.c}};
}

std::string toJson(const Value &value) { return dumpJson(makeJson(value)); }
std::string toJson(const ValueMap &values) { return dumpJson(makeJson(values)); }

} // namespace iron::rt
