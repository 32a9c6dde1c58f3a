#include "../Signature.h"
#include "iron/Link/TuningLookup.h"
#include "iron/Manifest/Text.h"

using namespace mlir;

namespace iron {
namespace {

template <typename Attr>
Attr as(Attribute attribute, StringRef name) {
  if (auto typed = dyn_cast_or_null<Attr>(attribute))
    return typed;
  rt::fail(IRON_ERROR_INVALID_ARGUMENT, kTunedAsAttr.str(), " has a wrong or missing ", name.str());
}

/// An empty one if the field is left out.
template <typename Attr>
Attr optionalField(DictionaryAttr fields, StringRef name) {
  return fields.contains(name) ? as<Attr>(fields.get(name), name)
                               : Attr::get(fields.getContext(), {});
}

std::optional<double> numberOf(const rt::Value &value) {
  auto convert = []<typename T>(const T &each) -> std::optional<double> {
    if constexpr (std::is_arithmetic_v<T>)
      return static_cast<double>(each);
    return std::nullopt;
  };
  return std::visit(convert, value);
}

} // namespace

TuningSubject::TuningSubject(Attribute attribute) {
  auto fields = as<DictionaryAttr>(attribute, "dictionary");
  constexpr StringLiteral known[] = {"name",   "files",  "settings", "tunes",         "sizes",
                                     "inputs", "listed", "formats",  "keeps_defaults"};
  for (NamedAttribute field : fields)
    if (!llvm::is_contained(known, field.getName().strref()))
      rt::fail(IRON_ERROR_INVALID_ARGUMENT, kTunedAsAttr.str(), " has no field ",
               field.getName().str());
  name = as<StringAttr>(fields.get("name"), "name").str();
  for (Attribute file : optionalField<ArrayAttr>(fields, "files"))
    files.push_back(as<StringAttr>(file, "file").str());
  keepsDefaults = fields.contains("keeps_defaults");
  for (Attribute size : optionalField<ArrayAttr>(fields, "sizes"))
    sizes.insert(as<StringAttr>(size, "size").str());
  settings = valuesOf(optionalField<DictionaryAttr>(fields, "settings"));
  inputs = valuesOf(optionalField<DictionaryAttr>(fields, "inputs"));
  listed = valuesOf(optionalField<DictionaryAttr>(fields, "listed"));
  for (NamedAttribute tune : optionalField<DictionaryAttr>(fields, "tunes"))
    for (Attribute value : as<ArrayAttr>(tune.getValue(), "list of a tune's values"))
      tunes[tune.getName().str()].push_back(settingOf(value));
  for (NamedAttribute format : optionalField<DictionaryAttr>(fields, "formats")) {
    auto traits = as<DictionaryAttr>(format.getValue(), "format");
    formats[format.getName().str()] = {
        as<FloatAttr>(traits.get("bits_per_weight"), "bits_per_weight").getValueAsDouble(),
        as<IntegerAttr>(traits.get("slices"), "slices").getValue().getSExtValue()};
  }
}

bool isSameSetting(const rt::Value &a, const rt::Value &b) {
  return a.index() == b.index() ? a == b : numberOf(a) == numberOf(b);
}

std::optional<std::string> mismatch(const TuningTable &table, const TuningSubject &subject) {
  for (const TunedVariant &variant : table.variants) {
    for (const std::string &name : llvm::make_first_range(variant.tuning))
      if (!subject.tunes.contains(name))
        return name + " is no longer a Tune";
    for (const auto &[name, values] : subject.tunes) {
      auto tuned = variant.tuning.find(name);
      if (tuned == variant.tuning.end())
        return "the Tune " + name + " is new";
      if (llvm::none_of(values, [&](auto &each) { return isSameSetting(each, tuned->second); }))
        return name + " no longer lists " + rt::toText(tuned->second);
    }
    for (const Box &box : variant.boxes)
      for (const std::string &quantity : llvm::make_first_range(box))
        for (const std::string &name : factorsOf(quantity))
          if (!subject.sizes.contains(name))
            return name + " is no longer a dimension";
  }
  return std::nullopt;
}

} // namespace iron
