// Manifests that were edited, and no longer match their modules.

#include "Support.h"
#include "api/Api.h"
#include "iron/Manifest/ModuleCheck.h"

#include <random>

namespace iron::rt::test {
namespace {

using Words = std::vector<uint32_t>;

/// The first variant of an entry of the test bundle, to edit.
struct Sample {
  explicit Sample(const char *name) : entry(testBundle().manifest.entry(name)) {}
  void check() const { checkModule(code, entry, variant); }

  /// The operands of the first instruction with that opcode whose second operand is `second`.
  uint32_t *find(uint32_t opcode, std::optional<uint32_t> second = std::nullopt) {
    size_t at = 5;
    while ((code.at(at) & 0xffff) != opcode || (second && code.at(at + 2) != *second))
      at += code[at] >> 16;
    return &code[at + 1];
  }

  Entry entry;
  Variant &variant = entry.variants[0];
  Words code = testBundle().modules.at(variant.module);
};

constexpr uint32_t opEntryPoint = 15, opDecorate = 71, builtIn = 11, binding = 33, set = 34;

#define EXPECT_MISMATCH(name, edit, part)                                                          \
  do {                                                                                             \
    Sample s(name);                                                                                \
    edit;                                                                                          \
    EXPECT_ERROR(s.check(), BAD_BUNDLE, part);                                                     \
  } while (false)

TEST(Module, MustHaveItsVariantsBindings) {
  EXPECT_MISMATCH("linear", s.variant.bindings.pop_back(),
                  "modules/linear.spv of entry linear has a tensor at binding 2, and the manifest "
                  "binds 2 tensors");
  EXPECT_MISMATCH("linear", std::ranges::reverse(s.variant.bindings),
                  "writes to binding 2, where the manifest binds the input x");
  EXPECT_MISMATCH("visit", s.entry.parameters[0].role = Role::In, "writes to binding 0");
  EXPECT_MISMATCH("fragment", s.entry.parameters[0].role = Role::In, "writes to binding 0");
  EXPECT_MISMATCH("axpy", s.find(opDecorate, set)[2] = 1, "not one buffer of descriptor set 0");
  EXPECT_MISMATCH("axpy", s.find(opDecorate, binding)[2] = 9, "a tensor at binding 9");
  EXPECT_MISMATCH("echo", s.variant.bindings.push_back("y"), "a uniform buffer at binding 1");
}

TEST(Module, MustTakeItsVariantsArguments) {
  EXPECT_MISMATCH("axpy", s.variant.arguments.pop_back(),
                  "has 28 bytes of push constants, and the manifest's 6 arguments give 24");
  EXPECT_MISMATCH("axpy", s.variant.arguments.emplace_back("1"), "8 arguments give 32");
  EXPECT_MISMATCH("echo", s.variant.arguments.resize(36, Expression("1")),
                  "has 32 bytes of uniform buffer, and the manifest's 36 arguments give 16");
  EXPECT_MISMATCH("echo", s.variant.arguments.resize(32, Expression("1")), "arguments give 0");
}

TEST(Module, MustHaveItsVariantsEntryPointAndWorkgroup) {
  EXPECT_MISMATCH("axpy", s.find(opEntryPoint)[0] = 0, "no compute entry point named main");
  EXPECT_MISMATCH("axpy", s.find(opEntryPoint)[3] = 'e', "no compute entry point named main");
  EXPECT_MISMATCH("linear", s.variant.workgroupSize[1] = 4,
                  "has workgroups of 8x8x1 threads, and the manifest says 8x4x1");

  // The WorkgroupSize built-in overrides the execution mode.
  Sample sample("axpy");
  constexpr uint32_t opExecutionMode = 16, opConstant = 43, opConstantComposite = 44, id = 900;
  sample.find(opExecutionMode)[2] = 7;
  sample.code.insert(sample.code.end(),
                     {4 << 16 | opDecorate, id, builtIn, 25, 4 << 16 | opConstant, 1, id + 1, 2,
                      6 << 16 | opConstantComposite, 1, id, id + 1, id + 1, id + 1});
  EXPECT_ERROR(sample.check(), BAD_BUNDLE, "workgroups of 2x2x2");
}

TEST(Module, OfAnyWordsIsPassedOrRefused) {
  std::minstd_rand random; // NOLINT(*random*, cert-msc*): the same cases every time.
  Sample sample("echo");
  const Words whole = sample.code;
  int refused = 0, trials = 3000;
  for (int trial = 0; trial < trials; ++trial) {
    sample.code = whole;
    sample.code[random() % whole.size()] ^= 1u << random() % 32;
    if (trial % 4 == 0)
      sample.code.resize(random() % whole.size());
    try {
      sample.check();
    } catch (const Error &error) {
      EXPECT_EQ(error.status(), IRON_ERROR_BAD_BUNDLE);
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, trials);
}

class EditedBundle : public OnDevice {};

TEST_F(EditedBundle, NeverReachesTheDriverAndLeavesTheRestUsable) {
  Bundle made = testBundle();
  std::ranges::find(made.manifest.entries, "visit", &Entry::name)->variants[0].bindings.clear();
  std::string bytes = writeBundle(made);
  iron_bundle_release(bundle);
  ASSERT_OK(iron_bundle_load_memory(bytes.data(), bytes.size(), &bundle));
  static int modules;
  static PFN_vkCreateShaderModule create;
  modules = 0;
  create = std::exchange(device->shared->context.vk.vkCreateShaderModule, [](auto... arguments) {
    ++modules;
    return create(arguments...);
  });
  iron_buffer *y = allocate(256);
  for (int attempt = 0; attempt < 2; ++attempt)
    EXPECT_FAILS(iron_launch(device, call("visit", {tensor("y", y, "u32", {1, 1, 1})})), BAD_BUNDLE,
                 "the manifest does not match its module: modules/visit.spv");
  EXPECT_EQ(modules, 0);
  ASSERT_OK(iron_launch(device, call("lanes", {tensor("y", y, "i32", {64})})));
  EXPECT_EQ(download<int32_t>(y)[0], 8);
  EXPECT_EQ(modules, 1);
}

} // namespace
} // namespace iron::rt::test
