// Where an op's scratch goes and when it is zeroed, with no device.

#include "Support.h"
#include "iron/Manifest/Targets.h"
#include "plan/Plan.h"

#include <random>

namespace iron::rt::test {
namespace {

constexpr int64_t unit = 64; // Floats, which fill the alignment of scratch.

/// The test bundle's `axpy`, and ops over it.
class Ops {
public:
  Ops() { manifest.entries = {testBundle().manifest.entry("axpy")}; }

  Recipe &add(const std::string &name) {
    std::vector<Parameter> parameters = manifest.entries[0].parameters;
    parameters.resize(3);
    manifest.entries.push_back({name, parameters, {{.tier = "plain", .recipe = Recipe()}}});
    return *manifest.entries.back().variants[0].recipe;
  }

  static void declare(Recipe &recipe, const std::string &name, int64_t units, LiveRange live) {
    recipe.scratch.push_back({name, "f32", {Expression(concat(units * unit))}, live});
  }

  static void call(Recipe &recipe, const char *entry, const std::string &x, const std::string &y) {
    auto view = [](const std::string &source) {
      return TensorView{source, Expression("0"), {Expression("N")}, {Expression("1")}};
    };
    recipe.steps.push_back({entry, {{"x", view(x)}, {"y", view(y)}, {"a", Expression("a")}}});
  }

  Plan plan(const char *name) const {
    verifyManifest(manifest);
    return makePlan(manifest, Request(manifest.entry(name), arguments, builtInProfiles()[0]),
                    /*explain=*/false);
  }
  uint64_t query(const char *name) const {
    return scratchBytesOf(manifest, BoundArguments(manifest.entry(name), arguments));
  }

  Manifest manifest;
  const std::vector<Argument> arguments = {
      {"x", fakeTensor(0, "f32", {1})}, {"y", fakeTensor(1, "f32", {1})}, {"a", Value(1.0)}};
};

/// The whole scratch tensor that an argument is a view of.
ByteRange bytesOf(const PlannedStep &step, size_t argument) {
  const auto &tensor = std::get<Tensor>(step.arguments[argument].value);
  return {tensor.byteOffset, tensor.bufferSize};
}

TEST(Scratch, ANetworkOf300StepsTakesLittleMoreThanItsPeak) {
  constexpr uint32_t steps = 300;
  for (unsigned seed = 0; seed < 6; ++seed) {
    std::mt19937 random(seed);
    Ops ops;
    Recipe &layer = ops.add("layer");
    Ops::declare(layer, "inner", 40, {0, 1});
    Ops::call(layer, "axpy", "x", "inner");
    Ops::call(layer, "axpy", "inner", "y");

    // Step i writes tensor i. Half of the networks keep some tensors for much later.
    Recipe &network = ops.add("network");
    std::vector<int64_t> liveUnits(steps + 40);
    for (uint32_t i = 0; i < steps; ++i) {
      uint32_t last = i + (seed % 2 && random() % 4 == 0 ? 2 + random() % 30 : 1);
      auto units = static_cast<int64_t>(1 + random() % 64);
      Ops::declare(network, concat("t", i), units, {i, last});
      for (uint32_t step = i; step <= last; ++step)
        liveUnits[step] += units;
      liveUnits[i] += i % 3 ? 0 : 40;
      Ops::call(network, i % 3 ? "axpy" : "layer", i ? concat("t", i - 1) : "x", concat("t", i));
    }
    Plan plan = ops.plan("network");
    EXPECT_LE(plan.scratchBytes, std::ranges::max(liveUnits) * unit * 4 * 12 / 10) << seed;
    EXPECT_EQ(plan.scratchBytes, ops.query("network"));

    std::vector<std::pair<ByteRange, LiveRange>> placed;
    for (uint32_t i = 0, at = 0; i < steps; ++i) {
      if (i % 3 == 0)
        placed.push_back({bytesOf(plan.steps[at++], 1), {i, i}});
      placed.emplace_back(bytesOf(plan.steps[at++], 1), network.scratch[i].live);
    }
    for (const auto &a : placed) {
      EXPECT_LE(a.first.end, plan.scratchBytes);
      for (const auto &b : placed)
        ASSERT_FALSE(&a != &b && a.second.meets(b.second) && a.first.meets(b.first));
    }
  }
}

TEST(Scratch, IsZeroedWhereItsLifeStarts) {
  Ops ops;
  Recipe &op = ops.add("op");
  Ops::declare(op, "early", 2, {0, 1});
  Ops::declare(op, "late", 1, {2, 2});
  Ops::call(op, "axpy", "x", "early");
  Ops::call(op, "axpy", "early", "y");
  Ops::call(op, "axpy", "late", "y");
  auto zeroed = [&] {
    return join(ops.plan("op").steps, "|", [](const PlannedStep &step) {
      return join(step.zeroed, ",",
                  [](ByteRange range) { return concat(range.begin, "-", range.end); });
    });
  };
  EXPECT_EQ(zeroed(), "0-512||0-256");
  op.writesScratch = true;
  EXPECT_EQ(zeroed(), "||");
  op.scratch[0].live.last = 0;
  EXPECT_ERROR(zeroed(), BAD_BUNDLE, "a view of early outside its live range");
}

TEST(Scratch, ANestedOpThatOutgrowsItsRoomGoesAboveItsCallers) {
  Ops ops;
  Recipe &inner = ops.add("inner");
  Ops::declare(inner, "s", 4, {0, 0});
  Ops::call(inner, "axpy", "x", "s");
  // No device takes this path, and it cannot be measured.
  std::vector<Variant> &variants = ops.manifest.entries.back().variants;
  variants.push_back(variants[0]);
  variants[1].recipe->scratch[0].shape = {Expression("-N")};
  Recipe &outer = ops.add("outer");
  Ops::declare(outer, "kept", 1, {});
  Ops::call(outer, "inner", "kept", "y");
  Plan plan = ops.plan("outer");
  EXPECT_EQ(bytesOf(plan.steps.at(0), 0).begin, 0u);
  EXPECT_EQ(bytesOf(plan.steps.at(0), 1).begin, 256u);
  EXPECT_EQ(plan.scratchBytes, 5u * 256);
}

} // namespace
} // namespace iron::rt::test
