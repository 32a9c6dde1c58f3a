#include "iron/Manifest/ModuleCoding.h"
#include "Support.h"

#include <random>

namespace iron::rt::test {
namespace {

TEST(ModuleCoding, RoundTripsAnotherCompilersModules) {
  for (const auto &[path, words] : testBundle().modules) {
    std::string code = encodeModule(words);
    EXPECT_EQ(decodeModule(code), words) << path;
    EXPECT_LT(code.size(), words.size() * 3) << path;
  }
}

TEST(ModuleCoding, RoundTripsAnyOperands) {
  std::mt19937 random(1);
  std::vector<uint32_t> words(5, UINT32_MAX);
  for (int instruction = 0; instruction < 3000; ++instruction) {
    uint32_t count = 1 + random() % 6;
    words.push_back(count << 16 | random() % 90);
    while (--count)
      words.push_back(random() % 8 ? random() % 400 - 3 : random());
  }
  EXPECT_EQ(decodeModule(encodeModule(words)), words);
}

TEST(ModuleCoding, RefusesWhatIsCutOrNamesNothing) {
  std::vector<uint32_t> words = {1, 2, 3, 4, 5, 3 << 16 | 128, 7, 8};
  std::string code = encodeModule(words);
  EXPECT_ERROR(decodeModule(code.substr(0, code.size() - 1)), BAD_BUNDLE, "is not SPIR-V");
  code.back() = 2; // The latest ID of a function, of which there is none.
  EXPECT_ERROR(decodeModule(code), BAD_BUNDLE, "is not SPIR-V");
  words.pop_back();
  EXPECT_ERROR(encodeModule(words), BAD_BUNDLE, "is not SPIR-V");
}

} // namespace
} // namespace iron::rt::test
