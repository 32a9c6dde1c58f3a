// manifest.json to Manifest and back.

#include "Json.h"
#include "JsonTape.h"
#include "iron/Manifest/Manifest.h"

namespace iron::rt {
namespace {

constexpr size_t maxEntries = 16384, maxVariants = 65536, fragmentFields = 6;
constexpr std::array kindNames = {"tensor", "scalar", "const"};
constexpr std::array roleNames = {"in", "out", "inout"};

template <typename Enum, size_t Count>
Enum readEnum(const TapeNode &node, const std::array<const char *, Count> &names) {
  for (size_t i = 0; i < Count; ++i)
    if (node.string() == names[i])
      return static_cast<Enum>(i);
  node.refuse(concat("expected one of ", join(names, ", "), ", found \"", node.string(), "\""));
}

template <typename Read>
auto readList(const TapeNode &node, Read read) {
  std::vector<std::decay_t<std::invoke_result_t<Read, const TapeNode &>>> list;
  std::vector<TapeNode> items = node.items();
  list.reserve(items.size());
  for (const TapeNode &item : items)
    list.push_back(std::invoke(read, item));
  return list;
}

Expression readExpression(const TapeNode &node) { return node.expression(); }

VulkanVersion readVersion(const TapeNode &node) {
  if (auto parsed = VulkanVersion::parse(node.text()))
    return *parsed;
  node.refuse(concat("expected a version such as 1.1, found \"", node.text(), "\""));
}

FragmentShape readFragment(const TapeNode &node) {
  return {node["m"].uint32(), node["n"].uint32(), node["k"].uint32(),
          node["a"].string(), node["b"].string(), node["c"].string()};
}

ValueMap readValues(const std::optional<TapeNode> &node) {
  ValueMap values;
  if (node)
    for (const auto &[name, member] : node->members())
      values.insert_or_assign(values.end(), std::string(name), member.value());
  return values;
}

Parameter readParameter(const TapeNode &node) {
  Parameter parameter;
  parameter.name = node["name"].string();
  parameter.kind = readEnum<ParameterKind>(node["kind"], kindNames);
  if (parameter.kind == ParameterKind::Const)
    parameter.values = readList(node["values"], &TapeNode::value);
  else
    parameter.dtype = node["dtype"].string();
  if (parameter.kind == ParameterKind::Tensor) {
    parameter.role = readEnum<Role>(node["role"], roleNames);
    parameter.shape = readList(node["shape"], readExpression);
  }
  if (auto optional = node.find("optional"))
    parameter.optional = optional->boolean();
  if (auto fallback = node.find("default_dtype"))
    parameter.defaultDtype = fallback->string();
  return parameter;
}

Requirements readRequirements(const TapeNode &node) {
  Requirements requirements;
  for (const auto &[key, member] : node.members()) {
    if (key == "vulkan") {
      requirements.vulkan = readVersion(member);
    } else if (key == "features") {
      for (const TapeNode &feature : member.items())
        requirements.features.emplace_hint(requirements.features.end(), feature.text());
    } else if (key == "limits") {
      for (const auto &[name, limit] : member.members())
        requirements.limits[std::string(name)] = limit.uint64();
    } else if (key == "subgroup_size") {
      requirements.subgroupSize = member.uint32();
    } else if (key == "vendor_id") {
      requirements.vendorId = member.uint32();
    } else if (key == "fragments") {
      for (const TapeNode &fragment : member.items()) {
        requirements.fragments.push_back(readFragment(fragment));
        if (fragment.members().size() != fragmentFields)
          requirements.unknown.emplace_back("a newer kind of fragment");
      }
    } else {
      requirements.unknown.emplace_back(key);
    }
  }
  return requirements;
}

Specialization readSpecialization(const TapeNode &node) {
  return {node["name"].string(), readList(node["values"], &TapeNode::value)};
}

std::optional<int64_t> readBound(const std::optional<TapeNode> &node) {
  if (!node)
    return std::nullopt;
  Value bound = node->value();
  if (!std::holds_alternative<int64_t>(bound))
    node->refuse("expected an integer");
  return std::get<int64_t>(bound);
}

ShapeBox readBox(const TapeNode &node) {
  return readList(node, [](const TapeNode &range) {
    return SizeRange{readExpression(range["size"]), readBound(range.find("min")),
                     readBound(range.find("max"))};
  });
}

Check readCheck(const TapeNode &node) {
  return {readExpression(node["condition"]), node["message"].string()};
}

std::pair<std::string, std::string> readPair(const TapeNode &node) {
  auto names = readList(node, &TapeNode::string);
  if (names.size() != 2)
    node.refuse("expected two names");
  return {names[0], names[1]};
}

Scratch readScratch(const TapeNode &node) {
  Scratch scratch{node["name"].string(), node["dtype"].string(),
                  readList(node["shape"], readExpression)};
  if (auto live = node.find("live")) {
    auto steps = readList(*live, &TapeNode::uint32);
    if (steps.size() != 2)
      live->refuse("expected two numbers");
    scratch.live = {steps[0], steps[1]};
  }
  return scratch;
}

StepArgument readStepArgument(const TapeNode &node) {
  std::string name = node["name"].string();
  if (auto source = node.find("tensor"))
    return {name, TensorView{source->string(), readExpression(node["offset"]),
                             readList(node["shape"], readExpression),
                             readList(node["strides"], readExpression)}};
  if (auto expression = node.find("expression"))
    return {name, readExpression(*expression)};
  return {name, node["value"].value()};
}

Step readStep(const TapeNode &node) {
  return {node["entry"].string(), readList(node["arguments"], readStepArgument)};
}

Recipe readRecipe(const TapeNode &node) {
  auto writesScratch = node.find("writes_scratch");
  return {readList(node["scratch"], readScratch), readList(node["steps"], readStep),
          writesScratch && writesScratch->boolean()};
}

void readKernel(const TapeNode &node, Variant &variant) {
  auto size = readList(node["workgroup_size"], &TapeNode::uint32);
  if (size.size() != 3)
    node["workgroup_size"].refuse("expected three numbers");
  std::ranges::copy(size, variant.workgroupSize.begin());
  variant.grid = readList(node["grid"], readExpression);
  variant.bindings = readList(node["bindings"], &TapeNode::string);
  variant.arguments = readList(node["arguments"], readExpression);
  variant.module = node["module"].string();
}

Variant readVariant(const TapeNode &node) {
  Variant variant;
  auto steps = node.find("steps");
  variant.tier = steps ? tierName(Tier::Plain) : node["tier"].string();
  if (auto target = node.find("target"))
    variant.target = target->string();
  variant.constants = readValues(node.find("constants"));
  variant.tuning = readValues(node.find("tuning"));
  if (auto specializations = node.find("specializations"))
    variant.specializations = readList(*specializations, readSpecialization);
  if (steps)
    variant.recipe.emplace();
  if (!steps || node.find("requirements"))
    variant.requirements = readRequirements(node["requirements"]);
  // What follows may be written in terms that only a newer runtime knows.
  if (!variant.isKnown())
    return variant;
  if (auto shapes = node.find("shapes"))
    variant.shapes = readList(*shapes, readBox);
  if (auto rules = node.find("rules"))
    variant.rules = readList(*rules, readExpression);
  if (auto pending = node.find("pending"); pending && (variant.isPending = pending->boolean()))
    return variant;
  if (steps)
    variant.recipe = readRecipe(node);
  else
    readKernel(node, variant);
  if (auto checks = node.find("checks"))
    variant.checks = readList(*checks, readCheck);
  if (auto pairs = node.find("may_alias"))
    variant.mayAlias = readList(*pairs, readPair);
  if (auto cost = node.find("cost"))
    variant.cost = Cost{readExpression((*cost)["flops"]), readExpression((*cost)["bytes"])};
  return variant;
}

Entry readEntry(const TapeNode &node) {
  auto isPrivate = node.find("private");
  return {node["name"].string(), readList(node["parameters"], readParameter),
          readList(node["variants"], readVariant), isPrivate && isPrivate->boolean()};
}

Format readFormat(const TapeNode &node) {
  return {node["name"].string(), node["block"].uint32(), readExpression(node["row_words"])};
}

template <typename Item, typename Write>
Json writeList(const std::vector<Item> &items, Write write) {
  Json list = Json::array();
  for (const Item &item : items)
    list.push_back(std::invoke(write, item));
  return list;
}

Json writeValue(const Value &value) { return makeJson(value); }

Json writeParameter(const Parameter &parameter) {
  Json json = {{"name", parameter.name}, {"kind", kindNames[static_cast<size_t>(parameter.kind)]}};
  if (parameter.kind == ParameterKind::Const)
    json["values"] = writeList(parameter.values, writeValue);
  else
    json["dtype"] = parameter.dtype;
  if (parameter.kind == ParameterKind::Tensor) {
    json["role"] = roleNames[static_cast<size_t>(parameter.role)];
    json["shape"] = writeList(parameter.shape, &Expression::text);
  }
  if (parameter.optional)
    json["optional"] = true;
  if (!parameter.defaultDtype.empty())
    json["default_dtype"] = parameter.defaultDtype;
  return json;
}

Json writeRequirements(const Requirements &requirements) {
  Json json = {{"vulkan", requirements.vulkan.text()},
               {"features", requirements.features},
               {"limits", requirements.limits}};
  if (requirements.vendorId)
    json["vendor_id"] = requirements.vendorId;
  if (requirements.subgroupSize)
    json["subgroup_size"] = requirements.subgroupSize;
  for (const FragmentShape &shape : requirements.fragments)
    json["fragments"].push_back(makeJson(shape));
  return json;
}

Json writeRange(const SizeRange &range) {
  Json json = {{"size", range.size.text()}};
  if (range.min)
    json["min"] = *range.min;
  if (range.max)
    json["max"] = *range.max;
  return json;
}

Json writeScratch(const Scratch &scratch) {
  Json json = {{"name", scratch.name},
               {"dtype", scratch.dtype},
               {"shape", writeList(scratch.shape, &Expression::text)}};
  if (scratch.live != LiveRange())
    json["live"] = {scratch.live.first, scratch.live.last};
  return json;
}

Json writeStepArgument(const StepArgument &argument) {
  if (const auto *view = std::get_if<TensorView>(&argument.value))
    return {{"name", argument.name},
            {"tensor", view->source},
            {"offset", view->offset.text()},
            {"shape", writeList(view->shape, &Expression::text)},
            {"strides", writeList(view->strides, &Expression::text)}};
  if (const auto *expression = std::get_if<Expression>(&argument.value))
    return {{"name", argument.name}, {"expression", expression->text()}};
  return {{"name", argument.name}, {"value", makeJson(std::get<Value>(argument.value))}};
}

Json writeStep(const Step &step) {
  return {{"entry", step.entry}, {"arguments", writeList(step.arguments, writeStepArgument)}};
}

Json writeRecipe(const Recipe &recipe) {
  Json json = {{"scratch", writeList(recipe.scratch, writeScratch)},
               {"steps", writeList(recipe.steps, writeStep)}};
  if (recipe.writesScratch)
    json["writes_scratch"] = true;
  return json;
}

Json writeKernel(const Variant &variant) {
  return {{"tier", variant.tier},
          {"target", variant.target},
          {"workgroup_size", variant.workgroupSize},
          {"grid", writeList(variant.grid, &Expression::text)},
          {"bindings", variant.bindings},
          {"arguments", writeList(variant.arguments, &Expression::text)},
          {"module", variant.module}};
}

Json writeVariant(const Variant &variant) {
  Json json = variant.recipe ? writeRecipe(*variant.recipe) : writeKernel(variant);
  if (!variant.recipe || variant.requirements != Requirements())
    json["requirements"] = writeRequirements(variant.requirements);
  if (variant.isPending)
    json["pending"] = true;
  json["constants"] = makeJson(variant.constants);
  for (const auto &[name, values] : variant.specializations)
    json["specializations"].push_back({{"name", name}, {"values", writeList(values, writeValue)}});
  for (const ShapeBox &box : variant.shapes)
    json["shapes"].push_back(writeList(box, writeRange));
  json["tuning"] = makeJson(variant.tuning);
  json["rules"] = writeList(variant.rules, &Expression::text);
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
  JsonTape tape(text);
  TapeNode root(tape);
  if (uint64_t version = root["format_version"].uint64(); version < 1 || version > formatVersion)
    root.refuse(concat("format version ", version, " is not 1 to ", formatVersion,
                       ", which this runtime reads; update Iron or rebuild the bundle"));
  size_t variants = 0;
  for (const TapeNode &entry : root["entries"].items(maxEntries))
    if (auto list = entry.find("variants");
        list && (variants += list->items().size()) > maxVariants)
      root.refuse(concat("the variants are past the limit of ", maxVariants));
  Manifest manifest{readList(root["entries"], readEntry)};
  if (auto formats = root.find("formats"))
    manifest.formats = Formats(readList(*formats, readFormat));
  for (Entry &entry : manifest.entries)
    entry.formats = manifest.formats;
  verifyManifest(manifest);
  return manifest;
}

std::string writeManifest(const Manifest &manifest) {
  Json json = {{"format_version", formatVersion},
               {"entries", writeList(manifest.entries, writeEntry)}};
  for (const Format &format : manifest.formats.all())
    json["formats"].push_back(
        {{"name", format.name}, {"block", format.block}, {"row_words", format.rowWords.text()}});
  return dumpJson(json, 1) + "\n";
}

} // namespace iron::rt
