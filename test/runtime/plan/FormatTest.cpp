// Quantised tensors: their sizes, places and refusals, with no device.

#include "Support.h"
#include "iron/Manifest/Targets.h"
#include "iron/runtime.hpp"
#include "plan/Plan.h"
#include "plan/Selection.h"

namespace iron::rt::test {
namespace {

/// A row of 64 in q4_0 takes 12 words.
constexpr const char *manifestText = R"json({"format_version": 1,
  "formats": [{"name": "q4_0", "block": 32, "row_words": "K // 8 + cdiv(K, 256) * 4"},
              {"name": "Wide", "block": 16, "row_words": "K // 4"}],
  "entries": [
    {"name": "repack.q4_0",
     "parameters": [
       {"kind": "tensor", "name": "x", "role": "in", "dtype": "W", "shape": ["N", "K"]},
       {"kind": "tensor", "name": "w", "role": "out", "dtype": "q4_0", "shape": ["N", "K"]}],
     "variants": [
       {"tier": "plain", "requirements": {}, "workgroup_size": [1, 1, 1], "grid": [],
        "constants": {"W": "f32"}, "bindings": ["x", "w"], "module": "m.spv",
        "arguments": ["K", "offset(w)", "stride(w, 0)", "stride(w, 1)"]},
       {"tier": "plain", "requirements": {}, "workgroup_size": [1, 1, 1], "grid": [],
        "constants": {"W": "Wide"}, "bindings": ["x", "w"], "module": "m.spv", "arguments": []}]},
    {"name": "last_row",
     "parameters": [
       {"kind": "tensor", "name": "w", "role": "out", "dtype": "q4_0", "shape": ["N", "K"]}],
     "variants": [{"scratch": [{"name": "s", "dtype": "f32", "shape": ["K"]}],
       "steps": [{"entry": "repack.q4_0", "arguments": [
         {"name": "x", "tensor": "s", "offset": "0", "shape": ["1", "K"], "strides": ["0", "1"]},
         {"name": "w", "tensor": "w", "offset": "(N - 1) * stride(w, 0)", "shape": ["1", "K"],
          "strides": ["0", "stride(w, 1)"]}]}]}]}]})json";

const Manifest &manifest() {
  static const Manifest read = readManifest(writeManifest(readManifest(manifestText)));
  return read;
}

Tensor quantised(int buffer, const char *format, std::vector<int64_t> shape,
                 std::vector<int64_t> strides = {}, uint64_t byteOffset = 0) {
  Tensor tensor = fakeTensor(buffer, "u32", std::move(shape), std::move(strides), byteOffset);
  EXPECT_TRUE(tensor.setType(format, manifest().formats));
  return tensor;
}

LaunchPlan plan(const Tensor &x, const Tensor &w) {
  const Entry &entry = manifest().entry("repack.q4_0");
  std::vector<Argument> arguments = {{"x", x}, {"w", w}};
  Request call(entry, arguments, builtInProfiles().front());
  return planLaunch(call, entry.variants[selectVariant(call)]);
}

LaunchPlan plan(const Tensor &w) { return plan(fakeTensor(0, "f32", {w.shape[0], w.shape[1]}), w); }

iron::Bundle loaded() {
  Bundle bundle{manifest()};
  bundle.modules["m.spv"] = testBundle().modules.begin()->second;
  std::string bytes = writeBundle(bundle);
  return iron::Bundle::loadMemory(bytes.data(), bytes.size());
}

TEST(Formats, TheShapeCountsWeightsAndTheRestWords) {
  using Words = std::vector<uint32_t>;
  EXPECT_EQ(wordsOf(plan(quantised(1, "q4_0", {3, 64})), 0), (Words{64, 0, 12, 1}));
  Tensor strided = quantised(1, "Q4_0", {3, 64}, {16, 1});
  EXPECT_EQ(wordsOf(plan(strided), 0), (Words{64, 0, 16, 1}));
  strided.bufferSize = uint64_t{2 * 16 + 12} * 4;
  EXPECT_NO_THROW(plan(strided));
  --strided.bufferSize;
  EXPECT_ERROR(plan(strided), INVALID_ARGUMENT, "covers bytes 0 to 176, and the buffer has 175");
}

TEST(Formats, OverlapGoesByWords) {
  Tensor x = quantised(0, "wide", {2, 64}, {28, 1});
  EXPECT_NO_THROW(plan(x, quantised(0, "q4_0", {2, 64}, {28, 1}, 64)));
  EXPECT_ERROR(plan(x, quantised(0, "q4_0", {2, 64}, {28, 1}, 48)), INVALID_ARGUMENT,
               "the output w overlaps x");
}

TEST(Formats, WrongTensorsAreRefused) {
  std::pair<Tensor, const char *> cases[] = {
      {quantised(1, "q4_0", {2, 48}), "w has rows of 48, but q4_0 needs a multiple of 32"},
      {quantised(1, "q4_0", {2, 64}, {12, 2}), "its last stride must be 1, not 2"},
      {quantised(1, "q4_0", {2, 64}, {14, 1}), "a row takes 12; the stride of axis 0 is 14"},
      {quantised(1, "q4_0", {2, 64}, {8, 1}), "a row takes 12; the stride of axis 0 is 8"},
      {quantised(1, "q4_0", {2, 64}, {}, 8), "a multiple of 16 bytes, not at byte 8"},
      {quantised(1, "Wide", {2, 64}), "w must be q4_0, but is Wide"},
      {fakeTensor(1, "u32", {2, 64}), "w must be q4_0, but is u32"}};
  for (const auto &row : cases)
    EXPECT_ERROR(plan(row.first), INVALID_ARGUMENT, row.second);
  EXPECT_ERROR(plan(quantised(0, "q4_0", {2, 64}), quantised(1, "q4_0", {2, 64})), NO_VARIANT,
               "the call has W=q4_0, but the bundle has only W=Wide; W=f32");
}

TEST(Formats, AnOpsViewKeepsItsFormat) {
  std::vector<Argument> arguments = {{"w", quantised(1, "q4_0", {5, 64})}};
  Request request(manifest().entry("last_row"), arguments, builtInProfiles().front());
  Plan made = makePlan(manifest(), request, /*explain=*/false);
  const auto &view = std::get<Tensor>(made.steps.at(0).arguments.at(1).value);
  EXPECT_STREQ(view.typeName(), "q4_0");
  EXPECT_EQ(view.byteOffset, 4u * 12 * 4);
}

TEST(Formats, CallersLearnSizes) {
  iron::Bundle bundle = loaded();
  EXPECT_EQ(bundle.tensorBytes("Q4_0", {2, 5, 288}), 10u * (36 + 8) * 4);
  EXPECT_EQ(bundle.tensorBytes("bf16", {3, 5}), 30u);
  EXPECT_EQ(bundle.tensorBytes("q4_0", {0, 32}), 0u);

  uint64_t bytes = 0;
  auto size = [&](const iron_bundle *from, const char *dtype, std::vector<int64_t> shape) {
    return iron_tensor_bytes(from, dtype, shape.size(), shape.data(), &bytes);
  };
  ASSERT_OK(size(nullptr, "f32", {}));
  EXPECT_EQ(bytes, 4u);
  EXPECT_FAILS(size(nullptr, "q4_0", {32}), INVALID_ARGUMENT, "format needs its bundle");
  EXPECT_FAILS(size(bundle.get(), "q8_0", {32}), INVALID_ARGUMENT, "formats are q4_0, Wide");
  EXPECT_FAILS(size(bundle.get(), "q4_0", {33}), INVALID_ARGUMENT, "needs a multiple of 32");
  EXPECT_FAILS(size(bundle.get(), "q4_0", {}), INVALID_ARGUMENT, "needs at least one axis");
  EXPECT_FAILS(size(bundle.get(), "q4_0", {-1, 32}), INVALID_ARGUMENT, "negative extent");
  EXPECT_FAILS(size(bundle.get(), "q4_0", {INT64_MAX, 32}), UNSUPPORTED, "overflows");

  int64_t shape[] = {3, 64};
  iron_argument x = {
      .struct_size = sizeof x, .name = "x", .dtype = "WIDE", .rank = 2, .shape = shape};
  iron_call call = {sizeof call, bundle.get(), "repack.q4_0", 1, &x};
  iron_tensor_info info = {sizeof info};
  ASSERT_OK(iron_entry_query(&call, "w", &info));
  EXPECT_STREQ(info.dtype, "q4_0");
  EXPECT_EQ(info.shape[1], 64);
  EXPECT_EQ(info.byte_size, 3u * 12 * 4);
  x.dtype = "q8_0";
  EXPECT_FAILS(iron_entry_query(&call, "w", &info), INVALID_ARGUMENT,
               "x has the unknown dtype q8_0; the bundle's formats are q4_0, Wide");
}

TEST(Formats, MalformedOnesAreRefused) {
  auto edited = [](const std::string &from, const std::string &to) {
    std::string text = manifestText;
    return readManifest(text.replace(text.find(from), from.size(), to));
  };
  EXPECT_ERROR(edited("Wide", "Q4_0"), BAD_BUNDLE, "two formats are named Q4_0");
  EXPECT_ERROR(edited("Wide", "f16"), BAD_BUNDLE, "is a dtype's");
  EXPECT_ERROR(edited("16", "0"), BAD_BUNDLE, "its block is 0");
  EXPECT_ERROR(edited("K // 4", "N // 4"), BAD_BUNDLE, "is not an expression in K");
  EXPECT_ERROR(edited("K // 4", "K - 20").formats.find("wide")->wordsIn(16), BAD_BUNDLE,
               "a row of 16 would take -4 words");
}

} // namespace
} // namespace iron::rt::test
