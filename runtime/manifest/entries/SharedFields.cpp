#include "SharedFields.h"

#include "iron/Manifest/Manifest.h"

namespace iron::rt {

static constexpr size_t maxSharedItems = 1 << 20, maxExpandedBytes = 256 << 20;

static void forEachField(Json &manifest, const std::function<void(Json &)> &visit) {
  for (Json &entry : manifest["entries"])
    for (Json &variant : entry["variants"])
      std::ranges::for_each(variant, visit);
}

void shareFields(Json &manifest) {
  struct Uses {
    size_t count = 0;
    std::optional<size_t> position;
  };
  std::unordered_map<std::string, Uses> byText;
  std::vector<std::pair<Json *, Uses *>> fields;
  forEachField(manifest, [&](Json &field) {
    if (field.is_structured())
      ++fields.emplace_back(&field, &byText[dumpJson(field)]).second->count;
  });
  Json shared = Json::array();
  for (auto [field, uses] : fields) {
    if (uses->count == 1)
      continue;
    if (!uses->position) {
      uses->position = shared.size();
      shared.push_back(std::move(*field));
    }
    *field = *uses->position;
  }
  manifest["shared"] = std::move(shared);
}

void checkSharedFields(const JsonNode &manifest) {
  std::vector<size_t> sizes;
  for (const JsonNode &item : manifest["shared"].items(maxSharedItems))
    sizes.push_back(dumpJson(*item.json).size());
  size_t bytes = 0;
  for (const JsonNode &entry : manifest["entries"].items())
    for (const JsonNode &variant : entry["variants"].items())
      for (const auto &[name, field] : variant.members()) {
        if (!field.json->is_number_unsigned())
          continue;
        auto position = field.as<uint64_t>();
        if (position >= sizes.size())
          field.refuse(concat("\"shared\" has no item ", position));
        if (bytes += sizes[position]; bytes > maxExpandedBytes)
          manifest.refuse(concat("the shared fields, written out, are past the limit of ",
                                 maxExpandedBytes >> 20, " MiB"));
      }
}

std::string withoutSharedFields(std::string text) {
  if (text.find("\"shared\"") == std::string::npos) // Most have none, and need no parse.
    return text;
  Json manifest = Json::parse(text);
  if (!manifest.contains("shared"))
    return text;
  const Json shared = std::move(manifest["shared"]);
  manifest.erase("shared");
  forEachField(manifest, [&](Json &field) {
    if (field.is_number_unsigned())
      field = shared[field.get<size_t>()];
  });
  return dumpJson(manifest) + "\n";
}

} // namespace iron::rt
