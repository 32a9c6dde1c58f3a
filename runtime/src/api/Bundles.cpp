// The C API for bundles and their signatures.

#include "api/Api.h"
#include "api/PartialBundles.h"
#include "iron/Manifest/Files.h"

#include <algorithm>

using namespace iron::rt;

static iron_parameter_kind publicKind(const Parameter &parameter) {
  if (parameter.kind != ParameterKind::Tensor)
    return parameter.kind == ParameterKind::Scalar ? IRON_PARAMETER_SCALAR : IRON_PARAMETER_CONST;
  if (parameter.role == Role::InOut)
    return IRON_PARAMETER_INOUT;
  return parameter.role == Role::In ? IRON_PARAMETER_IN : IRON_PARAMETER_OUT;
}

static const iron_parameter_info &describe(iron_bundle &bundle, const Parameter &parameter) {
  std::vector<const char *> &shape = bundle.stringLists.emplace_back();
  for (const Expression &extent : parameter.shape)
    shape.push_back(extent.text().c_str());
  std::vector<const char *> &values = bundle.stringLists.emplace_back();
  for (const Value &value : parameter.values)
    values.push_back(bundle.strings.emplace_back(toJson(value)).c_str());
  bundle.parameters.push_back({sizeof(iron_parameter_info), parameter.name.c_str(),
                               publicKind(parameter), parameter.dtype.c_str(), shape.size(),
                               shape.data(), values.size(), values.data(), parameter.optional});
  return bundle.parameters.back();
}

static std::unique_ptr<iron_bundle> load(std::string bytes, bool isPartial = false) {
  auto bundle = std::make_unique<iron_bundle>();
  bundle->shared = std::make_shared<Bundle>(openBundle(std::move(bytes)));
  for (const Entry &entry : bundle->shared->manifest.entries) {
    if (!isPartial && std::ranges::any_of(entry.variants, &Variant::isPending))
      fail(IRON_ERROR_BAD_BUNDLE, "entry ", entry.name, " has a variant that was never compiled");
    if (entry.isPrivate)
      continue;
    auto &parameters = bundle->parameterLists.emplace_back();
    for (const Parameter &parameter : entry.parameters)
      parameters.push_back(&describe(*bundle, parameter));
    bundle->entries.push_back(
        {sizeof(iron_entry_info), entry.name.c_str(), parameters.size(), parameters.data()});
  }
  return bundle;
}

iron_status iron_bundle_load_file(const char *path, iron_bundle **bundle) {
  return create(bundle, [&] {
    std::string bytes = readFile(requiredText(path, "path"), maxBundleBytes);
    try {
      return load(std::move(bytes));
    } catch (const Error &error) {
      fail(error.status(), path, ": ", error.what());
    }
  });
}

iron_status iron_bundle_load_memory(const void *data, size_t size, iron_bundle **bundle) {
  return create(bundle, [&] {
    checkBundleSize(size);
    return load({size ? requiredText(static_cast<const char *>(data), "data") : "", size});
  });
}

iron_status iron::rt::loadPartialBundle(std::string_view bytes, iron_bundle **bundle) {
  return create(bundle, [&] { return load(std::string(bytes), /*isPartial=*/true); });
}

const iron_entry_info *iron_bundle_get_entry(const iron_bundle *bundle, size_t index) {
  return bundle && index < bundle->entries.size() ? &bundle->entries[index] : nullptr;
}

iron_status iron_bundle_find_entry(const iron_bundle *bundle, const char *name,
                                   const iron_entry_info **entry) {
  return guard([&] {
    required(entry, "entry") = nullptr;
    const Manifest &manifest = required(bundle, "bundle").shared->manifest;
    const Entry &found = manifest.entry(requiredText(name, "name"));
    *entry = &*std::ranges::find(bundle->entries, found.name.c_str(), &iron_entry_info::name);
  });
}

const char *iron_bundle_manifest(const iron_bundle *bundle) {
  const char *text = nullptr;
  guard([&] {
    std::lock_guard lock(required(bundle, "bundle").manifestMutex);
    if (bundle->manifestText.empty())
      bundle->manifestText = bundle->shared->manifestText();
    text = bundle->manifestText.c_str();
  });
  return text;
}

void iron_bundle_release(iron_bundle *bundle) { release(bundle); }
