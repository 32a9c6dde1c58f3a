// Bundles that other tools have touched, and bundles past the limits.

#include "../../../runtime/manifest/archive/Archive.h"
#include "../../../runtime/manifest/archive/MemoryIo.h"
#include "Support.h"
#include "iron/Manifest/Files.h"

#include <zip.h>

#include <cstring>
#include <thread>

namespace iron::rt::test {
namespace {

constexpr int uncompressed = 0;
using Files = std::vector<std::pair<std::string, std::string>>;

std::string zip(const Files &files, int method = Z_DEFLATED) {
  std::stringbuf bytes(std::ios::out);
  zlib_filefunc64_def io = memoryIo<std::ios::out>(bytes);
  zipFile archive = zipOpen2_64("", APPEND_STATUS_CREATE, nullptr, &io);
  for (const auto &[path, contents] : files) {
    zipOpenNewFileInZip(archive, path.c_str(), nullptr, nullptr, 0, nullptr, 0, nullptr, method,
                        method ? Z_BEST_SPEED : 0);
    EXPECT_EQ(zipWriteInFileInZip(archive, contents.data(), contents.size()), ZIP_OK);
  }
  EXPECT_EQ(zipClose(archive, nullptr), ZIP_OK);
  return bytes.str();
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
       {zip(filesOf(testBundle()), uncompressed), zip(filesOf(testBundle(), "./")), backslashes})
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
  std::string stored = zip(files, uncompressed), deflated = zip(files);
  stored[stored.find("format_version")] ^= 1;
  EXPECT_ERROR(openBundle(stored), BAD_BUNDLE, "damaged at manifest.json (its CRC is wrong)");
  deflated[deflated.find("manifest.json") + strlen("manifest.json")] |= 6; // No such kind of block.
  EXPECT_ERROR(openBundle(deflated), BAD_BUNDLE, "damaged at manifest.json (it does not inflate");
}

TEST(Reader, GivesTheRightBytesOrAnErrorWhicheverBitIsWrong) {
  std::string bytes = filesOf(testBundle()).back().second.substr(0, 600);
  std::string whole = zip({{manifestPath, bytes}});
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

TEST(Reader, RefusesABundleCutAnywhere) {
  std::string bytes = writeBundle(Bundle());
  for (size_t size = 2; size < bytes.size(); ++size)
    EXPECT_ERROR(openBundle(bytes.substr(0, size)), BAD_BUNDLE, "cut short") << size;
}

TEST(Reader, PutsOffReadingModulesOnlyIfTheSealHolds) {
  Bundle bundle = testBundle();
  bundle.modules["modules/axpy.spv"][0] = 0;
  std::string bytes = writeBundle(bundle);
  Bundle sealed = openBundle(bytes);
  EXPECT_ERROR(sealed.code("modules/axpy.spv"), BAD_BUNDLE, "is not SPIR-V");
  bytes.back() ^= 1;
  EXPECT_ERROR(openBundle(bytes), BAD_BUNDLE, "modules/axpy.spv is not SPIR-V");
}

TEST(Reader, KnowsTheSealOfFormat1) {
  std::string bytes = readFile(IRON_CHECKOUT "/test/python/data/first_release.vkpack");
  EXPECT_TRUE(ArchiveReader(bytes).isSealed());
  bytes[bytes.size() / 2] ^= 1;
  EXPECT_FALSE(ArchiveReader(bytes).isSealed());
}

TEST(Reader, ChecksAModuleAgainstTheManifestsChecksum) {
  Bundle bundle = testBundle();
  std::vector<uint32_t> &code = bundle.modules["modules/axpy.spv"];
  code = {0x07230203, 0x10000, 0x10000, 0x10000, 0x10000, 0x10000};
  bundle.manifest = openBundle(writeBundle(bundle)).manifest;
  EXPECT_EQ(bundle.manifest.checksums.at("modules/axpy.spv"),
            0x8191d777u); // From Python's binascii.
  EXPECT_EQ(openBundle(zip(filesOf(bundle))).code("modules/axpy.spv"), code);
  code[2] ^= 1;
  EXPECT_ERROR(openBundle(zip(filesOf(bundle))), BAD_BUNDLE, "was altered: modules/axpy.spv");
}

TEST(Writer, KeepsEveryModuleAtEachCompression) {
  size_t lastSize = SIZE_MAX;
  for (Compression compression : {Compression::None, Compression::Deflate, Compression::Packs}) {
    std::string bytes = writeBundle(testBundle(), compression);
    EXPECT_TRUE(bytes == writeBundle(testBundle(), compression));
    EXPECT_LT(bytes.size(), lastSize);
    lastSize = bytes.size();
    Bundle read = openBundle(bytes);
    std::vector<std::string_view> paths = read.modulePaths(), wanted = testBundle().modulePaths();
    ASSERT_EQ(paths.size(), wanted.size());
    for (size_t i = 0; i < paths.size(); ++i) {
      EXPECT_EQ(paths[i].starts_with("packs/0/"), compression == Compression::Packs);
      EXPECT_EQ(read.code(std::string(paths[i])), testBundle().code(std::string(wanted[i])));
    }
  }
}

TEST(Writer, SharesThePackedManifestsFieldsAndGivesThemBack) {
  Bundle packed = openBundle(writeBundle(testBundle(), Compression::Packs));
  std::string whole = writeManifest(packed.manifest), shared = writeManifest(packed.manifest, true);
  EXPECT_EQ(packed.archive->read("manifest.json"), shared);
  EXPECT_LT(shared.size(), whole.size());
  EXPECT_EQ(packed.manifestText(), whole);
  for (size_t entry = 0; entry < packed.manifest.entries.size(); ++entry)
    for (size_t at = 0; Variant variant : packed.manifest.entries[entry].variants) {
      const Variant &original = testBundle().manifest.entries[entry].variants[at++];
      variant.module = original.module;
      EXPECT_TRUE(variant == original);
    }
}

TEST(Reader, RefusesSharedFieldsThatAreMissingOrExpandTooFar) {
  auto manifest = [](size_t uses, const std::string &shared) {
    std::vector<std::string> variants(uses, R"({"rules": 0})");
    return concat(R"({"format_version": 2, "shared": [)", shared,
                  R"(], "entries": [{"variants": [)", join(variants, ","), "]}]}");
  };
  EXPECT_ERROR(readManifest(manifest(1, "")), BAD_BUNDLE,
               R"(entries[0].variants[0].rules: "shared" has no item 0)");
  EXPECT_ERROR(readManifest(manifest(256, concat("[\"", std::string(1 << 20, '1'), "\"]"))),
               BAD_BUNDLE, "past the limit of 256 MiB");
}

TEST(Writer, StartsANewPackAfterAMebibyte) {
  Bundle bundle{{{testBundle().manifest.entry("axpy")}}};
  std::vector<Variant> &variants = bundle.manifest.entries[0].variants;
  variants.resize(3, Variant(variants[0]));
  for (uint32_t i = 0; i < variants.size(); ++i) {
    variants[i].module = concat("modules/", i, ".spv");
    std::vector<uint32_t> &code = bundle.modules[variants[i].module];
    code.assign(300000 + i, 0x10000); // Each OpNop takes two bytes of a pack.
    code[0] = 0x07230203;
  }
  Bundle read = openBundle(writeBundle(bundle, Compression::Packs));
  EXPECT_EQ(join(read.modulePaths(), " "), "packs/0/0.spv packs/0/1.spv packs/1/2.spv");
  EXPECT_TRUE(read.code("packs/1/2.spv") == bundle.code("modules/2.spv"));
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
  EXPECT_ERROR(openBundle(zip(files, uncompressed)), BAD_BUNDLE, "limit of 65534");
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
  EXPECT_ERROR(readManifest("{\n\n\"a\\"), BAD_BUNDLE, "parse error at line 3");
  EXPECT_ERROR(readManifest("{} {}"), BAD_BUNDLE, "expected end of input");
  EXPECT_ERROR(readManifest("\xFF\xFE{"), BAD_BUNDLE, "UTF-16");
  EXPECT_ERROR(readManifest(R"({"format_version": 1, "format_version": 3})"), BAD_BUNDLE,
               "format version 3");
}

} // namespace
} // namespace iron::rt::test
