#include "Support.h"

namespace iron::rt::test {
namespace {

int64_t evaluate(const std::string &text) {
  struct : Scope {
    int64_t lookUp(const Reference &reference) const override {
      std::map<std::string, int64_t> values = {{"M", 100},       {"notes", 7},
                                               {"größe", 3},     {"stride(x, 1)", -2},
                                               {"offset(x)", 4}, {"grid_base(2)", 8}};
      return values.at(reference.text());
    }
  } scope;
  return Expression(text).evaluate(scope);
}

TEST(Expression, MeansWhatPythonMeans) {
  // Each value is what Python prints.
  std::pair<const char *, int64_t> cases[] = {{"1 + 2 * 3", 7},
                                              {"10 - 3 - 2", 5},
                                              {"-7 // 2", -4},
                                              {"7 // -2", -4},
                                              {"-7 % 3", 2},
                                              {"7 % -3", -2},
                                              {"--3", 3},
                                              {"cdiv(7, 2)", 4},
                                              {"cdiv(-7, 2)", -3},
                                              {"cdiv(7, -2)", -3},
                                              {"cdiv(0, 5)", 0},
                                              {"min(3, M, 2)", 2},
                                              {"max(3, M)", 100},
                                              {"1 < 2 < 3", 1},
                                              {"3 > 2 > 1", 1},
                                              {"2 == 2 != 2", 0},
                                              {"0 or 5", 5},
                                              {"3 and 4", 4},
                                              {"not 1 == 2", 1},
                                              {"0 and 1 // 0", 0},
                                              {"1 or 1 // 0", 1},
                                              {"notes + 1", 8},
                                              {"größe * stride(x,1)", -6},
                                              {"offset(x) + grid_base(2)", 12},
                                              {"True + 1", 2},
                                              {"(-9223372036854775807 - 1) % -1", 0}};
  for (auto [text, value] : cases)
    EXPECT_EQ(evaluate(text), value) << text;
}

TEST(Expression, RefusesOverflowAndDivisionByZero) {
  for (const char *text :
       {"9223372036854775807 + 1", "-9223372036854775807 - 2", "4294967296 * 4294967296",
        "(-9223372036854775807 - 1) // -1", "-(-9223372036854775807 - 1)"})
    EXPECT_ERROR(evaluate(text), INVALID_ARGUMENT, "overflows 64 bits") << text;
  for (const char *text : {"1 // 0", "1 % 0", "cdiv(1, 0)"})
    EXPECT_ERROR(evaluate(text), INVALID_ARGUMENT, "divides by zero") << text;
}

TEST(Expression, RefusesBadSyntax) {
  for (const char *text :
       {"", "1 +", "(1", "1 2", "4 / 2", "2 ** 3", "1.5", "f(1)", "cdiv(1)", "cdiv(1, 2, 3)",
        "grid_base(3)", "stride(x)", "offset(1)", "99999999999999999999", "1 + not 2"})
    EXPECT_ERROR(Expression(text), BAD_BUNDLE, "bad expression") << text;
}

TEST(Expression, BoundsItsDepthAndWork) {
  EXPECT_ERROR(Expression(std::string(100000, '(')), BAD_BUNDLE, "nested more than 64");
  std::string doubling = "1";
  for (int i = 0; i < 40; ++i)
    doubling = "0 <= (" + doubling + ") <= 9";
  EXPECT_ERROR(Expression(doubling), BAD_BUNDLE, "more than 1024 terms");
}

} // namespace
} // namespace iron::rt::test
