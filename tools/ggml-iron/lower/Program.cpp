#include "lower/Program.h"

#include "device/Memory.h"

#include "ggml-impl.h"

namespace ggml_iron {
namespace {

constexpr int64_t kAlignment = 256;
/// Nodes take scratch one after another up to here, so that small ones need no barriers for it.
constexpr int64_t kScratchRing = 1 << 20;

int64_t bytesOf(const View &dense) {
  return GGML_PAD(dense.elementCount() * dense.dtype.bytes, kAlignment);
}

void trace(const Launch &launch) {
  std::string line = launch.entry;
  for (const Argument &argument : launch.arguments) {
    if (const auto *choice = std::get_if<std::string_view>(&argument.value))
      line += std::string(" ") + argument.name + "=" + std::string(*choice);
    if (const auto *view = std::get_if<View>(&argument.value)) {
      line += std::string(" ") + argument.name + "=" + std::string(view->dtype.name);
      for (size_t axis = 0; axis < view->rank(); ++axis)
        line += (axis ? "x" : ":") + std::to_string(view->size(axis));
    }
  }
  GGML_LOG_INFO("ggml_iron: launch %s\n", line.c_str());
}

} // namespace

std::optional<Launch> Program::firstAccepted(Entries entries, Arguments arguments) {
  Launch launch{{}, std::move(arguments)};
  for (std::string_view entry : entries) {
    launch.entry = entry;
    if (refusal = device.refusalOf(launch); refusal.empty())
      return launch;
  }
  return std::nullopt;
}

bool Program::accepts(Entries entries, Arguments arguments) {
  return firstAccepted(entries, std::move(arguments)).has_value();
}

bool Program::tryLaunch(Entries entries, Arguments arguments) {
  std::optional<Launch> launch = firstAccepted(entries, std::move(arguments));
  if (launch)
    launches.push_back(std::move(*launch));
  return launch.has_value();
}

void Program::launch(Entries entries, Arguments arguments) {
  if (!tryLaunch(entries, std::move(arguments)))
    throw Unsupported(refusal);
}

void Program::startNode() {
  if (scratchEnd > kScratchRing)
    scratchEnd = 0;
}

View Program::scratch(DType dtype, const Shape &shape) {
  View view = View::dense(&device.scratch, scratchEnd, dtype, shape);
  scratchEnd += bytesOf(view);
  scratchPeak = std::max(scratchPeak, scratchEnd);
  return view;
}

View Program::reserve(DType dtype, const Shape &shape) {
  View view = View::dense(&own, ownEnd, dtype, shape);
  ownEnd += bytesOf(view);
  return view;
}

View Program::constant(DType dtype, const std::string &bytes) {
  Shape shape{static_cast<int64_t>(bytes.size()) / dtype.bytes};
  auto [known, isNew] = constantOffsets.try_emplace(bytes, ownEnd);
  return isNew ? reserve(dtype, shape) : View::dense(&own, known->second, dtype, shape);
}

void Program::identify(const ggml_tensor *tensor, std::string &key) {
  appendBytes(key, tensor, tensor ? writeCounts[&ownerOf(*tensor)] : 0);
}

void Program::noteWrite(const ggml_tensor &tensor) { ++writeCounts[&ownerOf(tensor)]; }

View Program::shared(const std::string &key, const std::function<View()> &make) {
  auto known = sharedTensors.find(key);
  return (known == sharedTensors.end() ? sharedTensors.emplace(key, make()).first : known)->second;
}

View Program::shared(const std::string &key, DType dtype, const Shape &shape,
                     const std::function<void(const View &)> &fill) {
  return shared(key, [&] {
    View view = reserve(dtype, shape);
    fill(view);
    return view;
  });
}

std::vector<iron::Call> Program::place() {
  if (ownEnd > 0) {
    std::string image(ownEnd, '\0');
    for (const auto &[bytes, offset] : constantOffsets)
      image.replace(offset, bytes.size(), bytes);
    own = device.allocate(ownEnd);
    own.upload(0, image.data(), image.size());
  }
  std::vector<iron::Call> calls;
  calls.reserve(launches.size());
  for (const Launch &launch : launches) {
    if (isTracing())
      trace(launch);
    calls.push_back(launch.call(device.bundle));
  }
  launches = {};
  constantOffsets = {};
  return calls;
}

} // namespace ggml_iron
