// Typed access to JSON, with errors that say where.

#ifndef IRON_MANIFEST_JSON_H
#define IRON_MANIFEST_JSON_H

#include "iron/Manifest/Expression.h"
#include "iron/Manifest/Text.h"
#include "iron/Manifest/Types.h"

#include <nlohmann/json.hpp>

#include <unordered_map>

namespace iron::rt {

using Json = nlohmann::json;
class JsonDocument;

/// A value in a document, which must outlive it.
class JsonNode {
public:
  JsonNode(JsonDocument &document, const Json &json) : json(&json), document(&document) {}

  JsonNode operator[](std::string_view name) const;
  std::optional<JsonNode> find(std::string_view name) const;
  std::vector<JsonNode> items(size_t limit = maxItems) const;
  std::vector<std::pair<std::string_view, JsonNode>> members() const;
  const std::string &string() const;
  /// The same object, in which `find` takes a whole number for that item of the root's "shared".
  /// The positions must have been checked.
  JsonNode withSharedMembers() const;

  /// Reads a container of whatever can be read. Each other type has a specialisation.
  template <typename T>
  T as() const {
    T all;
    if constexpr (requires { typename T::mapped_type; }) {
      for (const auto &[name, member] : members())
        all.emplace_hint(all.end(), name, member.template as<typename T::mapped_type>());
    } else if constexpr (requires { std::tuple_size<T>::value; }) {
      std::vector<JsonNode> nodes = items();
      if (nodes.size() != std::tuple_size_v<T>)
        refuse(concat("expected ", std::tuple_size_v<T>, " items, found ", nodes.size()));
      std::apply([item = nodes.begin()](auto &...each) mutable { (item++->read(each), ...); }, all);
    } else {
      std::vector<JsonNode> nodes = items();
      if constexpr (requires { all.reserve(0); })
        all.reserve(nodes.size());
      for (const JsonNode &item : nodes)
        all.insert(all.end(), item.as<typename T::value_type>());
    }
    return all;
  }
  template <typename T>
  void read(T &target) const {
    target = as<T>();
  }
  template <typename T>
  void read(std::optional<T> &target) const {
    target = as<T>();
  }
  void readIfThere(std::string_view name, auto &target) const {
    if (auto member = find(name))
      member->read(target);
  }

  [[noreturn]] void refuse(const std::string &problem) const;

  const Json *json;

private:
  static constexpr size_t maxItems = 65536;

  void expect(bool holds, const char *what) const;
  void expectAtMost(size_t limit) const;

  JsonDocument *document;
  const Json *shared = nullptr;
};

// clang-format off
template <> bool JsonNode::as() const;
template <> uint32_t JsonNode::as() const;
template <> uint64_t JsonNode::as() const;
template <> int64_t JsonNode::as() const;
template <> std::string JsonNode::as() const;
template <> Value JsonNode::as() const;
template <> VulkanVersion JsonNode::as() const;
template <> FragmentShape JsonNode::as() const;
template <> Expression JsonNode::as() const;
// clang-format on

class JsonDocument {
public:
  /// Throws an Error of `status` that names the document, on bad syntax and past a limit.
  JsonDocument(std::string_view text, const char *name, iron_status status);
  JsonNode root() { return {*this, json}; }

private:
  friend class JsonNode;

  Json json;
  const char *name;
  iron_status status;
  /// Variants repeat most of their expressions, so each text is parsed once.
  std::unordered_map<std::string_view, Expression> expressions;
  size_t expressionBytes = 0;
};

std::string dumpJson(const Json &json, int indent = -1);

// NOLINTBEGIN(readability-identifier-naming): the library finds a type's writer by this name.
void to_json(Json &json, const FragmentShape &shape);
inline void to_json(Json &json, const Expression &expression) { json = expression.text(); }

} // namespace iron::rt

template <>
struct nlohmann::adl_serializer<iron::rt::Value> {
  static void to_json(json &out, const iron::rt::Value &value) {
    std::visit([&](const auto &held) { out = held; }, value);
  }
};
// NOLINTEND(readability-identifier-naming)

#endif // IRON_MANIFEST_JSON_H
