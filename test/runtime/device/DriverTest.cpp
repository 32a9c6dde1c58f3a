// What guards against a driver's ways: pinned widths, the fragment check, and the cache on disk.

#include "Support.h"
#include "api/Api.h"
#include "iron/Manifest/Files.h"

#include <filesystem>

namespace iron::rt::test {
namespace {

namespace fs = std::filesystem;

/// What the driver has been asked for since the device was opened.
struct Requests {
  std::vector<VkPipelineShaderStageCreateFlags> pipelines;
  uint32_t pinnedWidth = 0;
  size_t cachedBytes = 0;
} requests;

class Hazards : public OnDevice {
protected:
  Context &context() { return device->shared->context; }

  /// As a new process would.
  void restart(const std::string &cache) {
    iron_device_release(device);
    iron_device_options options = lavapipeOptions();
    options.cache_dir = cache.c_str();
    ASSERT_OK(iron_device_open(&options, &device));
    requests = {};
    static DeviceFunctions real;
    real = context().vk;
    context().vk.vkCreateComputePipelines = [](auto handle, auto stored, auto count, auto info,
                                               auto... rest) {
      requests.pipelines.push_back(info->stage.flags);
      if (const void *next = info->stage.pNext)
        requests.pinnedWidth =
            static_cast<const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo *>(next)
                ->requiredSubgroupSize;
      return real.vkCreateComputePipelines(handle, stored, count, info, rest...);
    };
    context().vk.vkCreatePipelineCache = [](auto handle, auto info, auto... rest) {
      requests.cachedBytes += info->initialDataSize;
      return real.vkCreatePipelineCache(handle, info, rest...);
    };
  }

  void load(const Bundle &made) {
    std::string bytes = writeBundle(made);
    iron_bundle_release(bundle);
    ASSERT_OK(iron_bundle_load_memory(bytes.data(), bytes.size(), &bundle));
  }

  static Entry &entryOf(Bundle &made, const char *name) {
    return *std::ranges::find(made.manifest.entries, name, &Entry::name);
  }

  const iron_call *lanes() { return call("lanes", {tensor("y", allocate(256), "i32", {64})}); }

  std::vector<std::string> cacheFiles() const {
    std::vector<std::string> paths;
    for (const fs::directory_entry &file : fs::directory_iterator(folder / "drivers"))
      paths.push_back(file.path().string());
    return paths;
  }

  ScratchFolder folder;
};

TEST_F(Hazards, PartialSubgroups) {
  Bundle made = testBundle();
  std::vector<Variant> &variants = entryOf(made, "lanes").variants;
  variants.push_back(variants.back());
  variants.back().tier = "plain";
  variants.back().requirements = {};
  load(made);
  for (auto [canPin, canFill] : {std::pair{true, true}, {true, false}, {false, true}}) {
    restart("");
    PhysicalDevice &physical = context().physical;
    physical.subgroups = {8, 32, canPin, canFill};
    setSubgroupSizes(physical.description, physical.subgroups);
    bool reliable = canPin && canFill;
    EXPECT_TRUE(contains(explain(lanes()), reliable ? "chose subgroup" : "chose plain"));
    ASSERT_OK(iron_launch(device, lanes()));
    ASSERT_EQ(requests.pipelines.size(), 1u);
    EXPECT_EQ(requests.pipelines[0],
              reliable ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT : 0u);
    EXPECT_EQ(requests.pinnedWidth, reliable ? 8u : 0u);
  }
}

/// `linear` in f32, whose first variant claims a fragment shape, with a check that is the same
/// kernel. So it passes, unless the test makes the driver go wrong.
class FragmentHazards : public Hazards {
protected:
  void SetUp() override {
    Hazards::SetUp();
    load(withACheck());
  }

  Bundle withACheck() const {
    Bundle made = testBundle();
    Entry &linear = entryOf(made, "linear");
    Variant claimed = linear.variants[0];
    claimed.tier = "coopmat";
    claimed.requirements.subgroupSize = 8;
    claimed.requirements.fragments = {shape};
    Entry check = linear;
    check.name = fragmentCheckEntry;
    check.isPrivate = true;
    check.variants = {claimed};
    renameModule(made, check.variants[0], "modules/check.spv");
    linear.variants.insert(linear.variants.begin(), claimed);
    made.manifest.entries.push_back(check);
    return made;
  }

  void restartListingTheShape() {
    restart(folder.path);
    context().physical.description.fragments.push_back(shape);
  }

  const iron_call *linear() {
    result = allocate(4);
    return call("linear", {tensor("x", upload<float>({2, 3}), "f32", {1, 2}),
                           tensor("w", upload<float>({5, 7}), "f32", {1, 2}),
                           tensor("y", result, "f32", {1, 1})});
  }

  const FragmentShape shape = {8, 8, 8, "f32", "f32", "f32"};
  iron_buffer *result = nullptr;
};

TEST_F(FragmentHazards, ListedButWrong) {
  restartListingTheShape();
  // This driver drops the last column of workgroups.
  static PFN_vkCmdDispatch dispatch;
  dispatch = std::exchange(context().vk.vkCmdDispatch, [](auto commands, auto x, auto y, auto z) {
    dispatch(commands, x, std::max(y - 1, 1u), z);
  });
  ASSERT_OK(iron_launch(device, linear()));
  EXPECT_EQ(download<float>(result), std::vector<float>{31});
  std::string text = explain(linear());
  EXPECT_TRUE(
      contains(text, "chose plain\n  coopmat    failed the known-answer check of 8x8x8 f32"));
  EXPECT_TRUE(contains(text, " of 1536 results were wrong"));
  EXPECT_EQ(requests.pipelines.size(), 2u) << "the check once, and plain";

  restartListingTheShape();
  EXPECT_EQ(explain(linear()), text);
  EXPECT_EQ(requests.pipelines.size(), 1u) << "only plain";

  restartListingTheShape();
  context().cache.emplace(folder.path, "drivers", "a newer driver");
  EXPECT_TRUE(contains(explain(linear()), "chose coopmat"));
}

TEST_F(FragmentHazards, APassIsRememberedToo) {
  for (size_t checks : {1, 0}) {
    restartListingTheShape();
    EXPECT_TRUE(contains(explain(linear()), "chose coopmat"));
    EXPECT_TRUE(contains(explain(linear()), "chose coopmat"));
    EXPECT_EQ(requests.pipelines.size(), checks + 1);
  }
}

TEST_F(FragmentHazards, OneBundlesFaultyCheckDoesNotSpoilAnothers) {
  restartListingTheShape();
  Bundle faulty = withACheck();
  Variant &check = faulty.manifest.entries.back().variants[0];
  renameModule(faulty, check, "modules/faulty.spv");
  check.arguments[2] = Expression("K - 1");
  load(faulty);
  EXPECT_TRUE(contains(explain(linear()), "failed the known-answer check"));
  load(withACheck());
  EXPECT_TRUE(contains(explain(linear()), "chose coopmat"));
}

TEST_F(FragmentHazards, ACheckThatCannotBeCompiledIsTriedAgainLater) {
  restartListingTheShape();
  static VkResult next;
  static PFN_vkCreateComputePipelines make;
  make = std::exchange(context().vk.vkCreateComputePipelines, [](auto... arguments) {
    return next == VK_SUCCESS ? make(arguments...) : std::exchange(next, VK_SUCCESS);
  });
  for (VkResult fault : {VK_ERROR_OUT_OF_HOST_MEMORY, VK_ERROR_UNKNOWN}) {
    next = fault;
    EXPECT_TRUE(contains(explain(linear()), "chose plain\n  coopmat    could not check 8x8x8"));
    EXPECT_EQ(next, VK_SUCCESS);
  }
  ASSERT_OK(iron_launch(device, linear()));
  EXPECT_EQ(download<float>(result), std::vector<float>{31});
  restartListingTheShape();
  EXPECT_TRUE(contains(explain(linear()), "chose coopmat"));
}

TEST_F(Hazards, SlowStart) {
  Bundle made = testBundle();
  std::vector<Variant> &variants = entryOf(made, "lanes").variants;
  variants.resize(150, Variant(variants[1]));
  load(made);
  auto bytesGivenToTheDriver = [&] {
    restart(folder.path);
    EXPECT_TRUE(requests.pipelines.empty());
    EXPECT_TRUE(succeeded(iron_launch(device, lanes())));
    EXPECT_EQ(download<int32_t>(buffers.back())[0], 8);
    EXPECT_EQ(requests.pipelines.size(), 1u);
    return requests.cachedBytes;
  };
  EXPECT_EQ(bytesGivenToTheDriver(), 0u);
  EXPECT_GT(bytesGivenToTheDriver(), 0u);

  ASSERT_EQ(cacheFiles().size(), 1u);
  std::string path = cacheFiles()[0], whole = readFile(path), altered = whole, foreign = whole;
  altered.back() ^= 1;
  foreign[foreign.find(context().physical.driverIdentity)] ^= 1;
  for (const std::string &bad : {whole.substr(0, whole.size() - 1), whole.substr(0, 20), altered,
                                 foreign, std::string(), std::string(4096, 'x')}) {
    writeFileAtomically(path, bad);
    EXPECT_EQ(bytesGivenToTheDriver(), 0u);
    EXPECT_EQ(readFile(path), whole);
  }
}

TEST_F(Hazards, ACacheThatCannotBeWrittenIsNoError) {
  writeFileAtomically(folder / "file", "");
  restart(folder / "file");
  ASSERT_OK(iron_launch(device, lanes()));
  EXPECT_EQ(download<int32_t>(buffers.back())[0], 8);
}

TEST(DiskCache, DropsItsOwnOldestFilesAndNoOthers) {
  ScratchFolder folder;
  DiskCache cache(folder.path, "drivers", "driver");
  cache.store("used", "data");
  cache.store("unused", "data");
  for (const fs::directory_entry &file : fs::directory_iterator(folder / "drivers"))
    fs::last_write_time(file, file.last_write_time() - std::chrono::hours(2));
  std::string old = folder / "drivers/0123456789abcdef", notes = folder / "drivers/notes.txt";
  for (const std::string &path : {old, notes}) {
    writeFileAtomically(path, "");
    fs::resize_file(path, DiskCache::maxBytes);
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));
  }
  EXPECT_EQ(cache.load("used"), "data");
  for (int i = 0; i < 1000 && fs::exists(old); ++i)
    cache.store(std::to_string(i), "");
  EXPECT_EQ(cache.load("used"), "data");
  EXPECT_EQ(cache.load("unused"), std::nullopt);
  EXPECT_FALSE(fs::exists(old));
  EXPECT_TRUE(fs::exists(notes));
}

TEST(DiskCache, FindsItsFolderAsPythonDoes) {
  unsetenv("IRON_CACHE_DIR");
  setenv("XDG_CACHE_HOME", "/x", 1);
  EXPECT_EQ(defaultCacheFolder(), "/x/iron");
  setenv("XDG_CACHE_HOME", "relative", 1);
  EXPECT_EQ(defaultCacheFolder(), "");
  unsetenv("XDG_CACHE_HOME");
  if (const char *home = getenv("HOME"))
    EXPECT_EQ(defaultCacheFolder(), concat(home, "/.cache/iron"));
  for (const char *chosen : {"here", ""}) {
    setenv("IRON_CACHE_DIR", chosen, 1);
    EXPECT_EQ(defaultCacheFolder(), chosen);
  }
}

} // namespace
} // namespace iron::rt::test
