// Launches and times one entry of a bundle, with the runtime alone.

#include "Npy.h"
#include "Outputs.h"
#include "iron/Manifest/Files.h"
#include "iron/Manifest/Printable.h"
#include "iron/Manifest/Text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <memory>
#include <span>

using namespace iron::rt;

namespace {

constexpr const char *usage =
    R"(usage: iron-run BUNDLE ENTRY NAME=FILE.npy... NAME=VALUE... [--repeat N] [--statistics]

Launches an entry of a .vkpack, writes its outputs, and prints the variant and the GPU time.

  NAME=FILE.npy  a tensor: an input to read, or an output to write; an optional one may be left out
  NAME=FILE.npy:FORMAT:SHAPE
                 a quantised tensor, as in w=w.npy:q4_0:512x4096; the file holds the u32 words that
                 the entry repack.FORMAT writes
  NAME=VALUE     a scalar or a const
  --repeat N     time N more runs after the first, and print the median (default 3)
  --statistics   print the driver's figures for the pipeline

IRON_DEVICE, IRON_TIER, IRON_PROFILE and IRON_VALIDATE apply.
)";

template <typename... Parts>
[[noreturn]] void wrongCall(const Parts &...parts) {
  fail(IRON_ERROR_INVALID_ARGUMENT, parts...);
}

template <typename... Parts>
void printLine(std::FILE *stream, const Parts &...parts) {
  std::fprintf(stream, "%s\n", printable(concat(parts...)).c_str());
  std::fflush(stream); // An output may be this same stream.
}

void check(iron_status status) {
  if (status != IRON_OK)
    throw Error(status, iron_last_error());
}

template <typename Handle>
using Owner = std::unique_ptr<Handle, void (*)(Handle *)>;

template <typename Handle, typename Create, typename... Arguments>
Owner<Handle> own(void (*release)(Handle *), Create create, Arguments... arguments) {
  Handle *handle = nullptr;
  check(create(arguments..., &handle));
  return {handle, release};
}

template <typename Number>
bool parseNumber(std::string_view text, Number &number) {
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

struct Options {
  explicit Options(std::span<char *> words) {
    std::vector<std::string> positional;
    for (size_t i = 0; i < words.size(); ++i) {
      std::string word = words[i];
      if (word == "--statistics") {
        statistics = true;
      } else if (word == "--repeat" || word.starts_with("--repeat=")) {
        std::string count = word != "--repeat"   ? word.substr(9)
                            : ++i < words.size() ? words[i]
                                                 : "";
        if (!parseNumber(count, repeats) || repeats < 0 || repeats > 1000000)
          wrongCall("--repeat takes a number from 0 to 1000000");
      } else if (word.starts_with('-')) {
        wrongCall("unknown option ", word, "\n\n", usage);
      } else {
        positional.push_back(word);
      }
    }
    if (positional.size() < 2)
      wrongCall("expected a bundle and an entry\n\n", usage);
    bundle = positional[0];
    entry = positional[1];
    for (const std::string &word : std::span(positional).subspan(2)) {
      size_t equals = word.find('=');
      if (equals == std::string::npos)
        wrongCall("expected NAME=FILE.npy or NAME=VALUE, found ", word);
      if (!values.emplace(word.substr(0, equals), word.substr(equals + 1)).second)
        wrongCall(word.substr(0, equals), " is given twice");
    }
  }

  std::string bundle, entry;
  std::map<std::string, std::string> values;
  int repeats = 3;
  bool statistics = false;
};

Array loadArray(const std::string &path) {
  try {
    return readNpy(readFile(path, UINT64_MAX));
  } catch (const Error &error) {
    wrongCall(error.status() == IRON_ERROR_IO ? "" : path + ": ", error.what());
  }
}

/// What `FILE.npy:FORMAT:SHAPE` says.
struct Quantised {
  std::string path, format;
  std::vector<int64_t> shape;
};

std::optional<Quantised> parseQuantised(const std::string &text) {
  constexpr std::string_view marker = ".npy:";
  size_t at = text.rfind(marker);
  if (at == std::string::npos || text.ends_with(".npy"))
    return std::nullopt;
  size_t start = at + marker.size(), end = text.find(':', start);
  Quantised result{text.substr(0, start - 1), text.substr(start, end - start)};
  do {
    start = end + 1;
    end = text.find('x', start);
    if (!start || !parseNumber(text.substr(start, end - start), result.shape.emplace_back()))
      wrongCall("expected FILE.npy:FORMAT:SHAPE, such as w.npy:q4_0:512x4096, found ", text);
  } while (end != std::string::npos);
  return result;
}

Owner<iron_bundle> loadBundle(const std::string &path) {
  try {
    return own(iron_bundle_release, iron_bundle_load_file, path.c_str());
  } catch (const Error &error) {
    if (error.status() == IRON_ERROR_IO)
      wrongCall(error.what());
    throw;
  }
}

iron_argument valueArgument(const char *name, const std::string &text,
                            std::span<const char *const> listed) {
  iron_argument argument = {sizeof argument, name, IRON_ARGUMENT_STRING};
  argument.string_value = text.c_str();
  if (std::ranges::count(listed, toJson(Value(text))))
    return argument;
  if (text == "true" || text == "True" || text == "false" || text == "False") {
    argument.kind = IRON_ARGUMENT_BOOL;
    argument.int_value = text.size() == 4;
  } else if (parseNumber(text, argument.int_value)) {
    argument.kind = IRON_ARGUMENT_INT;
  } else if (parseNumber(text, argument.uint_value)) {
    argument.kind = IRON_ARGUMENT_UINT;
  } else if (parseNumber(text, argument.float_value)) {
    argument.kind = IRON_ARGUMENT_FLOAT;
  }
  return argument;
}

/// The call that the command line describes, with its tensors.
class Invocation {
public:
  Invocation(const Options &options, const iron_bundle *bundle) : bundle(bundle) {
    check(iron_bundle_find_entry(bundle, options.entry.c_str(), &entry));
    std::span parameters(entry->parameters, entry->parameter_count);
    for (const auto &[name, text] : options.values) {
      auto found = std::ranges::find(parameters, name, &iron_parameter_info::name);
      if (found == parameters.end()) // The runtime names the parameters that there are.
        arguments.push_back(valueArgument(name.c_str(), text, {}));
      else if (const iron_parameter_info &p = **found; p.kind > IRON_PARAMETER_INOUT)
        arguments.push_back(valueArgument(p.name, text, {p.values, p.value_count}));
      else if (std::optional<Quantised> quantised = parseQuantised(text))
        addQuantised(p, std::move(*quantised));
      else if (p.kind != IRON_PARAMETER_OUT)
        addTensor(p, text, loadArray(text));
    }
    for (const iron_parameter_info *parameter : parameters)
      if (parameter->kind != IRON_PARAMETER_CONST && !parameter->optional &&
          !options.values.contains(parameter->name))
        wrongCall(entry->name, ": the argument ", parameter->name, " is missing; it takes ",
                  join(parameters, ", ", &iron_parameter_info::name));
    for (const iron_parameter_info *parameter : parameters)
      if (parameter->kind == IRON_PARAMETER_OUT && options.values.contains(parameter->name) &&
          !std::ranges::count(tensors, parameter, &Tensor::parameter))
        addOutput(*parameter, options.values.at(parameter->name));
    for (const Tensor &tensor : tensors)
      if (tensor.isOutput())
        checkOutputPath(tensor, options.bundle);
  }

  iron_call call() const {
    return {sizeof(iron_call), bundle, entry->name, arguments.size(), arguments.data()};
  }

  void upload(iron_device *device) {
    for (Tensor &tensor : tensors) {
      const std::string &data = tensor.array.data;
      tensor.buffer = own(iron_buffer_release, iron_buffer_create, device, tensor.byteSize);
      // Outputs start as zeros, so that what a kernel leaves unwritten is the same in every run.
      tensor.array.data.resize(tensor.byteSize);
      check(iron_buffer_upload(tensor.buffer.get(), 0, data.data(), data.size()));
      arguments[tensor.argument].buffer = tensor.buffer.get();
    }
  }

  void saveOutputs() {
    for (Tensor &tensor : tensors) {
      if (!tensor.isOutput())
        continue;
      check(
          iron_buffer_download(tensor.buffer.get(), 0, tensor.array.data.data(), tensor.byteSize));
      writeOutput(tensor.path, writeNpy(tensor.array));
    }
  }

private:
  struct Tensor {
    std::string path;
    Array array;
    std::vector<int64_t> strides;
    uint64_t byteSize;
    const iron_parameter_info *parameter;
    size_t argument;
    Owner<iron_buffer> buffer{nullptr, iron_buffer_release};
    /// If it has a format, `array` is its words.
    Quantised quantised;

    bool isOutput() const { return parameter->kind != IRON_PARAMETER_IN; }
  };

  void checkOutputPath(const Tensor &output, const std::string &bundlePath) const {
    const char *name = output.parameter->name;
    if (std::error_code ignored; std::filesystem::is_character_file(toPath(output.path), ignored))
      return; // Any number of outputs may go to /dev/null.
    if (isSameFile(output.path, bundlePath))
      wrongCall("the output ", name, " would overwrite the bundle, ", bundlePath);
    for (const Tensor &other : tensors) {
      if (&other == &output || !isSameFile(other.path, output.path))
        continue;
      if (other.isOutput())
        wrongCall("two outputs would be written to ", output.path);
      if (output.parameter->kind == IRON_PARAMETER_OUT)
        wrongCall("the output ", name, " would overwrite the input ", other.parameter->name, ", ",
                  other.path);
    }
    try {
      const char *profile = std::getenv("IRON_PROFILE");
      checkOutput(output.path, {profile ? profile : ""});
    } catch (const Error &error) {
      wrongCall(error.what());
    }
  }

  Tensor &addTensor(const iron_parameter_info &parameter, const std::string &path, Array array) {
    uint64_t byteSize = array.data.size();
    tensors.push_back({path, std::move(array), {}, byteSize, &parameter, arguments.size()});
    Tensor &tensor = tensors.back();
    iron_argument argument = {sizeof argument, parameter.name, IRON_ARGUMENT_TENSOR};
    argument.dtype = tensor.array.dtype->name;
    argument.rank = tensor.array.shape.size();
    argument.shape = tensor.array.shape.data();
    if (tensor.array.fortranOrder) {
      tensor.strides = tensor.array.strides();
      argument.strides = tensor.strides.data();
    }
    arguments.push_back(argument);
    return tensor;
  }

  bool isFormat(const char *name) const {
    int64_t length = 0;
    uint64_t bytes = 0;
    return !findDType(name) && iron_tensor_bytes(bundle, name, 1, &length, &bytes) == IRON_OK;
  }

  /// Only the last axis differs between the weights and their words.
  Array wordsFor(const Quantised &given) const {
    if (findDType(given.format))
      wrongCall(given.format, " is a dtype, which ", given.path, " gives by itself");
    uint64_t rowBytes = 0;
    check(iron_tensor_bytes(bundle, given.format.c_str(), 1, &given.shape.back(), &rowBytes));
    Array words = {findDType("u32"), given.shape};
    words.shape.back() = static_cast<int64_t>(rowBytes / words.dtype->bytes);
    return words;
  }

  void addQuantised(const iron_parameter_info &parameter, Quantised given) {
    uint64_t bytes = 0;
    check(iron_tensor_bytes(bundle, given.format.c_str(), given.shape.size(), given.shape.data(),
                            &bytes));
    Array wanted = wordsFor(given);
    Array words = parameter.kind == IRON_PARAMETER_OUT ? wanted : loadArray(given.path);
    if (words.dtype != wanted.dtype || words.shape != wanted.shape || words.fortranOrder)
      wrongCall(given.path, " must hold u32 [", join(wanted.shape, ", "), "] in row-major order, ",
                "but holds ", words.dtype->name, " [", join(words.shape, ", "), "]");
    Tensor &tensor = addTensor(parameter, given.path, std::move(words));
    tensor.byteSize = bytes;
    tensor.quantised = std::move(given);
    arguments.back().dtype = tensor.quantised.format.c_str();
    arguments.back().shape = tensor.quantised.shape.data();
  }

  /// The inputs give an output its shape and dtype. Where they do not, an existing file does.
  void addOutput(const iron_parameter_info &parameter, const std::string &path) {
    iron_call partial = call();
    iron_tensor_info info = {sizeof info};
    if (iron_entry_query(&partial, parameter.name, &info) == IRON_OK) {
      Array array = {findDType(info.dtype), {info.shape, info.shape + info.rank}};
      if (!array.dtype)
        return addQuantised(parameter, {path, info.dtype, array.shape});
      addTensor(parameter, path, std::move(array)).byteSize = info.byte_size;
      return;
    }
    std::string problem = iron_last_error();
    std::error_code ignored;
    if (problem.find("no argument gives") == std::string::npos)
      wrongCall(problem);
    if (isFormat(parameter.dtype))
      wrongCall(problem, "; give its shape, as in ", path, ":", parameter.dtype, ":512x4096");
    if (!std::filesystem::exists(toPath(path), ignored))
      wrongCall(problem, "; save an array of the wanted shape and dtype as ", path, " first");
    addTensor(parameter, path, loadArray(path)).array.data.clear();
  }

  const iron_bundle *bundle;
  const iron_entry_info *entry = nullptr;
  std::vector<iron_argument> arguments;
  std::deque<Tensor> tensors;
};

void printTime(iron_batch *batch, double firstSeconds, int repeats) {
  std::vector<double> times(std::max(repeats, 1), firstSeconds);
  for (int i = 0; i < repeats; ++i)
    check(iron_batch_run(batch, &times[i]));
  if (std::isnan(firstSeconds)) {
    std::printf("time: unknown, since the device has no timestamps\n");
    return;
  }
  std::ranges::sort(times);
  std::printf("time: %.4f ms (%s)\n", times[times.size() / 2] * 1e3,
              repeats ? concat("median of ", repeats).c_str() : "first run");
}

void run(const Options &options) {
  auto bundle = loadBundle(options.bundle);
  Invocation invocation(options, bundle.get());
  auto device = own(iron_device_release, iron_device_open, nullptr);
  invocation.upload(device.get());
  iron_call call = invocation.call();

  auto selection = own(iron_selection_release, iron_select, device.get(), &call);
  const iron_selection_info &chosen = *iron_selection_get_info(selection.get());
  printLine(stdout, chosen.explanation, "\nvariant ", chosen.index, ": ", chosen.tier, " for ",
            chosen.target, ", tuning ", chosen.tuning);
  if (options.statistics) {
    const char *json = nullptr;
    check(iron_selection_statistics(selection.get(), &json));
    printLine(stdout, "statistics: ", json);
  }

  auto batch = own(iron_batch_release, iron_batch_create, device.get());
  check(iron_batch_add(batch.get(), &call));
  double seconds = 0;
  check(iron_batch_run(batch.get(), &seconds));
  // Before the timed runs, which would change an in-out tensor again.
  invocation.saveOutputs();
  printTime(batch.get(), seconds, options.repeats);
}

} // namespace

int main(int argc, char **argv) {
  std::span words(argv + 1, argv + argc);
  if (std::ranges::any_of(words, [](std::string_view w) { return w == "-h" || w == "--help"; })) {
    std::fputs(usage, stdout);
    return 0;
  }
  try {
    run(Options(words));
    return 0;
  } catch (const Error &error) {
    printLine(stderr, "iron-run: error: ", error.what());
    return error.status() == IRON_ERROR_INVALID_ARGUMENT ? 2 : 1;
  } catch (const std::bad_alloc &) {
    std::fputs("iron-run: error: out of memory\n", stderr);
    return 1;
  }
}
