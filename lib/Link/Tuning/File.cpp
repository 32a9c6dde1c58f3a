#include "iron/Link/TuningFile.h"

#include "../Signature.h"
#include "iron/Dialect/ScheduleFields.h"
#include "iron/Manifest/Files.h"
#include "iron/Manifest/Precision.h"
#include "iron/Manifest/Text.h"

#include "llvm/Support/ConvertUTF.h"

#include <nlohmann/json.hpp>

using namespace mlir;

namespace iron {
namespace {

/// The tuner writes tables back, and their keys should stay where they were.
using Json = nlohmann::ordered_json;
using Kind = bool (Json::*)() const noexcept;

constexpr int kVersion = 2, kMaxDepth = 16;
constexpr double kMaxFigure = 1 << 16;
constexpr size_t kMaxFactors = 3;

template <typename... Parts>
[[noreturn]] void refuse(const Parts &...parts) {
  rt::fail(IRON_ERROR_INVALID_ARGUMENT, parts...);
}

std::string shown(const Json &node) { return node.dump(-1, ' ', true).substr(0, 80); }

bool isInteger(const Json &node) {
  return node.is_number_unsigned() ? node.get<uint64_t>() <= INT64_MAX : node.is_number_integer();
}

bool isSetting(const Json &node) {
  // The parser makes a float of an integer past 64 bits.
  return node.is_number_integer() ? isInteger(node) : node.is_primitive() && !node.is_null();
}

bool isFigure(const Json &node) { return node.is_number() && node >= 0 && node < kMaxFigure; }

const Json &field(const Json &node, const char *name, Kind kind, const char *type) {
  if (!node.contains(name) || !(node[name].*kind)())
    refuse("expected \"", name, "\", ", type, ", in ", shown(node));
  return node[name];
}

const Json &listIn(const Json &node, const char *name) {
  return field(node, name, &Json::is_array, "a list");
}

std::string stringIn(const Json &node, const char *name) {
  return field(node, name, &Json::is_string, "a string");
}

const Json &mapIn(const Json &node, const char *name, bool (*isValid)(const Json &)) {
  const Json &map = field(node, name, &Json::is_object, "an object");
  for (const auto &[key, value] : map.items())
    if (!isValid(value))
      refuse(shown(key), " in \"", name, "\" cannot be ", shown(value));
  return map;
}

rt::Tier tierIn(const Json &node, const char *name) {
  if (std::optional<rt::Tier> tier = rt::parseTier(stringIn(node, name)))
    return *tier;
  refuse("\"", name, "\" is ", shown(node[name]),
         ", not one of plain, subgroup, coopmat, coopmat2");
}

/// A misspelt field would otherwise take its default.
void checkNames(const Json &node, std::initializer_list<std::string_view> known) {
  if (node.is_object())
    for (const auto &member : node.items())
      if (!llvm::is_contained(known, member.key()))
        refuse(shown(member.key()), " is not one of ", rt::join(known, ", "));
}

rt::ValueMap settingsOf(const Json &map) {
  rt::ValueMap settings;
  for (const auto &[name, value] : map.items()) {
    if (value.is_boolean())
      settings[name] = value.get<bool>();
    else if (value.is_number_integer())
      settings[name] = value.get<int64_t>();
    else if (value.is_number())
      settings[name] = value.get<double>();
    else
      settings[name] = value.get<std::string>();
  }
  return settings;
}

Box boxOf(const Json &node) {
  auto isEnd = [](const Json &end) { return end.is_null() || (isInteger(end) && end >= 0); };
  auto endOf = [](const Json &end) {
    return end.is_null() ? std::nullopt : std::optional(end.get<int64_t>());
  };
  Box box;
  for (const auto &[quantity, ends] : node.items())
    if (ends.is_array() && ends.size() == 2 && llvm::all_of(ends, isEnd) &&
        factorsOf(quantity).size() <= kMaxFactors)
      box.push_back({quantity, {endOf(ends[0]), endOf(ends[1])}});
  if (!node.is_object() || box.size() != node.size())
    refuse(shown(node), R"( is not a box, such as {"M * N": [17, null]})");
  return box;
}

template <typename T>
T orRefuse(llvm::Expected<T> result) {
  if (!result)
    refuse(llvm::toString(result.takeError()));
  return *result;
}

DictionaryAttr fieldsOf(const Json &map, MLIRContext &context) {
  if (map.contains(""))
    refuse("a field of a schedule has no name");
  return dictionaryOf(settingsOf(map), context);
}

/// Gives a variant of version 1 the schedule that its `choices` stand for, in their place.
Json migrated(const Json &variant, MLIRContext &context) {
  checkNames(variant, {"tuning", "choices", "up_to", "any_alignment", "tier", "shapes"});
  if (!variant.contains("choices"))
    return variant;
  DictionaryAttr fields =
      orRefuse(fieldsFromVersion1(fieldsOf(mapIn(variant, "choices", isInteger), context)));
  Json result = variant;
  result.erase("choices");
  result["schedule"] = Json::parse(rt::toJson(valuesOf(fields)));
  return result;
}

TunedVariant variantOf(const Json &node, MLIRContext &context) {
  checkNames(node, {"tuning", "schedule", "up_to", "any_alignment", "tier", "shapes"});
  TunedVariant variant{settingsOf(mapIn(node, "tuning", isSetting)), ScheduleAttr::get(&context)};
  if (node.contains("schedule"))
    variant.schedule =
        orRefuse(scheduleFromFields(fieldsOf(mapIn(node, "schedule", isSetting), context)));
  if (node.contains("up_to"))
    variant.choice.upTo = tierIn(node, "up_to");
  if (node.contains("any_alignment"))
    variant.choice.anyAlignment = field(node, "any_alignment", &Json::is_boolean, "true or false");
  if (node.contains("tier"))
    variant.tier = tierIn(node, "tier");
  for (const Json &box : listIn(node, "shapes"))
    variant.boxes.push_back(boxOf(box));
  return variant;
}

TuningTable::Shape timedShapeOf(const Json &row) {
  checkNames(row, {"shape", "us", "tolerance"});
  TuningTable::Shape shape;
  for (const auto &[name, size] : mapIn(row, "shape", isInteger).items())
    if ((shape[name] = size.get<int64_t>()) > INT32_MAX || size < 0)
      refuse(shown(row["shape"]), " has a size that no tensor can have");
  mapIn(row, "us", [](const Json &time) { return time.is_number(); });
  if (row.contains("tolerance") && !isFigure(row["tolerance"]))
    refuse("expected a percentage for \"tolerance\" in ", shown(row));
  return shape;
}

FormatTraits traitsOf(const Json &node) {
  if (!node.contains("bits_per_weight") || !isFigure(node["bits_per_weight"]))
    refuse("expected a number for \"bits_per_weight\" in ", shown(node));
  return {node["bits_per_weight"], field(node, "slices", &Json::is_number_integer, "an integer")};
}

TuningTable tableOf(Json &node, int version, MLIRContext &context) {
  checkNames(
      node, {"kernel", "family", "tier", "constants", "formats", "device", "variants", "measured"});
  TuningTable table{stringIn(node, "kernel"), stringIn(node, "family"), tierIn(node, "tier"),
                    settingsOf(mapIn(node, "constants", isSetting))};
  for (size_t i = 0; i < listIn(node, "variants").size(); ++i) {
    Json &variant = node["variants"][i];
    if (version == 1)
      variant = migrated(variant, context);
    table.variants.push_back(variantOf(variant, context));
  }
  if (node.contains("measured"))
    for (const Json &row : listIn(node, "measured"))
      table.timedShapes.push_back(timedShapeOf(row));
  if (node.contains("formats"))
    for (const auto &[name, traits] : field(node, "formats", &Json::is_object, "an object").items())
      table.formats[name] = traitsOf(traits);
  if (node.contains("device"))
    stringIn(node, "device");
  table.json = node.dump();
  return table;
}

} // namespace

std::vector<std::string> factorsOf(StringRef quantity) {
  std::vector<std::string> factors;
  for (StringRef factor : llvm::split(quantity, '*'))
    factors.push_back(factor.trim().str());
  return factors;
}

bool TuningTable::isFast() const { return constants.contains(rt::precisionName); }

std::vector<TuningTable> parseTuningFile(std::string_view text, MLIRContext &context) try {
  // The parser needs no stack, but printing and copying a node do.
  Json document = Json::parse(text, [](int depth, Json::parse_event_t, Json &) {
    if (depth > kMaxDepth)
      refuse("it nests more than ", kMaxDepth, " deep");
    return true;
  });
  const Json &version = field(document, "tuning_version", &Json::is_number_integer, "an integer");
  if (version < 1 || version > kVersion)
    refuse("its version is ", shown(version), ", and this Iron reads 1 to ", kVersion);
  std::vector<TuningTable> tables;
  for (size_t i = 0; i < listIn(document, "tables").size(); ++i)
    tables.push_back(tableOf(document["tables"][i], version, context));
  return tables;
} catch (const Json::exception &error) {
  refuse(StringRef(error.what()).split("] ").second.str());
}

std::vector<TuningTable> readTuningFile(const std::string &path, MLIRContext &context) try {
  std::error_code error;
  if (std::filesystem::status(path, error).type() == std::filesystem::file_type::not_found)
    return {};
  // Windows PowerShell saves UTF-16.
  std::string bytes = rt::readFile(path), converted;
  bool isUtf16 = llvm::hasUTF16ByteOrderMark({bytes.data(), bytes.size()});
  if (isUtf16 && !llvm::convertUTF16ToUTF8String({bytes.data(), bytes.size()}, converted))
    refuse("it starts as UTF-16 does, but is damaged");
  return parseTuningFile(isUtf16 ? converted : bytes, context);
} catch (const rt::Error &error) {
  refuse("cannot read the tuning file ", path, ": ", error.what());
}

} // namespace iron
