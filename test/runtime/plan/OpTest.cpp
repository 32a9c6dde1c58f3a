// Ops with no device. test/python/frontend/test_ops.py runs them.

#include "plan/Plan.h"

#include <gtest/gtest.h>

namespace iron::rt {
namespace {

constexpr const char *manifestText = R"json({"format_version": 1, "entries": [
 {"name": "outer",
  "parameters": [{"name": "y", "kind": "tensor", "role": "out", "dtype": "f32", "shape": ["n"]},
                 {"name": "n", "kind": "scalar", "dtype": "i32"},
                 {"name": "by", "kind": "scalar", "dtype": "f16"}],
  "variants": [
   {"rules": ["n == 0"], "scratch": [], "steps": []},
   {"rules": ["n != 0"], "scratch": [{"name": "s", "dtype": "u8", "shape": ["n", "3"]}],
    "steps": [{"entry": "inner", "arguments": [
      {"name": "y", "tensor": "y", "offset": "0", "shape": ["n"], "strides": ["stride(y, 0)"]},
      {"name": "by", "expression": "by"}, {"name": "mode", "value": "b"}]}]}]},
 {"name": "inner", "private": true,
  "parameters": [{"name": "y", "kind": "tensor", "role": "out", "dtype": "f32", "shape": ["N"]},
                 {"name": "by", "kind": "scalar", "dtype": "f32"},
                 {"name": "mode", "kind": "const", "values": ["a", "b"]}],
  "variants": [
   {"constants": {"mode": "a"}, "scratch": [], "steps": []},
   {"constants": {"mode": "b"}, "tuning": {"W": 1}, "steps": [],
    "scratch": [{"name": "s", "dtype": "f32", "shape": ["N"]}]},
   {"constants": {"mode": "b"}, "tuning": {"W": 2}, "steps": [],
    "scratch": [{"name": "s", "dtype": "f32", "shape": ["2", "N"]}]}]}]})json";

uint64_t scratchFor(const Manifest &manifest, int64_t n) {
  Argument arguments[] = {{"n", Value(n)}};
  return scratchBytesOf(manifest, BoundArguments(manifest.entry("outer"), arguments));
}

TEST(Op, AQueryNeedsNoOutputOrFloatAndCoversEveryTuning) {
  Manifest manifest = readManifest(manifestText);
  EXPECT_EQ(scratchFor(manifest, 0), 0u);
  EXPECT_EQ(scratchFor(manifest, 100), 512u + 1024u);
}

TEST(Op, SurvivesBeingWritten) {
  std::string written = writeManifest(readManifest(manifestText));
  Manifest manifest = readManifest(written);
  EXPECT_EQ(writeManifest(manifest), written);
  EXPECT_EQ(scratchFor(manifest, 100), 512u + 1024u);
  EXPECT_TRUE(manifest.findEntry("inner")->isPrivate);
  EXPECT_THROW(manifest.entry("inner"), Error);
}

} // namespace
} // namespace iron::rt
