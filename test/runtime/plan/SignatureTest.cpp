// Scalars, optional tensors, listed sizes, checks, aliases and batch axes, with no device.

#include "Support.h"
#include "iron/Manifest/Targets.h"
#include "plan/LaunchPlan.h"

#include <cmath>
#include <random>

namespace iron::rt::test {
namespace {

using Arguments = std::vector<Argument>;
using Words = std::vector<uint32_t>;

std::string tensor(const char *name, const char *role, const char *shape, const char *more = "") {
  return concat(R"({"kind": "tensor", "dtype": "f32", "name": ")", name, R"(", "role": ")", role,
                R"(", "shape": )", shape, more, "}");
}

std::string scalar(const char *name, const char *dtype) {
  return concat(R"({"kind": "scalar", "name": ")", name, R"(", "dtype": ")", dtype, "\"}");
}

/// It is written out and read again, so each test covers the JSON of its fields too.
Entry makeEntry(const std::vector<std::string> &parameters,
                const std::vector<std::string> &variants) {
  auto complete = [](const std::string &fields) {
    return concat(R"({"tier": "plain", "requirements": {}, "workgroup_size": [1, 1, 1], "grid": [],
                      "bindings": [], "arguments": [], "module": "m", )",
                  fields, "}");
  };
  std::string json =
      concat(R"({"format_version": 1, "entries": [{"name": "k", "parameters": [)",
             join(parameters, ", "), R"(], "variants": [)", join(variants, ", ", complete), "]}]}");
  return readManifest(writeManifest(readManifest(json))).entries[0];
}

Request place(const Entry &entry, const Arguments &arguments) {
  return {entry, arguments, builtInProfiles().front()};
}

LaunchPlan plan(const Entry &entry, const Arguments &arguments) {
  Request call = place(entry, arguments);
  return planLaunch(call, entry.variants[selectVariant(call)]);
}

Tensor f32(int buffer, std::vector<int64_t> shape, std::vector<int64_t> strides = {},
           uint64_t byteOffset = 0) {
  return fakeTensor(buffer, "f32", std::move(shape), std::move(strides), byteOffset);
}

std::vector<int64_t> shapeOf(const Entry &entry, const Arguments &arguments) {
  Tensor y = BoundArguments(entry, arguments).expected("y");
  return {y.shape.begin(), y.shape.begin() + static_cast<ptrdiff_t>(y.rank)};
}

Value integer(int64_t value) { return value; }

TEST(Scalars, SixtyFourBitsArriveAsTwoWords) {
  auto words = [](const char *dtype, const Argument &n, const char *grid = "[]") {
    Entry entry = makeEntry({scalar("n", dtype)},
                            {concat(R"("arguments": ["n", "n // 4294967296"], "grid": )", grid)});
    return wordsOf(plan(entry, {n}), 0);
  };
  Argument large = {"n", LargeUnsigned{0xfedcba9876543210}};
  EXPECT_EQ(words("u64", large), (Words{0x76543210, 0xfedcba98}));
  EXPECT_EQ(words("i64", {"n", integer(INT64_MIN + 1)}), (Words{1, 0x80000000}));
  EXPECT_ERROR(words("i64", large), INVALID_ARGUMENT, "18364758544493064720, which does not fit");
  EXPECT_ERROR(words("u64", {"n", integer(-1)}), INVALID_ARGUMENT, "does not fit u64");
  EXPECT_ERROR(words("u64", large, R"(["n"])"), INVALID_ARGUMENT, "must be at most 922337203");
}

TEST(Signature, AnOptionalTensorPicksItsVariant) {
  Entry entry =
      makeEntry({tensor("y", "out", R"(["N"])"),
                 R"({"kind": "tensor", "name": "b", "role": "in", "dtype": "B", "shape": ["N"],
           "optional": true})"},
                {R"("constants": {"b": true, "B": "f32"})",
                 R"("constants": {"b": false, "B": "f32"}, "bindings": ["y", "b"])"});
  Argument y = {"y", f32(0, {4})};
  EXPECT_EQ(selectVariant(place(entry, {y, {"b", f32(1, {4})}})), 0u);
  EXPECT_EQ(selectVariant(place(entry, {y})), 1u);
  LaunchPlan without = plan(entry, {y});
  ASSERT_EQ(without.bindings.size(), 2u);
  EXPECT_EQ(without.bindings[1].buffer, nullptr);
  EXPECT_ERROR(place(entry, {y, {"b", f32(1, {5})}}), INVALID_ARGUMENT, "N is 4 in y and 5 in b");
}

TEST(Signature, ADimensionCanBeAConstant) {
  Entry entry = makeEntry({tensor("x", "in", R"(["D"])"), tensor("y", "out", R"(["D * k"])"),
                           R"({"kind": "const", "name": "k", "values": [2, 3]})"},
                          {R"("constants": {"D": 128})", R"("constants": {"D": 64})"});
  EXPECT_EQ(selectVariant(place(entry, {{"x", f32(0, {64})}, {"y", f32(1, {128})}})), 1u);
  EXPECT_EQ(shapeOf(entry, {{"x", f32(0, {64})}, {"k", integer(3)}}), std::vector<int64_t>{192});
  EXPECT_ERROR(shapeOf(entry, {{"x", f32(0, {96})}}), INVALID_ARGUMENT,
               "k: D is 96 in x, but the bundle has only 64, 128");
}

TEST(Signature, AFalseCheckRefusesTheCall) {
  Entry entry = makeEntry(
      {tensor("x", "in", R"(["N"])"), tensor("y", "out", R"(["N // n"])"), scalar("n", "i32")},
      {R"("checks": [{"condition": "n > 0 and N % n == 0", "message": "n must divide N"}])",
       R"("checks": [])"});
  auto call = [&](int64_t n) {
    return plan(entry, {{"x", f32(0, {9})}, {"y", f32(1, {9 / n})}, {"n", integer(n)}});
  };
  EXPECT_EQ(call(3).dispatches.size(), 1u);
  EXPECT_ERROR(call(2), INVALID_ARGUMENT, "k: n must divide N (n is 2, N is 9)");
  EXPECT_ERROR(shapeOf(entry, {{"x", f32(0, {9})}, {"n", integer(0)}}), INVALID_ARGUMENT,
               "n must divide N");
}

TEST(Signature, TheChosenVariantsOwnChecksHoldToo) {
  auto multipleOf = [](int size) {
    return concat(R"("checks": [{"message": "B must divide N", "condition": "0 == N % )", size,
                  "\"}]");
  };
  Entry entry = makeEntry({tensor("y", "out", R"(["N"])")},
                          {multipleOf(4) + R"(, "rules": ["N > 100"])", multipleOf(3)});
  auto call = [&](int64_t n) { return plan(entry, {{"y", f32(0, {n})}}); };
  EXPECT_EQ(call(104).dispatches.size(), 1u);
  EXPECT_EQ(call(12).dispatches.size(), 1u);
  EXPECT_ERROR(call(8), INVALID_ARGUMENT, "k: B must divide N (N is 8)");
}

TEST(Signature, OnlyADeclaredPairMayBeOneView) {
  const char *square = R"(["N", "N"])";
  Entry entry =
      makeEntry({tensor("x", "in", square), tensor("z", "in", square), tensor("y", "out", square)},
                {R"("may_alias": [["x", "y"]])"});
  Tensor y = f32(0, {3, 3}), apart = f32(1, {3, 3});
  auto call = [&](const Tensor &x, const Tensor &z) {
    return plan(entry, {{"x", x}, {"z", z}, {"y", y}});
  };
  EXPECT_EQ(call(f32(0, {3, 3}, {3, 1}), apart).dispatches.size(), 1u);
  EXPECT_ERROR(call(apart, y), INVALID_ARGUMENT, "y overlaps z; give it");
  for (const Tensor &x : {f32(0, {3, 3}, {1, 3}), f32(0, {3, 3}, {}, 4)})
    EXPECT_ERROR(call(x, apart), INVALID_ARGUMENT, "only as the very same view");
}

TEST(Signature, MisplacedFieldsAreMalformed) {
  std::string x = tensor("x", "in", R"(["N"])"), none = R"("rules": [])";
  EXPECT_ERROR(makeEntry({tensor("x", "in", R"json(["K", "batch(M)"])json")}, {none}), BAD_BUNDLE,
               "must be a first axis");
  EXPECT_ERROR(Expression("batch(M) + 1"), BAD_BUNDLE, "a whole axis");
  EXPECT_ERROR(makeEntry({x}, {R"json("grid": ["batch(N)"])json"}), BAD_BUNDLE, "outside a shape");
  EXPECT_ERROR(makeEntry({x}, {R"("may_alias": [["x", "N"]])"}), BAD_BUNDLE, "not two tensors");
  EXPECT_ERROR(makeEntry({x}, {R"("cost": {"flops": "Q", "bytes": "1"})"}), BAD_BUNDLE, "reads Q");
}

constexpr const char *rows = R"json(["batch(M)", "K"])json";

/// x, z and y are batched. `extra` is one more parameter.
Entry batchEntry(const std::string &extra = "") {
  std::vector parameters = {tensor("x", "in", rows), tensor("z", "in", rows),
                            tensor("y", "out", rows)};
  if (!extra.empty())
    parameters.push_back(extra);
  std::string fields = R"json("cost": {"flops": "M * K", "bytes": "K // 0"}, "arguments": ["M",
      "offset(x)", "stride(x, 0)", "offset(z)", "stride(z, 0)", "offset(y)", "stride(y, 0)"])json";
  return makeEntry(parameters, {fields + R"json(, "rules": ["offset(x) % 4 == 0"])json", fields});
}

Arguments batchCall(const Tensor &x, const Tensor &z, const Tensor &y) {
  return {{"x", x}, {"z", z}, {"y", y}};
}

TEST(BatchAxes, BroadcastAsInNumPy) {
  Entry entry = batchEntry();
  auto shape = [&](std::vector<int64_t> x, std::vector<int64_t> z) {
    return shapeOf(entry, {{"x", f32(0, std::move(x))}, {"z", f32(1, std::move(z))}});
  };
  EXPECT_EQ(shape({8}, {8}), (std::vector<int64_t>{8}));
  EXPECT_EQ(shape({3, 8}, {2, 1, 8}), (std::vector<int64_t>{2, 3, 8}));
  EXPECT_EQ(shape({0, 8}, {2, 1, 8}), (std::vector<int64_t>{2, 0, 8}));
  EXPECT_ERROR(shape({3, 8}, {2, 8}), INVALID_ARGUMENT, "do not broadcast: [3] in x, [2] in z");
  EXPECT_ERROR(shape({}, {8}), INVALID_ARGUMENT, "x must have shape [batch(M), K]");
  EXPECT_ERROR(place(entry, batchCall(f32(0, {2, 3, 8}), f32(1, {8}), f32(2, {3, 8}))),
               INVALID_ARGUMENT, "the output y must have the batch axes [2, 3], but has [3]");
}

TEST(BatchAxes, FoldAsFarAsStridesAllow) {
  Entry entry = batchEntry();
  Tensor x = f32(0, {2, 1, 3, 4, 8}), y = f32(2, {2, 1, 3, 4, 8});
  LaunchPlan whole = plan(entry, batchCall(x, f32(1, {8}), y));
  ASSERT_EQ(whole.dispatches.size(), 1u);
  EXPECT_EQ(wordsOf(whole, 0), (Words{24, 0, 8, 0, 0, 0, 8}));

  Arguments sliced = batchCall(x, f32(1, {3, 4, 8}), y);
  LaunchPlan halves = plan(entry, sliced);
  ASSERT_EQ(halves.dispatches.size(), 2u);
  EXPECT_EQ(wordsOf(halves, 1), (Words{12, 96, 8, 0, 8, 96, 8}));
  EXPECT_FALSE(halves.dispatches[1].followsBarrier);
  EXPECT_EQ(place(entry, sliced).total(entry.variants[0].cost->flops), 192);
  EXPECT_TRUE(std::isnan(place(entry, sliced).total(entry.variants[0].cost->bytes)));
}

TEST(BatchAxes, VisitEachRowOnce) {
  Entry entry = batchEntry();
  std::mt19937 random(1);
  auto pick = [&](int count) { return static_cast<int64_t>(random() % count); };
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<int64_t> full = {1 + pick(3), 1 + pick(3), 1 + pick(3), 1}, some = full;
    some[pick(3)] = 1;
    Tensor x = f32(0, full, {2 * pick(4) - 2, 2 * pick(2), 2 * pick(2), 1}, 64);
    Tensor z = f32(1, some, {some[1] * some[2], some[2], 1, 1});
    // The binding starts at x's lowest element, rounded down to 4.
    int64_t origin = x.strides[0] < 0 ? (2 * (full[0] - 1) + 3) / 4 * 4 : 0;
    std::vector<Words> expected, visited;
    for (int64_t row = 0; row < full[0] * full[1] * full[2]; ++row) {
      std::array at = {row / full[2] / full[1], row / full[2] % full[1], row % full[2]};
      Words &places = expected.emplace_back(Words{uint32_t(origin), 0, uint32_t(row)});
      for (size_t axis = 0; axis < 3; ++axis) {
        places[0] += at[axis] * x.strides[axis];
        places[1] += at[axis] % some[axis] * z.strides[axis];
      }
    }
    for (const Dispatch &dispatch : plan(entry, batchCall(x, z, f32(2, full))).dispatches)
      for (uint32_t m = 0; m < dispatch.words[0]; ++m) {
        const auto &w = dispatch.words;
        visited.push_back({w[1] + m * w[2], w[3] + m * w[4], w[5] + m * w[6]});
      }
    ASSERT_EQ(visited, expected) << trial;
  }
}

TEST(BatchAxes, ARuleMustHoldInEverySlice) {
  Entry entry = batchEntry();
  auto choose = [&](int64_t stride) {
    return selectVariant(
        place(entry, batchCall(f32(0, {2, 3, 8}, {stride, 8, 1}), f32(1, {8}), f32(2, {2, 3, 8}))));
  };
  EXPECT_EQ(choose(28), 0u);
  EXPECT_EQ(choose(29), 1u);
}

TEST(BatchAxes, SlicesNeverChangeAKernelsMeaning) {
  auto call = [](const char *role, const char *shape, int64_t size, int64_t zRows) {
    Arguments arguments = batchCall(f32(0, {2, 3, 8}), f32(1, {zRows, 8}), f32(2, {2, 3, 8}));
    arguments.push_back({"t", f32(3, {size})});
    return plan(batchEntry(tensor("t", role, shape)), arguments);
  };
  EXPECT_EQ(call("out", R"(["M"])", 6, 1).dispatches.size(), 1u);
  EXPECT_ERROR(call("in", R"(["M"])", 6, 3), INVALID_ARGUMENT, "since an axis of t is M");
  EXPECT_ERROR(call("out", R"(["K"])", 8, 3), INVALID_ARGUMENT, "output t has no batch axes");
  LaunchPlan sliced = call("inout", R"(["K"])", 8, 3);
  ASSERT_GT(sliced.dispatches.size(), 1u);
  EXPECT_TRUE(sliced.dispatches[1].followsBarrier);
}

TEST(BatchAxes, ManySlicesFoldTheLongestAxes) {
  Entry entry = batchEntry();
  Arguments call = batchCall(f32(0, {700, 100, 3, 4}), f32(1, {3, 4}), f32(2, {700, 100, 3, 4}));
  LaunchPlan thirds = plan(entry, call);
  ASSERT_EQ(thirds.dispatches.size(), 3u);
  EXPECT_EQ(wordsOf(thirds, 2), (Words{70000, 8, 12, 8, 0, 8, 12}));

  for (Variant &variant : entry.variants)
    variant.checks = {{Expression("stride(x, 0) == K"), "x's rows must be adjacent"}};
  LaunchPlan trailing = plan(entry, call);
  ASSERT_EQ(trailing.dispatches.size(), 70000u);
  EXPECT_EQ(wordsOf(trailing, 69999), (Words{3, 69999 * 12, 4, 0, 4, 69999 * 12, 4}));
}

} // namespace
} // namespace iron::rt::test
