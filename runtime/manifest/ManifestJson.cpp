// manifest.json to Manifest and back.

#include "Json.h"
#include "iron/Manifest/Manifest.h"

namespace iron::rt {
namespace {

constexpr std::array kindNames = {"tensor", "scalar", "const"};
constexpr std::array roleNames = {"in", "out", "inout"};

template <typename Enum, size_t Count>
Enum readEnum(const JsonNode &node, const std::array<const char *, Count> &names) {
  for (size_t i = 0; i < Count; ++i)
    if (node.string() == names[i])
      return static_cast<Enum>(i);
  node.refuse(concat("expected one of ", join(names, ", "), ", found \"", node.string(), "\""));
}

template <typename Read>
auto readList(const JsonNode &node, Read read) {
  std::vector<std::decay_t<std::invoke_result_t<Read, const JsonNode &>>> list;
  for (const JsonNode &item : node.items())
    list.push_back(std::invoke(read, item));
  return list;
}

Expression readExpression(const JsonNode &node) {
  const std::string &text = node.string();
  try {
    return Expression(text);
  } catch (const Error &error) {
    node.refuse(error.what());
  }
}

ValueMap readValues(const std::optional<JsonNode> &node) {
  ValueMap values;
  if (node)
    for (const auto &[name, member] : node->members())
      values[name] = member.value();
  return values;
}

Parameter readParameter(const JsonNode &node) {
  Parameter parameter;
  parameter.name = node["name"].string();
  parameter.kind = readEnum<ParameterKind>(node["kind"], kindNames);
  if (parameter.kind == ParameterKind::Const)
    parameter.values = readList(node["values"], &JsonNode::value);
  else
    parameter.dtype = node["dtype"].string();
  if (parameter.kind == ParameterKind::Tensor) {
    parameter.role = readEnum<Role>(node["role"], roleNames);
    parameter.shape = readList(node["shape"], readExpression);
  }
  if (auto optional = node.find("optional"))
    parameter.optional = optional->boolean();
  return parameter;
}

Requirements readRequirements(const JsonNode &node) {
  Requirements requirements;
  for (const auto &[key, member] : node.members()) {
    if (key == "vulkan") {
      requirements.vulkan = member.version();
    } else if (key == "features") {
      for (const JsonNode &feature : member.items())
        requirements.features.insert(feature.string());
    } else if (key == "limits") {
      for (const auto &[name, limit] : member.members())
        requirements.limits[name] = limit.uint64();
    } else if (key == "subgroup_size") {
      requirements.subgroupSize = member.uint32();
    } else if (key == "fragments") {
      for (const JsonNode &fragment : member.items()) {
        requirements.fragments.push_back(fragment.fragment());
        if (fragment.json.size() != makeJson(FragmentShape()).size())
          requirements.unknown.emplace_back("a newer kind of fragment");
      }
    } else {
      requirements.unknown.push_back(key);
    }
  }
  return requirements;
}

Check readCheck(const JsonNode &node) {
  return {readExpression(node["condition"]), node["message"].string()};
}

std::pair<std::string, std::string> readPair(const JsonNode &node) {
  auto names = readList(node, &JsonNode::string);
  if (names.size() != 2)
    node.refuse("expected two names");
  return {names[0], names[1]};
}

Variant readVariant(const JsonNode &node) {
  Variant variant;
  variant.tier = node["tier"].string();
  if (auto target = node.find("target"))
    variant.target = target->string();
  variant.constants = readValues(node.find("constants"));
  variant.tuning = readValues(node.find("tuning"));
  variant.requirements = readRequirements(node["requirements"]);
  // What follows may be written in terms that only a newer runtime knows.
  if (!parseTier(variant.tier) || !variant.requirements.unknown.empty())
    return variant;
  if (auto rules = node.find("rules"))
    variant.rules = readList(*rules, readExpression);
  auto size = readList(node["workgroup_size"], &JsonNode::uint32);
  if (size.size() != 3)
    node["workgroup_size"].refuse("expected three numbers");
  std::ranges::copy(size, variant.workgroupSize.begin());
  variant.grid = readList(node["grid"], readExpression);
  variant.bindings = readList(node["bindings"], &JsonNode::string);
  variant.arguments = readList(node["arguments"], readExpression);
  variant.module = node["module"].string();
  if (auto checks = node.find("checks"))
    variant.checks = readList(*checks, readCheck);
  if (auto pairs = node.find("may_alias"))
    variant.mayAlias = readList(*pairs, readPair);
  if (auto cost = node.find("cost"))
    variant.cost = Cost{readExpression((*cost)["flops"]), readExpression((*cost)["bytes"])};
  return variant;
}

Entry readEntry(const JsonNode &node) {
  auto isPrivate = node.find("private");
  return {node["name"].string(), readList(node["parameters"], readParameter),
          readList(node["variants"], readVariant), isPrivate && isPrivate->boolean()};
}

template <typename Item, typename Write>
Json writeList(const std::vector<Item> &items, Write write) {
  Json list = Json::array();
  for (const Item &item : items)
    list.push_back(std::invoke(write, item));
  return list;
}

Json writeParameter(const Parameter &parameter) {
  Json json = {{"name", parameter.name}, {"kind", kindNames[static_cast<size_t>(parameter.kind)]}};
  if (parameter.kind == ParameterKind::Const)
    json["values"] = writeList(parameter.values, [](const Value &v) { return makeJson(v); });
  else
    json["dtype"] = parameter.dtype;
  if (parameter.kind == ParameterKind::Tensor) {
    json["role"] = roleNames[static_cast<size_t>(parameter.role)];
    json["shape"] = writeList(parameter.shape, &Expression::text);
  }
  if (parameter.optional)
    json["optional"] = true;
  return json;
}

Json writeRequirements(const Requirements &requirements) {
  Json json = {{"vulkan", requirements.vulkan.text()},
               {"features", requirements.features},
               {"limits", requirements.limits}};
  if (requirements.subgroupSize)
    json["subgroup_size"] = requirements.subgroupSize;
  for (const FragmentShape &shape : requirements.fragments)
    json["fragments"].push_back(makeJson(shape));
  return json;
}

Json writeVariant(const Variant &variant) {
  Json json = {{"tier", variant.tier},
               {"target", variant.target},
               {"constants", makeJson(variant.constants)},
               {"tuning", makeJson(variant.tuning)},
               {"requirements", writeRequirements(variant.requirements)},
               {"rules", writeList(variant.rules, &Expression::text)},
               {"workgroup_size", variant.workgroupSize},
               {"grid", writeList(variant.grid, &Expression::text)},
               {"bindings", variant.bindings},
               {"arguments", writeList(variant.arguments, &Expression::text)},
               {"module", variant.module}};
  for (const Check &check : variant.checks)
    json["checks"].push_back({{"condition", check.condition.text()}, {"message", check.message}});
  for (const auto &[first, second] : variant.mayAlias)
    json["may_alias"].push_back(Json::array({first, second}));
  if (variant.cost)
    json["cost"] = {{"flops", variant.cost->flops.text()}, {"bytes", variant.cost->bytes.text()}};
  return json;
}

Json writeEntry(const Entry &entry) {
  Json json = {{"name", entry.name},
               {"parameters", writeList(entry.parameters, writeParameter)},
               {"variants", writeList(entry.variants, writeVariant)}};
  if (entry.isPrivate)
    json["private"] = true;
  return json;
}

} // namespace

Manifest readManifest(std::string_view text) {
  Json json = parseJson(text, "manifest.json", IRON_ERROR_BAD_BUNDLE);
  JsonNode root(json, "manifest.json", IRON_ERROR_BAD_BUNDLE);
  if (uint64_t version = root["format_version"].uint64(); version != formatVersion)
    root.refuse(concat("format version ", version, " is not ", formatVersion,
                       ", which this runtime reads; update Iron or rebuild the bundle"));
  Manifest manifest{readList(root["entries"], readEntry)};
  verifyManifest(manifest);
  return manifest;
}

std::string writeManifest(const Manifest &manifest) {
  Json json = {{"format_version", formatVersion},
               {"entries", writeList(manifest.entries, writeEntry)}};
  return dumpJson(json, 1) + "\n";
}

} // namespace iron::rt
