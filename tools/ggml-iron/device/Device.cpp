#include "device/Device.h"

#include "device/Memory.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

namespace ggml_iron {
namespace {

constexpr size_t kMostRemembered = 1 << 14;

iron::Device open(uint32_t index) {
  std::string name = std::to_string(index);
  iron_device_options options{.struct_size = sizeof options, .device = name.c_str()};
  return iron::Device::open(&options);
}

uint64_t largestBufferOn(const iron::Device &device) {
  nlohmann::json limits = nlohmann::json::parse(device.info().json).at("limits");
  uint64_t memory = limits.at("maxMemoryAllocationSize"), buffer = limits.at("maxBufferSize");
  return std::min(memory, buffer);
}

/// Iron's name for it, which is mostly ggml's in lower case.
const std::string &formatName(ggml_type type) {
  static const auto names = [] {
    std::array<std::string, GGML_TYPE_COUNT> all;
    for (size_t each = 0; each < all.size(); ++each) {
      if (const char *name = ggml_type_name(static_cast<ggml_type>(each)))
        all[each] = name;
      std::ranges::replace(all[each], 'K', 'k');
    }
    for (ggml_type each : {GGML_TYPE_MXFP4, GGML_TYPE_NVFP4})
      all[each].insert(0, "gguf_");
    return all;
  }();
  return names[type];
}

} // namespace

Device::Device(const iron::Bundle &bundle, uint32_t index)
    : bundle(bundle), handle(open(index)), largestBuffer(largestBufferOn(handle)) {
  // A device that cannot write a cache would take a model, and then fail all its graphs.
  Launch write{"scatter_rows",
               {{"out", View::dense(nullptr, 0, f16, {1, 1})},
                {"indices", View::dense(nullptr, 0, i32, {1})},
                {"x", View::dense(nullptr, 0, f32, {1, 1})}}};
  if (const std::string &why = refusalOf(write); !why.empty())
    throw std::runtime_error("the bundle was not built for this device: " + why);
}

const std::string &Device::refusalOf(const Launch &launch) {
  if (refusals.size() > kMostRemembered)
    refusals.clear();
  auto [known, isNew] = refusals.try_emplace(launch.signature());
  if (isNew) {
    iron::Call call = launch.unplacedCall(bundle);
    iron_call raw = call.get();
    if (iron_check_call(handle.get(), &raw) != IRON_OK)
      known->second = iron_last_error();
  }
  return known->second;
}

std::optional<Packing> Device::packingOf(const ggml_tensor &tensor) {
  const ggml_tensor &owner = ownerOf(tensor);
  if (!ggml_is_quantized(owner.type) || ggml_is_empty(&owner))
    return std::nullopt;
  // The scheduler's copy of a view keeps its strides, which need not be whole rows.
  size_t fileRow = ggml_row_size(owner.type, owner.ne[0]);
  for (int axis = 1; axis < GGML_MAX_DIMS; ++axis)
    if (owner.ne[axis] > 1)
      fileRow = std::gcd(fileRow, owner.nb[axis]);
  return packingOf(owner.type, fileRow / ggml_type_size(owner.type) * ggml_blck_size(owner.type));
}

std::optional<Packing> Device::packingOf(ggml_type type, int64_t length) {
  const std::string &name = formatName(type);
  uint64_t row = 0;
  if (iron_tensor_bytes(bundle.get(), name.c_str(), 1, &length, &row) != IRON_OK)
    return std::nullopt;
  return Packing{{name, 4},
                 length,
                 static_cast<int64_t>(row),
                 static_cast<int64_t>(ggml_row_size(type, length))};
}

iron::Buffer Device::allocate(uint64_t bytes) {
  iron_buffer *buffer = nullptr;
  iron::check(iron_buffer_create_uninitialized(handle.get(), bytes, &buffer));
  return iron::Buffer(buffer);
}

bool isTracing() {
  static const char *const setting = std::getenv("IRON_GGML_TRACE");
  return setting && std::string_view(setting) == "1";
}

} // namespace ggml_iron
