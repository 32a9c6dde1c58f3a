// Bundles that other tools have touched, and bundles past the limits.

#include "../../runtime/manifest/archive/Archive.h"
#include "Support.h"

#include <miniz.h>

#include <bit>
#include <cstring>
#include <random>
#include <thread>

namespace iron::rt::test {
namespace {

using Files = std::vector<std::pair<std::string, std::string>>;

std::string zip(const Files &files, unsigned levelAndFlags = MZ_BEST_SPEED) {
  mz_zip_archive archive{};
  EXPECT_TRUE(mz_zip_writer_init_heap_v2(&archive, 0, 0, levelAndFlags));
  for (const auto &[path, bytes] : files)
    EXPECT_TRUE(
        mz_zip_writer_add_mem(&archive, path.c_str(), bytes.data(), bytes.size(), levelAndFlags));
  void *data = nullptr;
  size_t size = 0;
  EXPECT_TRUE(mz_zip_writer_finalize_heap_archive(&archive, &data, &size));
  std::string bytes(static_cast<char *>(data), size);
  mz_free(data);
  mz_zip_end(&archive);
  return bytes;
}

/// The manifest comes last.
Files filesOf(const Bundle &bundle, const std::string &folder = "") {
  Files files;
  for (const auto &[path, words] : bundle.modules)
    files.emplace_back(folder + path,
                       std::string(reinterpret_cast<const char *>(words.data()), words.size() * 4));
  files.emplace_back(folder + "manifest.json", writeManifest(bundle.manifest));
  return files;
}

std::string repeat(const std::string &item, size_t count) {
  std::string text = item;
  while (--count)
    text.append(",").append(item);
  return text;
}

Manifest withEntries(const std::string &entries) {
  return readManifest(R"({"format_version": 1, "entries": [)" + entries + "]}");
}

TEST(Reader, TakesBundlesThatWereZippedAgain) {
  std::string original = writeBundle(testBundle());
  Files windows = filesOf(testBundle(), "mes noyaux é/");
  std::string crlf = "\xEF\xBB\xBF";
  for (char c : windows.back().second)
    crlf += c == '\n' ? "\r\n" : std::string(1, c);
  windows.back().second = crlf;
  windows.emplace_back("__MACOSX/._manifest.json", "junk");
  std::string backslashes = zip(windows);
  for (size_t at; (at = backslashes.find("é/modules/")) != std::string::npos;)
    backslashes.replace(at, strlen("é/modules/"), "é\\modules\\");
  for (const std::string &bytes :
       {zip(filesOf(testBundle()), MZ_NO_COMPRESSION), zip(filesOf(testBundle(), "./")),
        zip(filesOf(testBundle()), MZ_ZIP_FLAG_WRITE_ZIP64), backslashes})
    EXPECT_TRUE(writeBundle(readBundle(bytes)) == original);
}

TEST(Reader, RefusesForeignArchives) {
  EXPECT_ERROR(openBundle(zip({{"word/document.xml", "<w/>"}})), BAD_BUNDLE, "no manifest.json");
  EXPECT_ERROR(openBundle(zip({{"a/manifest.json", ""}, {"b/manifest.json", ""}})), BAD_BUNDLE,
               "more than one manifest.json");
  EXPECT_ERROR(openBundle(zip({{"manifest.json", ""}, {"manifest.json", ""}})), BAD_BUNDLE,
               "two files named manifest.json");
  EXPECT_ERROR(openBundle(zip({{"manifest.json", R"({"manifest_version": 3})"}})), BAD_BUNDLE,
               "\"format_version\" is missing");
  EXPECT_ERROR(openBundle(zip({{"manifest.json", R"({"format_version": 3, "graphs": 0})"}})),
               BAD_BUNDLE, "format version 3");
  EXPECT_ERROR(openBundle(zip({filesOf(testBundle()).back()})), BAD_BUNDLE, "has no modules/");
}

TEST(Reader, NoticesADamagedModuleOnOpening) {
  std::string bytes = writeBundle(testBundle());
  bytes[bytes.find("modules/visit.spv") + 100] ^= 1;
  EXPECT_ERROR(openBundle(bytes), BAD_BUNDLE, "modules/visit.spv");
}

TEST(Reader, SaysHowAManifestIsDamaged) {
  Files files = {filesOf(testBundle()).back()};
  std::string stored = zip(files, MZ_NO_COMPRESSION), deflated = zip(files);
  stored[stored.find("format_version")] ^= 1;
  EXPECT_ERROR(openBundle(stored), BAD_BUNDLE, "damaged at manifest.json (its CRC is wrong)");
  deflated[deflated.find("manifest.json") + strlen("manifest.json")] |= 6; // No such kind of block.
  EXPECT_ERROR(openBundle(deflated), BAD_BUNDLE, "damaged at manifest.json (it does not inflate");
}

/// Noise that cannot be packed, skewed bytes that need long codes, and repeats near and far.
std::string mixedBytes(size_t size, std::minstd_rand &random) {
  std::string bytes;
  while (bytes.size() < size) {
    size_t run = random() % (size / 4 + 2), kind = random() % 4;
    size_t distance = 1 + random() % (kind == 2 ? 20 : 32768);
    for (size_t i = 0; i < run; ++i)
      bytes += kind == 0 ? static_cast<char>(random())
               : kind == 1 || distance > bytes.size()
                   ? static_cast<char>(std::countr_zero(random()))
                   : bytes[bytes.size() - distance];
  }
  return bytes.substr(0, size);
}

TEST(Reader, InflatesWhatMinizDeflates) {
  std::minstd_rand random; // NOLINT(*random*, cert-msc*): the same cases every time.
  for (size_t size : {0, 1, 7, 8, 40, 259, 1000, 5000, 70000, 300001})
    for (unsigned level : {0, 1, 6, 9}) {
      std::string bytes = mixedBytes(size, random);
      EXPECT_TRUE(ArchiveReader(zip({{manifestPath, bytes}}, level)).read(manifestPath) == bytes)
          << size << " bytes at level " << level;
    }
}

TEST(Reader, GivesTheRightBytesOrAnErrorWhicheverBitIsWrong) {
  std::minstd_rand random; // NOLINT(*random*, cert-msc*): the same cases every time.
  std::string bytes = mixedBytes(600, random);
  std::string whole = zip({{manifestPath, bytes}}, 9 | MZ_ZIP_FLAG_WRITE_ZIP64);
  for (size_t bit = 0; bit < whole.size() * 8; ++bit) {
    std::string damaged = whole;
    damaged[bit / 8] ^= static_cast<char>(1 << bit % 8);
    try {
      EXPECT_TRUE(ArchiveReader(damaged).read(manifestPath) == bytes) << bit;
    } catch (const Error &error) {
      EXPECT_EQ(error.status(), IRON_ERROR_BAD_BUNDLE) << bit;
    }
  }
}

TEST(Reader, ChecksAModuleAgainstTheHashInItsName) {
  // A header and OpNops, at lengths around SHA-256's block; the hashes are Python's.
  for (auto [words, hash] : {std::pair{6, "7d7506a5750b207dcc1099a494935682"},
                             {14, "acd87248d53e113e5cf9d3d2dfe6fe71"},
                             {16, "1b89fd89a246043e3da7e4c88cbc9d46"},
                             {50, "ee7549ecc94923ac03081c6d624d3e05"}}) {
    Bundle bundle{{{testBundle().manifest.entry("axpy")}}, {}, {}};
    std::string path = concat("modules/", hash, ".spv");
    for (Variant &variant : bundle.manifest.entries[0].variants)
      variant.module = path;
    std::vector<uint32_t> &code = bundle.modules[path];
    code.assign(words, 0x10000);
    code[0] = 0x07230203;
    EXPECT_EQ(openBundle(zip(filesOf(bundle))).code(path), code);
    code[2] ^= 1;
    EXPECT_ERROR(openBundle(zip(filesOf(bundle))), BAD_BUNDLE, "was altered: " + path);
    // The writer's checksum puts the check off, but the module is never handed out.
    Bundle sealed = openBundle(writeBundle(bundle));
    EXPECT_ERROR(sealed.code(path), BAD_BUNDLE, "was altered");
  }
}

TEST(Reader, UnpacksModulesOnAnyThread) {
  Bundle bundle = openBundle(writeBundle(testBundle()));
  std::vector<std::jthread> threads;
  for (const auto &module : testBundle().modules)
    threads.emplace_back([&] { EXPECT_EQ(bundle.code(module.first), module.second); });
}

TEST(Reader, RefusesExpansionBeforeInflating) {
  auto claiming = [](size_t count, uint32_t size) {
    Files files;
    while (count--)
      files.emplace_back(concat("f", count), "some bytes");
    std::string bytes = zip(files);
    for (size_t at = 0; (at = bytes.find("PK\1\2", at + 1)) != std::string::npos;)
      std::memcpy(&bytes[at + 24], &size, sizeof size);
    return bytes;
  };
  EXPECT_ERROR(openBundle(claiming(1, 65 << 20)), BAD_BUNDLE, "64 MiB a file");
  EXPECT_ERROR(openBundle(claiming(17, 64 << 20)), BAD_BUNDLE, "1024 MiB in all");
  iron_bundle *bundle = nullptr;
  EXPECT_FAILS(iron_bundle_load_memory("PK", maxBundleBytes + 1, &bundle), BAD_BUNDLE, "1024 MiB");
}

TEST(Reader, RefusesTooManyOfAnything) {
  EXPECT_ERROR(withEntries(repeat("0", 16385)), BAD_BUNDLE, "past the limit of 16384");
  EXPECT_ERROR(withEntries(repeat(R"({"variants": [)" + repeat("0", 40000) + "]}", 2)), BAD_BUNDLE,
               "variants are past the limit of 65536");
  EXPECT_ERROR(withEntries(repeat("0", 1 << 22)), BAD_BUNDLE, "4194304 keys and values");
  EXPECT_ERROR(readManifest(std::string(65 << 20, ' ')), BAD_BUNDLE, "64 MiB");
  auto withParameter = [](const std::string &fields) {
    return withEntries(R"({"name": "e", "variants": [], "parameters": [{"name": "p", )" + fields +
                       "}]}");
  };
  EXPECT_ERROR(withParameter(R"("kind": "const", "values": [)" + repeat("1", 1025) + "]"),
               BAD_BUNDLE, "more than 1024 values");
  EXPECT_ERROR(withParameter(R"("kind": "tensor", "role": "in", "dtype": "T", "shape": [")" +
                             std::string(5 << 20, 'N') + "\"]"),
               BAD_BUNDLE, "expressions are past the limit of 4 MiB");
  Files files(65535);
  for (size_t i = 0; i < files.size(); ++i)
    files[i].first = concat(i);
  EXPECT_ERROR(openBundle(zip(files, MZ_ZIP_FLAG_WRITE_ZIP64)), BAD_BUNDLE, "limit of 65534");
}

TEST(Reader, FollowsJson) {
  auto values = [](const std::string &list) {
    return withEntries(R"({"name": "e", "variants": [], "parameters": [)"
                       R"({"name": "p", "kind": "const", "values": [)" +
                       list + "]}]}")
        .entries[0]
        .parameters[0]
        .values;
  };
  EXPECT_EQ(values(R"(0, -7, 1.5e-1, 2E2, true, "", "\u00e9\ud83d\ude00\"\\")"),
            (std::vector<Value>{int64_t{0}, int64_t{-7}, 0.15, 200.0, true, "", "é😀\"\\"}));
  for (const char *bad : {"01", "1.", "+1", "-", "1e999", "nan", "1,", "1 2", "'a'", "\"\\x\"",
                          "\"\xFF\"", "\"\n\"", "\"\\ud83d\"", "{1: 2}", "{\"a\" 2}", "tru"})
    EXPECT_ERROR(values(bad), BAD_BUNDLE, "not valid JSON") << bad;
  EXPECT_ERROR(values("9223372036854775808"), BAD_BUNDLE, "values[0]: expected a signed 64-bit");
  EXPECT_ERROR(readManifest("{\n\n\"a\\"), BAD_BUNDLE, "a string has no end at line 3");
  EXPECT_ERROR(readManifest("{} {}"), BAD_BUNDLE, "expected the end");
  EXPECT_ERROR(readManifest("\xFF\xFE{"), BAD_BUNDLE, "UTF-16");
  EXPECT_ERROR(readManifest(R"({"format_version": 1, "format_version": 2})"), BAD_BUNDLE,
               "format version 2");
}

} // namespace
} // namespace iron::rt::test
