// iron-run and the C example, as processes. So are settings that a process reads only once.

#include "Npy.h"
#include "Support.h"
#include "iron/Manifest/Files.h"

#include <filesystem>
#include <sstream>

namespace iron::rt::test {
namespace {

template <typename T>
std::string bytesOf(const std::vector<T> &values) {
  return {reinterpret_cast<const char *>(values.data()), values.size() * sizeof(T)};
}

std::string npy(const std::string &header, const std::string &data) {
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header + data;
}

std::string quote(const std::string &text) {
  std::string quoted = "'";
  for (char c : text)
    quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

class Tool : public testing::Test {
protected:
  int execute(const std::string &settings, const std::string &command) {
    int status = std::system(concat("cd ", quote(folder.path),
                                    " && IRON_DEVICE=llvmpipe IRON_VALIDATE=1 IRON_TIER= "
                                    "IRON_PROFILE= LP_NATIVE_VECTOR_WIDTH=256 ",
                                    settings, " ", command, " >log 2>&1")
                                 .c_str());
    output = readFile(folder / "log");
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }
  int run(const std::string &arguments, const std::string &settings = "") {
    return execute(settings, concat(quote(IRON_RUN), " ", quote(TEST_BUNDLE), " ", arguments));
  }
  void save(const char *name, const char *dtype, std::vector<int64_t> shape, std::string data,
            bool fortranOrder = false) {
    writeFileAtomically(folder / name, writeNpy({findDType(dtype), shape, fortranOrder, data}));
  }
  Array load(const char *name) { return readNpy(readFile(folder / name)); }

  ScratchFolder folder;
  std::string output;
};

TEST(Version, IsTheSameInTheHeaderAndEveryProject) {
  std::string version =
      concat(IRON_VERSION_MAJOR, ".", IRON_VERSION_MINOR, ".", IRON_VERSION_PATCH);
  for (const auto &[file, line] :
       {std::pair{"CMakeLists.txt", "project(Iron VERSION " + version + " "},
        {"runtime/CMakeLists.txt", "project(IronRuntime VERSION " + version + " "},
        {"pyproject.toml", "\nversion = \"" + version + "\""}})
    EXPECT_TRUE(contains(readFile(concat(IRON_CHECKOUT "/", file)), line)) << file;
}

TEST_F(Tool, TheLibraryNeedsOnlyMinizipAndTheSystems) {
  ASSERT_EQ(execute("", "llvm-readelf --needed-libs " + quote(IRON_LIBRARY)), 0) << output;
  EXPECT_TRUE(contains(output, "libc.so"));
  const std::set<std::string> allowed = {"libc",  "libm",      "libdl",     "libpthread",
                                         "librt", "libgcc_s",  "libstdc++", "ld-linux-x86-64",
                                         "libz",  "libminizip"};
  std::istringstream words(output);
  for (std::string word; words >> word;)
    if (size_t end = word.find(".so"); end != std::string::npos)
      EXPECT_TRUE(allowed.contains(word.substr(0, end))) << word;
}

TEST(Npy, MatchesNumPysBytes) {
  // What numpy.save writes for numpy.array([1, 2], "<i2").
  std::string header = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  std::string data("\1\0\2\0", 4),
      file = npy(header + std::string(117 - header.size(), ' ') + "\n", data);
  EXPECT_EQ(writeNpy(readNpy(file)), file);
  header[11] = '>';
  EXPECT_EQ(readNpy(npy(header, std::string("\0\1\0\2", 4))).data, data);
}

TEST(Npy, RefusesBadFiles) {
  auto read = [](const char *descr, const char *shape) {
    readNpy(
        npy(concat("{'descr': '", descr, "', 'fortran_order': False, 'shape': ", shape), "1234"));
  };
  EXPECT_ERROR(read("<f8", "()}"), INVALID_ARGUMENT, "save it as float32");
  EXPECT_ERROR(read("<f4", "(2,)}"), INVALID_ARGUMENT, "needs 8 bytes of data, but it has 4");
  EXPECT_ERROR(read("<f4", "(1,"), INVALID_ARGUMENT, "bad shape");
  EXPECT_ERROR(read("<f4", "(4294967296, 4294967296)}"), INVALID_ARGUMENT, "absurd");
  EXPECT_ERROR(readNpy("hello, world!"), INVALID_ARGUMENT, "not a .npy file");
}

TEST_F(Tool, WritesOutputsAndPrintsTheVariant) {
  save("x.npy", "f32", {2, 3}, bytesOf<float>({1, 4, 2, 5, 3, 6}), /*fortranOrder=*/true);
  save("w.npy", "f32", {1, 3}, bytesOf<float>({1, 10, 100}));
  ASSERT_EQ(run("linear x=x.npy w=w.npy y=y.npy", "IRON_DEBUG_UNROLL=1"), 0) << output;
  EXPECT_EQ(load("y.npy").shape, (std::vector<int64_t>{2, 1}));
  EXPECT_EQ(load("y.npy").data, bytesOf<float>({321, 654}));
  EXPECT_TRUE(contains(output, "variant 0: plain for floor, tuning {\"BM\":8}\ntime: "));
}

TEST_F(Tool, UpdatesAnInOutTensorOnce) {
  save("x.npy", "f32", {2}, bytesOf<float>({2, 4}));
  save("y.npy", "f32", {2}, bytesOf<float>({10, 20}));
  ASSERT_EQ(run("axpy x=x.npy y=y.npy a=-0.5 mode=add --repeat 5"), 0) << output;
  EXPECT_EQ(load("y.npy").data, bytesOf<float>({9, 18}));
}

TEST_F(Tool, TakesBf16) {
  save("x.npy", "bf16", {3}, "aabbcc");
  ASSERT_EQ(run("undeclared_feature x=x.npy y=y.npy"), 0) << output;
  EXPECT_STREQ(load("y.npy").dtype->name, "bf16");
  EXPECT_EQ(load("y.npy").data, "ccbbaa");
}

TEST_F(Tool, GetsTheVariantForEachWidth) {
  for (int width : {4, 16}) {
    std::string settings = concat("LP_NATIVE_VECTOR_WIDTH=", width * 32);
    ASSERT_EQ(run("lanes y=y.npy", concat(settings, " IRON_PROFILE=lavapipe-", width)), 0)
        << output;
    EXPECT_EQ(load("y.npy").data, bytesOf(std::vector<int32_t>(64, width)));
    EXPECT_EQ(run("fragment y=y.npy", settings), 1);
    EXPECT_TRUE(contains(output, width == 4 ? "needs VK_KHR_cooperative_matrix" : "crashes"));
  }
}

TEST_F(Tool, AWrongCallExitsWithTwo) {
  save("x.npy", "f32", {1, 2}, "12345678");
  save("w.npy", "f32", {2, 1}, "12345678");
  std::pair<const char *, const char *> cases[] = {
      {"", "usage:"},
      {"nope", "no entry named nope"},
      {"lanes y", "expected NAME="},
      {"lanes y=y.npy --fast", "unknown option"},
      {"lanes y=y.npy --repeat", "--repeat takes"},
      {"lanes y=y.npy z=1", "no parameter is named z"},
      {"linear x=x.npy y=y.npy", "w is missing"},
      {"linear x=x.npy w=v.npy y=y.npy", "cannot read v.npy"},
      {"linear x=x.npy w=w.npy y=y.npy", "K is 2 in x and 1 in w"}};
  for (auto [arguments, message] : cases) {
    EXPECT_EQ(run(arguments), 2) << arguments;
    EXPECT_TRUE(contains(output, message));
  }
  EXPECT_FALSE(std::filesystem::exists(folder / "y.npy"));
}

TEST_F(Tool, ChecksOutputPathsBeforeItOpensADevice) {
  save("x.npy", "f32", {1, 1}, "1234");
  std::filesystem::create_symlink("x.npy", folder / "link.npy");
  std::pair<const char *, const char *> cases[] = {
      {"x.npy", "the output y would overwrite the input"},
      {"./link.npy", "the output y would overwrite the input"},
      {"none/y.npy", "cannot write none/y.npy"},
      {".", "cannot write .: Is a directory"}};
  for (auto [path, message] : cases) {
    EXPECT_EQ(run(concat("linear x=x.npy w=x.npy y=", path), "IRON_DEVICE=abacus"), 2) << path;
    EXPECT_TRUE(contains(output, message));
  }
  EXPECT_EQ(load("x.npy").data, "1234");

  save("v.npy", "f32", {1}, bytesOf<float>({2}));
  ASSERT_EQ(run("axpy x=v.npy y=v.npy a=3"), 0) << output;
  EXPECT_EQ(load("v.npy").data, bytesOf<float>({8}));
}

TEST_F(Tool, AMissingPartOfVulkanIsNamed) {
  std::pair<const char *, const char *> cases[] = {
      {"IRON_DEBUG_LOADER=./none.so", "cannot open the Vulkan loader"},
      {"VK_DRIVER_FILES=./none.json", "no Vulkan driver"},
      {"VK_LAYER_PATH=.", "VK_LAYER_KHRONOS_validation is missing"}};
  for (auto [settings, message] : cases) {
    EXPECT_EQ(run("lanes y=y.npy", settings), 1) << settings;
    EXPECT_TRUE(contains(output, message));
  }
}

TEST_F(Tool, StreamedWeightsGiveTheBitsOfResidentOnes) {
  EXPECT_EQ(execute("", concat(quote(IRON_STREAMING_EXAMPLE), " ", quote(TEST_BUNDLE))), 0)
      << output;
  EXPECT_TRUE(contains(output, "budget     768 KiB\nstreamed   544 KiB, within the budget\n"
                               "resident  3104 KiB\nthe results have the same bits"));
}

TEST_F(Tool, TheCExampleChecksItsResult) {
  EXPECT_EQ(execute("", concat(quote(IRON_EXAMPLE), " ", quote(TEST_BUNDLE))), 0) << output;
  EXPECT_TRUE(contains(output, "chose plain\n7200 of 7200"));
}

} // namespace
} // namespace iron::rt::test
