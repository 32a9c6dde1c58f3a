#include "device/launch/FragmentGuard.h"
#include "device/Device.h"
#include "iron/Manifest/Quirks.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <random>

namespace iron::rt {
namespace {

// All differ, so that a transposed result shows. Sums stay below 2^11, and so are exact in f16.
constexpr int64_t rows = 32, columns = 48, depth = 64;
constexpr int largestMagnitude = 5;

/// The bits of a small integer in `dtype`.
uint32_t encode(int value, const DType &dtype) {
  if (dtype.kind != DType::Kind::Float)
    return static_cast<uint32_t>(value) & UINT32_MAX >> (32 - 8 * dtype.bytes);
  auto bits = std::bit_cast<uint32_t>(static_cast<float>(value));
  if (dtype.bytes == 4 || value == 0)
    return bits;
  if (&dtype == findDType("bf16"))
    return bits >> 16;
  return (bits >> 16 & 0x8000) | (((bits & 0x7fffffff) >> 13) - ((127 - 15) << 10));
}

/// A matrix of small integers, and a buffer for it on the device.
struct Matrix {
  Matrix(Device &device, const DType &dtype, int64_t height, int64_t width)
      : dtype(dtype), height(height), width(width), values(height * width),
        // The device outlives the check, so the buffer need not own it.
        buffer(std::make_shared<Buffer>(std::shared_ptr<Device>(std::shared_ptr<void>(), &device),
                                        values.size() * dtype.bytes)) {}

  void fill(std::minstd_rand &random) {
    int lowest = dtype.kind == DType::Kind::Unsigned ? 0 : -largestMagnitude;
    for (int &value : values)
      value = lowest + static_cast<int>(random() % (largestMagnitude - lowest + 1));
    std::string bytes(buffer->size, 0);
    for (size_t i = 0; i < values.size(); ++i) {
      uint32_t bits = encode(values[i], dtype);
      std::memcpy(&bytes[i * dtype.bytes], &bits, dtype.bytes);
    }
    buffer->upload(0, bytes.data(), bytes.size());
  }

  /// How many elements on the device are not `values`.
  size_t countWrong() const {
    std::string bytes(buffer->size, 0);
    buffer->download(0, bytes.data(), bytes.size());
    uint32_t negativeZero = dtype.kind == DType::Kind::Float ? 1u << (8 * dtype.bytes - 1) : 0;
    size_t wrong = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      uint32_t bits = 0;
      std::memcpy(&bits, &bytes[i * dtype.bytes], dtype.bytes);
      wrong += (bits == negativeZero ? 0 : bits) != encode(values[i], dtype);
    }
    return wrong;
  }

  Tensor tensor() const {
    return {.buffer = buffer.get(),
            .bufferSize = buffer->size,
            .dtype = &dtype,
            .rank = 2,
            .shape = {height, width},
            .bufferAddress = buffer->memory.address};
  }

  const DType &dtype;
  int64_t height, width;
  std::vector<int> values;
  std::shared_ptr<Buffer> buffer;
};

const DType &checkedDType(const std::string &name) {
  const DType *dtype = findDType(name);
  if (!dtype || dtype->bytes > 4 || dtype->kind == DType::Kind::Bool)
    fail(IRON_ERROR_UNSUPPORTED, "there is no check for ", name);
  return *dtype;
}

/// What went wrong, or "".
std::string runCheck(Device &device, const std::shared_ptr<const Bundle> &bundle,
                     const Entry &entry, const Variant &variant, const FragmentShape &shape) {
  Matrix x(device, checkedDType(shape.a), rows, depth);
  Matrix w(device, checkedDType(shape.b), columns, depth);
  Matrix y(device, checkedDType(shape.c), rows, columns);
  std::minstd_rand random; // NOLINT(*random*, cert-msc*): the same inputs every time.
  // y too, or memory that an earlier check left could pass for an answer.
  for (Matrix *matrix : {&x, &w, &y})
    matrix->fill(random);
  std::ranges::fill(y.values, 0);
  for (int64_t i = 0; i < rows; ++i)
    for (int64_t j = 0; j < columns; ++j)
      for (int64_t k = 0; k < depth; ++k)
        y.values[i * columns + j] += x.values[i * depth + k] * w.values[j * depth + k];

  const Argument arguments[] = {{"x", x.tensor()}, {"w", w.tensor()}, {"y", y.tensor()}};
  Request call(entry, arguments, device.context.description());
  // The ordinary choice, with every other variant out of the running.
  selectVariant(call, [&](const Variant &other) { return &other == &variant ? "" : "is not due"; });
  LaunchList prepared;
  prepared.launches.push_back(
      std::make_shared<Launch>(device, bundle, call, call.specialize(variant), Slices{0, 1}));
  device.stream.add(prepared);
  size_t wrong = y.countWrong();
  return wrong ? concat(wrong, " of ", y.values.size(), " results were wrong") : "";
}

} // namespace

std::string FragmentGuard::objection(const std::shared_ptr<const Bundle> &bundle,
                                     const Variant &user, const FragmentShape &shape) {
  uint32_t width = user.requirements.subgroupSize;
  const std::vector<Entry> &entries = bundle->manifest.entries;
  auto entry = std::ranges::find(entries, fragmentCheckEntry, &Entry::name);
  if (entry == entries.end())
    return "";
  auto variant = std::ranges::find_if(entry->variants, [&](const Variant &check) {
    return check.requirements.subgroupSize == width &&
           std::ranges::count(check.requirements.fragments, shape);
  });
  if (variant == entry->variants.end())
    return "";

  std::string path = concat(shape.m, "x", shape.n, "x", shape.k, " ", shape.a,
                            shape.a == shape.b ? "" : " by " + shape.b, " fragments with ", shape.c,
                            " sums at width ", width);
  // With the module in the key, one bundle's faulty check cannot spoil the verdict for others.
  std::string key = concat("check of ", path, " by ", variant->module);
  std::lock_guard lock(mutex);
  if (auto known = verdicts.find(key); known != verdicts.end())
    return known->second;

  Context &context = device.context;
  std::optional<std::string> fault = context.cache->load(key);
  if (!fault) {
    try {
      fault = runCheck(device, bundle, *entry, *variant, shape);
    } catch (const PipelineRefusal &refusal) {
      std::string reason = concat("could not check ", path, ": ", refusal.what());
      if (refusal.mayPass)
        throw PipelineRefusal(user, reason, /*mayPass=*/true);
      return verdicts[key] = reason;
    } catch (const Error &error) {
      if (error.status() == IRON_ERROR_NO_VARIANT)
        return concat("cannot check ", path, ": the check does not fit the device");
      if (error.status() != IRON_ERROR_INTERNAL)
        throw;
      // The driver may only be short of something, so the next process tries again.
      return verdicts[key] = concat("could not check ", path, ": ", error.what());
    }
    context.cache->store(key, *fault);
  }
  if (fault->empty())
    return verdicts[key];
  return verdicts[key] =
             concat("failed the known-answer check of ", path, " on driver ",
                    join(unpackDriverVersion(context.description()), "."), ": ", *fault);
}

std::string FragmentGuard::objectionTo(const std::shared_ptr<const Bundle> &bundle,
                                       const Variant &variant) {
  for (const FragmentShape &shape : variant.requirements.fragments)
    if (std::string reason = objection(bundle, variant, shape); !reason.empty())
      return reason;
  return "";
}

} // namespace iron::rt
