// libFuzzer's target for all that reads a user's bytes. A reader may only succeed or throw Error,
// and what it accepts must survive being written and read again.

#include "Npy.h"
#include "iron/Manifest/Bundle.h"
#include "iron/Manifest/Error.h"
#include "iron/Manifest/ModuleCheck.h"

#include <algorithm>
#include <cstdlib>

using namespace iron::rt;

namespace {

void require(bool holds) {
  if (!holds)
    std::abort();
}

/// Gives each input one of the values where arithmetic goes wrong.
class EdgeScope : public Scope {
public:
  explicit EdgeScope(size_t seed) : seed(seed) {}
  int64_t lookUp(const Reference &reference) const override {
    constexpr int64_t edges[] = {0, 1, -1, 7, INT32_MAX, INT64_MAX, INT64_MIN};
    return edges[(std::hash<std::string>()(reference.name) + reference.axis + seed) %
                 std::size(edges)];
  }

private:
  size_t seed;
};

template <typename Read>
auto attempt(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Error &) {
    return std::nullopt;
  }
}

void fuzzManifest(std::string_view text) {
  std::optional<Manifest> manifest = attempt([&] { return readManifest(text); });
  if (!manifest)
    return;
  // The writer does not keep what only a newer Iron knows.
  for (Entry &entry : manifest->entries)
    for (const Variant &variant : entry.variants)
      if (variant.module.empty())
        return;
  std::string written = writeManifest(*manifest);
  require(writeManifest(readManifest(written)) == written);
}

void fuzzExpression(std::string_view text) {
  if (auto expression = attempt([&] { return Expression(std::string(text)); }))
    for (size_t seed = 0; seed < 7; ++seed)
      attempt([&] { return expression->evaluate(EdgeScope(seed)); });
}

/// The word that names the module's generator says what the variant is to be.
void fuzzModule(std::string_view bytes) {
  std::vector<uint32_t> code(bytes.size() / 4);
  bytes.copy(reinterpret_cast<char *>(code.data()), code.size() * 4);
  uint32_t choice = code.size() > 2 ? code[2] : 0;
  Entry entry{.parameters = {{.name = "x"}, {.name = "y", .role = Role::Out}}};
  Variant variant;
  variant.bindings.assign(choice >> 4 & 3, "x");
  variant.bindings.resize(choice & 15, "y");
  variant.arguments.assign(choice >> 8 & 63, Expression("1"));
  variant.workgroupSize[0] = choice >> 16;
  attempt([&] {
    checkModule(code, entry, variant);
    return true;
  });
}

void fuzzNpy(std::string_view bytes) {
  std::optional<Array> array = attempt([&] { return readNpy(std::string(bytes)); });
  if (!array)
    return;
  Array again = readNpy(writeNpy(*array));
  require(again.data == array->data && again.shape == array->shape &&
          again.strides() == array->strides() && again.dtype == array->dtype);
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::string_view bytes(reinterpret_cast<const char *>(data), size);
  if (bytes.starts_with("P"))
    attempt([&] { return readBundle(bytes); });
  else if (bytes.starts_with("\x03"))
    fuzzModule(bytes);
  else if (bytes.starts_with("\x93"))
    fuzzNpy(bytes);
  else if (bytes.find_first_of("{[\"") != std::string_view::npos)
    fuzzManifest(bytes);
  else
    fuzzExpression(bytes);
  return 0;
}
