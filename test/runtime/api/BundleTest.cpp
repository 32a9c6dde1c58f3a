#include "Support.h"
#include "iron/Manifest/Files.h"

#include <filesystem>

namespace iron::rt::test {
namespace {

Manifest readEdited(const std::string &from, const std::string &to) {
  std::string text = writeManifest(testBundle().manifest);
  return readManifest(text.replace(text.find(from), from.size(), to));
}

TEST(Manifest, RoundTrips) {
  Manifest manifest = testBundle().manifest;
  ValueMap values = {{"b", true}, {"f", 1.0}, {"i", int64_t{-1}}, {"s", "\"é\\\n"}};
  manifest.entries[0].variants[0].tuning = values;
  std::string text = writeManifest(manifest);
  Manifest again = readManifest("\xEF\xBB\xBF" + text);
  EXPECT_EQ(writeManifest(again), text);
  EXPECT_EQ(again.entries[0].variants[0].tuning, values);
  const Requirements &needs = again.entry("fragment").variants[0].requirements;
  EXPECT_EQ(needs.subgroupSize, 8u);
  EXPECT_EQ(needs.fragments.at(0), (FragmentShape{8, 8, 8, "f16", "f16", "f32"}));
}

TEST(Manifest, SaysWhatIsWrongAndWhere) {
  std::array<const char *, 3> cases[] = {
      {"\"format_version\":2", "\"format_version\":3", "format version 3"},
      {"{", "[", "not valid JSON"},
      {"\"in\"", "\"up\"", "entries[0].parameters[0].role: expected one of in, out, inout"},
      {"\"grid\"", "\"grit\"", "entries[0].variants[0]: \"grid\" is missing"},
      {"\"cdiv(M, 8)\"", "8", "grid[0]: expected a string, found 8"},
      {"cdiv(M, 8)", "cdiv(Q, 8)", "reads Q"},
      {"cdiv(M, 8)", "grid_base(0)", "reads grid_base(0)"},
      {"stride(x, 1)", "stride(x, 2)", "reads stride(x, 2)"},
      {"cdiv(N, 64)", "a", "reads a"},
      {"\"name\":\"w\"", "\"name\":\"x\"", "two parameters are named x"},
      {"\"name\":\"axpy\"", "\"name\":\"linear\"", "two entries are named linear"},
      {"\"subgroup_size\":16", "\"subgroup_size\":128", "subgroup size 128"}};
  for (auto row : cases)
    EXPECT_ERROR(readEdited(row[0], row[1]), BAD_BUNDLE, row[2]);
  EXPECT_ERROR(readManifest(std::string(100000, '[') + std::string(100000, ']')), BAD_BUNDLE,
               "32 levels of nesting");
}

TEST(Manifest, KeepsAVariantWithUnknownRequirements) {
  Manifest manifest = readEdited("\"subgroup_size\":16", "\"warp_drive\":[1]");
  EXPECT_EQ(manifest.entry("lanes").variants[0].requirements.unknown,
            std::vector<std::string>{"warp_drive"});
}

TEST(Bundle, HasTheSameBytesInEveryTimeZone) {
  setenv("TZ", "AAA-13", 1);
  std::string first = writeBundle(testBundle());
  setenv("TZ", "BBB8CCC", 1);
  EXPECT_TRUE(writeBundle(readBundle(first)) == first);
  unsetenv("TZ");
  EXPECT_EQ(readBundle(first).modules, testBundle().modules);
}

TEST(Bundle, NoticesDamage) {
  std::string bytes = writeBundle(testBundle());
  for (size_t size = 0; size < bytes.size(); size += 97)
    EXPECT_ERROR(readBundle(bytes.substr(0, size)), BAD_BUNDLE, "bundle") << size;
  // A flipped bit is an error, unless it is in a field that nothing reads.
  for (size_t at = 0; at < bytes.size(); at += 13) {
    std::string damaged = bytes;
    damaged[at] ^= 0x10;
    try {
      EXPECT_TRUE(writeBundle(readBundle(damaged)) == bytes) << at;
    } catch (const Error &error) {
      EXPECT_EQ(error.status(), IRON_ERROR_BAD_BUNDLE) << at;
    }
  }
}

TEST(Bundle, RefusesBadModules) {
  Bundle bundle = testBundle();
  bundle.modules["modules/axpy.spv"].push_back(0x00090001);
  EXPECT_ERROR(readBundle(writeBundle(bundle)), BAD_BUNDLE, "modules/axpy.spv is not SPIR-V");
  bundle.modules.erase("modules/axpy.spv");
  EXPECT_ERROR(writeBundle(bundle), BAD_BUNDLE, "lacks its module");
}

TEST(Bundle, ShowsItsSignaturesInC) {
  std::string bytes = readFile(TEST_BUNDLE);
  iron_bundle *bundle = nullptr;
  ASSERT_OK(iron_bundle_load_memory(bytes.data(), bytes.size(), &bundle));
  EXPECT_STREQ(iron_bundle_get_entry(bundle, 0)->parameters[1]->shape[1], "K");
  EXPECT_EQ(iron_bundle_get_entry(bundle, testBundle().manifest.entries.size()), nullptr);
  const iron_entry_info *entry = nullptr;
  ASSERT_OK(iron_bundle_find_entry(bundle, "axpy", &entry));
  ASSERT_EQ(entry->parameter_count, 4u);
  EXPECT_EQ(entry->parameters[1]->kind, IRON_PARAMETER_INOUT);
  EXPECT_EQ(entry->parameters[2]->kind, IRON_PARAMETER_SCALAR);
  EXPECT_STREQ(entry->parameters[3]->values[0], "\"add\"");
  EXPECT_TRUE(contains(iron_bundle_manifest(bundle), "format_version"));
  EXPECT_FAILS(iron_bundle_find_entry(bundle, "liner", &entry), INVALID_ARGUMENT,
               "no entry named liner; it has linear, axpy");
  iron_bundle_release(bundle);
  EXPECT_FAILS(iron_bundle_load_memory(nullptr, 0, &bundle), BAD_BUNDLE, "not a bundle");
  EXPECT_EQ(bundle, nullptr);
}

TEST(Files, AreReplacedWholeOrNotAtAll) {
  ScratchFolder folder;
  writeFileAtomically(folder / "a", "old");
  writeFileAtomically(folder / "a", "new");
  EXPECT_EQ(readFile(folder / "a"), "new");
  std::filesystem::create_directory(folder / "b");
  EXPECT_ERROR(writeFileAtomically(folder / "b", "x"), IO, "cannot write");
  EXPECT_ERROR(writeFileAtomically(folder / "no/c", "x"), IO, "No such file");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path), {}), 2);
  EXPECT_ERROR(readFile(folder / "b"), IO, "Is a directory");
  EXPECT_ERROR(readFile(folder / "c"), IO, "No such file");
  EXPECT_ERROR(readFile(folder / "a", 2), IO, "past the limit of 2");
}

} // namespace
} // namespace iron::rt::test
