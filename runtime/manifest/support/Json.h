// Typed access to parsed JSON, with errors that say where.

#ifndef IRON_MANIFEST_JSON_H
#define IRON_MANIFEST_JSON_H

#include "iron/Manifest/Text.h"
#include "iron/Manifest/Types.h"

#include <nlohmann/json.hpp>

namespace iron::rt {

using Json = nlohmann::json;

/// A value and its place in a document. It must not outlive the node it came from.
class JsonNode {
public:
  JsonNode(const Json &json, std::string_view document, iron_status status)
      : json(json), key(document), status(status) {}

  JsonNode operator[](std::string_view name) const;
  std::optional<JsonNode> find(std::string_view name) const;
  std::vector<JsonNode> items() const;
  std::vector<std::pair<std::string, JsonNode>> members() const;

  const std::string &string() const;
  uint64_t uint64() const;
  uint32_t uint32() const;
  VulkanVersion version() const;
  FragmentShape fragment() const;

  [[noreturn]] void refuse(const std::string &problem) const;

  const Json &json;

private:
  JsonNode(const Json &json, const JsonNode &parent, std::string_view key, size_t index)
      : json(json), parent(&parent), key(key), index(index), status(parent.status) {}
  std::string path() const;
  void expect(bool holds, const char *what) const;

  const JsonNode *parent = nullptr;
  std::string_view key;
  size_t index = 0;
  iron_status status;
};

Json parseJson(std::string_view text, std::string_view document, iron_status status);
std::string dumpJson(const Json &json, int indent = -1);
Json makeJson(const Value &value);
Json makeJson(const ValueMap &values);
Json makeJson(const FragmentShape &shape);

} // namespace iron::rt

#endif // IRON_MANIFEST_JSON_H
