// manifest.json to Manifest and back. Each type's reader is followed by its writer.

#include "Json.h"
#include "SharedFields.h"
#include "iron/Manifest/Manifest.h"

namespace iron::rt {

static constexpr size_t maxEntries = 16384, maxVariants = 65536, fragmentFields = 6;
static constexpr std::array kindNames = {"tensor", "scalar", "const"};
static constexpr std::array roleNames = {"in", "out", "inout"};

using Expressions = std::vector<Expression>;

template <typename Enum>
static Enum readEnum(const JsonNode &node, const auto &names) {
  auto found = std::ranges::find(names, node.string(), [](std::string_view name) { return name; });
  if (found == names.end())
    node.refuse(concat("expected one of ", join(names, ", "), ", found \"", node.string(), "\""));
  return static_cast<Enum>(found - names.begin());
}

/// A field that may be left out is, if it has its type's default.
template <typename T>
static void writeIfSet(Json &json, const char *name, const T &value) {
  if (value == T())
    return;
  if constexpr (requires { value.has_value(); })
    json[name] = *value;
  else
    json[name] = value;
}

// NOLINTBEGIN(readability-identifier-naming): the library finds a type's writer by this name.

template <>
Parameter JsonNode::as() const {
  const JsonNode &node = *this;
  Parameter parameter{node["name"].string(), readEnum<ParameterKind>(node["kind"], kindNames)};
  if (parameter.kind == ParameterKind::Const)
    node["values"].read(parameter.values);
  else
    node["dtype"].read(parameter.dtype);
  if (parameter.kind == ParameterKind::Tensor) {
    parameter.role = readEnum<Role>(node["role"], roleNames);
    node["shape"].read(parameter.shape);
  }
  readIfThere("optional", parameter.optional);
  readIfThere("default_dtype", parameter.defaultDtype);
  return parameter;
}

static void to_json(Json &json, const Parameter &parameter) {
  json = {{"name", parameter.name}, {"kind", kindNames[static_cast<size_t>(parameter.kind)]}};
  if (parameter.kind == ParameterKind::Const)
    json["values"] = parameter.values;
  else
    json["dtype"] = parameter.dtype;
  if (parameter.kind == ParameterKind::Tensor) {
    json["role"] = roleNames[static_cast<size_t>(parameter.role)];
    json["shape"] = parameter.shape;
  }
  writeIfSet(json, "optional", parameter.optional);
  writeIfSet(json, "default_dtype", parameter.defaultDtype);
}

template <>
Requirements JsonNode::as() const {
  Requirements requirements;
  for (const auto &[key, member] : members()) {
    if (key == "vulkan")
      member.read(requirements.vulkan);
    else if (key == "features")
      member.read(requirements.features);
    else if (key == "limits")
      member.read(requirements.limits);
    else if (key == "subgroup_size")
      member.read(requirements.subgroupSize);
    else if (key == "vendor_id")
      member.read(requirements.vendorId);
    else if (key == "fragments")
      member.read(requirements.fragments);
    else
      requirements.unknown.emplace_back(key);
    if (key == "fragments")
      for (const Json &fragment : *member.json)
        if (fragment.size() != fragmentFields)
          requirements.unknown.emplace_back("a newer kind of fragment");
  }
  return requirements;
}

static void to_json(Json &json, const Requirements &requirements) {
  json = {{"vulkan", requirements.vulkan.text()},
          {"features", requirements.features},
          {"limits", requirements.limits}};
  writeIfSet(json, "vendor_id", requirements.vendorId);
  writeIfSet(json, "subgroup_size", requirements.subgroupSize);
  writeIfSet(json, "fragments", requirements.fragments);
}

template <>
Specialization JsonNode::as() const {
  return {(*this)["name"].string(), (*this)["values"].as<std::vector<Value>>()};
}

static void to_json(Json &json, const Specialization &specialization) {
  json = {{"name", specialization.name}, {"values", specialization.values}};
}

template <>
SizeRange JsonNode::as() const {
  SizeRange range{(*this)["size"].as<Expression>()};
  readIfThere("min", range.min);
  readIfThere("max", range.max);
  return range;
}

static void to_json(Json &json, const SizeRange &range) {
  json["size"] = range.size;
  writeIfSet(json, "min", range.min);
  writeIfSet(json, "max", range.max);
}

template <>
Check JsonNode::as() const {
  return {(*this)["condition"].as<Expression>(), (*this)["message"].string()};
}

static void to_json(Json &json, const Check &check) {
  json = {{"condition", check.condition}, {"message", check.message}};
}

template <>
Cost JsonNode::as() const {
  return {(*this)["flops"].as<Expression>(), (*this)["bytes"].as<Expression>()};
}

static void to_json(Json &json, const Cost &cost) {
  json = {{"flops", cost.flops}, {"bytes", cost.bytes}};
}

template <>
Estimate JsonNode::as() const {
  const JsonNode &node = *this;
  Estimate estimate{node["busy"].as<Expression>(), node["alone"].as<Expression>()};
  node["resident"].read(estimate.resident);
  node["cores"].read(estimate.cores);
  node["launch"].read(estimate.launch);
  node["byte"].read(estimate.byte);
  readIfThere("registers", estimate.registers);
  readIfThere("waves", estimate.waves);
  return estimate;
}

static void to_json(Json &json, const Estimate &estimate) {
  json = {{"busy", estimate.busy},           {"alone", estimate.alone},
          {"resident", estimate.resident},   {"cores", estimate.cores},
          {"launch", estimate.launch},       {"byte", estimate.byte},
          {"registers", estimate.registers}, {"waves", estimate.waves}};
}

template <>
LiveRange JsonNode::as() const {
  auto [first, last] = as<std::array<uint32_t, 2>>();
  return {first, last};
}

static void to_json(Json &json, const LiveRange &live) { json = {live.first, live.last}; }

template <>
Scratch JsonNode::as() const {
  const JsonNode &node = *this;
  Scratch scratch{node["name"].string(), node["dtype"].string(), node["shape"].as<Expressions>()};
  readIfThere("live", scratch.live);
  return scratch;
}

static void to_json(Json &json, const Scratch &scratch) {
  json = {{"name", scratch.name}, {"dtype", scratch.dtype}, {"shape", scratch.shape}};
  writeIfSet(json, "live", scratch.live);
}

template <>
StepArgument JsonNode::as() const {
  const JsonNode &node = *this;
  const std::string &name = node["name"].string();
  if (auto source = find("tensor"))
    return {name, TensorView{source->string(), node["offset"].as<Expression>(),
                             node["shape"].as<Expressions>(), node["strides"].as<Expressions>()}};
  if (auto expression = find("expression"))
    return {name, expression->as<Expression>()};
  return {name, node["value"].as<Value>()};
}

static void to_json(Json &json, const StepArgument &argument) {
  if (const auto *view = std::get_if<TensorView>(&argument.value))
    json = {{"tensor", view->source},
            {"offset", view->offset},
            {"shape", view->shape},
            {"strides", view->strides}};
  else if (const auto *expression = std::get_if<Expression>(&argument.value))
    json["expression"] = *expression;
  else
    json["value"] = std::get<Value>(argument.value);
  json["name"] = argument.name;
}

template <>
Step JsonNode::as() const {
  return {(*this)["entry"].string(), (*this)["arguments"].as<std::vector<StepArgument>>()};
}

static void to_json(Json &json, const Step &step) {
  json = {{"entry", step.entry}, {"arguments", step.arguments}};
}

template <>
Variant JsonNode::as() const {
  const JsonNode node = withSharedMembers();
  Variant variant;
  Recipe *recipe = find("steps") ? &variant.recipe.emplace() : nullptr;
  variant.tier = recipe ? tierName(Tier::Plain) : node["tier"].string();
  node.readIfThere("target", variant.target);
  node.readIfThere("family", variant.family);
  node.readIfThere("rival", variant.isRival);
  node.readIfThere("constants", variant.constants);
  node.readIfThere("specializations", variant.specializations);
  node.readIfThere("tuning", variant.tuning);
  node.readIfThere("schedule", variant.schedule);
  if (!recipe || find("requirements"))
    node["requirements"].read(variant.requirements);
  // What follows may be written in terms that only a newer runtime knows.
  if (!variant.isKnown())
    return variant;
  node.readIfThere("shapes", variant.shapes);
  node.readIfThere("rules", variant.rules);
  node.readIfThere("pending", variant.isPending);
  if (variant.isPending)
    return variant;
  if (recipe) {
    node["scratch"].read(recipe->scratch);
    node["steps"].read(recipe->steps);
    node.readIfThere("writes_scratch", recipe->writesScratch);
  } else {
    node["workgroup_size"].read(variant.workgroupSize);
    node["grid"].read(variant.grid);
    node["bindings"].read(variant.bindings);
    node["arguments"].read(variant.arguments);
    node["module"].read(variant.module);
  }
  node.readIfThere("checks", variant.checks);
  node.readIfThere("may_alias", variant.mayAlias);
  node.readIfThere("cost", variant.cost);
  node.readIfThere("estimate", variant.estimate);
  return variant;
}

static void to_json(Json &json, const Variant &variant) {
  if (const std::optional<Recipe> &recipe = variant.recipe) {
    json = {{"scratch", recipe->scratch}, {"steps", recipe->steps}};
    writeIfSet(json, "writes_scratch", recipe->writesScratch);
    writeIfSet(json, "requirements", variant.requirements);
  } else {
    json = {{"tier", variant.tier},
            {"target", variant.target},
            {"requirements", variant.requirements},
            {"workgroup_size", variant.workgroupSize},
            {"grid", variant.grid},
            {"bindings", variant.bindings},
            {"arguments", variant.arguments},
            {"module", variant.module}};
  }
  json["constants"] = variant.constants;
  json["tuning"] = variant.tuning;
  json["rules"] = variant.rules;
  writeIfSet(json, "schedule", variant.schedule);
  writeIfSet(json, "family", variant.family);
  writeIfSet(json, "rival", variant.isRival);
  writeIfSet(json, "specializations", variant.specializations);
  writeIfSet(json, "shapes", variant.shapes);
  writeIfSet(json, "pending", variant.isPending);
  writeIfSet(json, "checks", variant.checks);
  writeIfSet(json, "cost", variant.cost);
  writeIfSet(json, "estimate", variant.estimate);
  for (const auto &[first, second] : variant.mayAlias)
    json["may_alias"].push_back(Json::array({first, second}));
}

template <>
Entry JsonNode::as() const {
  Entry entry{(*this)["name"].string()};
  (*this)["parameters"].read(entry.parameters);
  (*this)["variants"].read(entry.variants);
  auto settingsOf = [&](size_t index) {
    return std::tie(entry.variants[index].constants, entry.variants[index].specializations);
  };
  for (size_t end = 1; end <= entry.variants.size(); ++end)
    if (end == entry.variants.size() || settingsOf(end) != settingsOf(end - 1))
      entry.runEnds.push_back(end);
  readIfThere("private", entry.isPrivate);
  readIfThere("divisible", entry.divisible);
  return entry;
}

static void to_json(Json &json, const Entry &entry) {
  json = {{"name", entry.name}, {"parameters", entry.parameters}, {"variants", entry.variants}};
  writeIfSet(json, "private", entry.isPrivate);
  writeIfSet(json, "divisible", entry.divisible);
}

template <>
Format JsonNode::as() const {
  const JsonNode &node = *this;
  return {node["name"].string(), node["block"].as<uint32_t>(), node["row_words"].as<Expression>()};
}

static void to_json(Json &json, const Format &format) {
  json = {{"name", format.name}, {"block", format.block}, {"row_words", format.rowWords}};
}

// NOLINTEND(readability-identifier-naming)

Manifest readManifest(std::string_view text) {
  JsonDocument document(text, "manifest.json", IRON_ERROR_BAD_BUNDLE);
  JsonNode root = document.root();
  if (auto version = root["format_version"].as<uint64_t>(); version < 1 || version > formatVersion)
    root.refuse(concat("format version ", version, " is not 1 to ", formatVersion,
                       ", which this runtime reads; update Iron or rebuild the bundle"));
  size_t variants = 0;
  for (const JsonNode &entry : root["entries"].items(maxEntries))
    if (auto list = entry.find("variants"))
      variants += list->items().size();
  if (variants > maxVariants)
    root.refuse(concat("the variants are past the limit of ", maxVariants));
  if (root.find("shared"))
    checkSharedFields(root);
  Manifest manifest{root["entries"].as<std::vector<Entry>>()};
  if (auto formats = root.find("formats"))
    manifest.formats = Formats(formats->as<std::vector<Format>>());
  root.readIfThere("checksums", manifest.checksums);
  for (Entry &entry : manifest.entries)
    entry.formats = manifest.formats;
  verifyManifest(manifest);
  return manifest;
}

std::string writeManifest(const Manifest &manifest, bool sharesFields) {
  Json json = {{"format_version", formatVersion}, {"entries", manifest.entries}};
  for (const Format &format : manifest.formats.all())
    json["formats"].push_back(format);
  writeIfSet(json, "checksums", manifest.checksums);
  if (sharesFields)
    shareFields(json);
  return dumpJson(json) + "\n";
}

} // namespace iron::rt
