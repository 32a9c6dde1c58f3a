// The C API for queries, launches, batches and selections.

#include "api/Api.h"
#include "api/CallKey.h"
#include "device/launch/Preparation.h"
#include "device/launch/VariantSearch.h"
#include "iron/Manifest/Printable.h"
#include "iron/Manifest/Targets.h"
#include "plan/Op.h"

#include <algorithm>
#include <cmath>

using namespace iron::rt;

struct iron_selection {
  /// Null for a profile.
  std::shared_ptr<Device> device;
  std::shared_ptr<const Bundle> bundle;
  const Variant *variant = nullptr;
  std::string target, tuning, explanation;
  iron_selection_info info{};
  std::mutex mutex;
  std::string statistics;
  std::vector<std::unique_ptr<iron_selection>> steps;
};

namespace {

/// An iron_call, checked and in C++ terms.
class Call {
public:
  /// Without a device, buffers are ignored.
  Call(const iron_call *given, const Device *device)
      : Call(readStruct(given, "iron_call"), device) {}

  /// Gives each tensor that has no buffer one of its own, which is large enough and never followed.
  void imagineBuffers() {
    for (Argument &argument : arguments) {
      if (auto *tensor = std::get_if<Tensor>(&argument.value); tensor && !tensor->buffer) {
        tensor->buffer = reinterpret_cast<Buffer *>(tensor);
        tensor->bufferSize = uint64_t{1} << 60;
      }
    }
  }

  const std::shared_ptr<const Bundle> &bundle;
  const Entry &entry;
  SmallVector<Argument, usualParameters> arguments;

private:
  Call(const iron_call &call, const Device *device)
      : bundle(required(call.bundle, "the call's bundle").shared),
        entry(bundle->manifest.entry(requiredText(call.entry, "the call's entry"))) {
    const iron_argument *next = call.arguments;
    for (size_t i = 0; i < call.argument_count; ++i) {
      iron_argument argument = readStruct(next, "iron_argument");
      add(argument, device);
      next = reinterpret_cast<const iron_argument *>(reinterpret_cast<const char *>(next) +
                                                     argument.struct_size);
    }
  }

  void add(const iron_argument &argument, const Device *device) {
    std::string_view name = requiredText(argument.name, "an argument's name");
    switch (argument.kind) {
    case IRON_ARGUMENT_TENSOR:
      return arguments.push_back({name, readTensor(argument, device)});
    case IRON_ARGUMENT_INT:
      return arguments.push_back({name, Value(argument.int_value)});
    case IRON_ARGUMENT_UINT:
      if (argument.uint_value > INT64_MAX)
        return arguments.push_back({name, LargeUnsigned{argument.uint_value}});
      return arguments.push_back({name, Value(static_cast<int64_t>(argument.uint_value))});
    case IRON_ARGUMENT_FLOAT:
      return arguments.push_back({name, Value(argument.float_value)});
    case IRON_ARGUMENT_BOOL:
      return arguments.push_back({name, Value(argument.int_value != 0)});
    case IRON_ARGUMENT_STRING:
      if (!argument.string_value)
        refuse(argument, " has no string_value");
      return arguments.push_back({name, Value(std::string(argument.string_value))});
    default:
      refuse(argument, " has the unknown kind ", static_cast<int>(argument.kind));
    }
  }

  Tensor readTensor(const iron_argument &argument, const Device *device) const {
    Tensor tensor;
    if (!argument.dtype)
      refuse(argument, " has no dtype");
    if (!tensor.setType(argument.dtype, entry.formats))
      refuse(argument, " has the unknown dtype ", argument.dtype, "; ", entry.formats.listing());
    if (argument.rank > IRON_MAX_RANK)
      refuse(argument, " has ", argument.rank, " axes, past the limit of ", IRON_MAX_RANK);
    if (argument.rank && !argument.shape)
      refuse(argument, " has no shape");
    tensor.rank = argument.rank;
    std::copy_n(argument.shape, tensor.rank, tensor.shape.begin());
    tensor.dense = !argument.strides;
    if (argument.strides)
      std::copy_n(argument.strides, tensor.rank, tensor.strides.begin());
    if (device && argument.buffer) {
      if (argument.buffer->shared->device.get() != device)
        refuse(argument, " is in a buffer of another device");
      tensor.buffer = argument.buffer->shared.get();
      tensor.bufferSize = tensor.buffer->size;
    }
    tensor.byteOffset = argument.byte_offset;
    return tensor;
  }

  template <typename... Parts>
  [[noreturn]] void refuse(const iron_argument &argument, const Parts &...parts) const {
    fail(IRON_ERROR_INVALID_ARGUMENT, entry.name, ": ", argument.name, parts...);
  }
};

HeldCall prepare(Device &device, ScratchPool &pool, const iron_call *given, Streaming streaming) {
  CallKey key(given);
  auto [known, isFamiliar] = device.launches.find(key.bytes());
  if (known) {
    if (!known->scratchIdentity)
      return {std::move(known), nullptr};
    if (auto scratch = pool.find(known->scratchIdentity))
      return {std::move(known), std::move(scratch)};
  }
  Call call(given, &device);
  HeldCall made = prepareCall(device, pool, call.bundle, call.entry, call.arguments, streaming);
  if (isFamiliar && made.isRepeatable && !key.bytes().empty())
    device.launches.insert(key.bytes(), made.call);
  return made;
}

Tensor queryTensor(const Call &call, std::string_view name) {
  BoundCall bound(call.entry, call.arguments);
  if (name != IRON_SCRATCH)
    return bound.expected(name);
  auto bytes = static_cast<int64_t>(scratchBytesOf(call.bundle->manifest, bound));
  return {.dtype = findDType("u8"), .rank = 1, .shape = {bytes}};
}

std::unique_ptr<iron_selection> describe(const Call &call, const std::shared_ptr<Device> &device,
                                         const Entry &entry, const Expansion &chosen) {
  auto made = std::make_unique<iron_selection>();
  const Variant &variant = entry.variants[chosen.index];
  made->device = device;
  made->bundle = call.bundle;
  made->variant = chosen.leading ? chosen.leading : &variant;
  made->target = printable(made->variant->target);
  made->tuning = printable(toJson(variant.tuning));
  made->explanation = printable(chosen.explanation);
  made->info = {sizeof made->info,         chosen.index,         made->variant->tier.c_str(),
                made->target.c_str(),      made->tuning.c_str(), chosen.ruleCount,
                made->explanation.c_str(), chosen.flops,         chosen.bytes,
                entry.name.c_str()};
  return made;
}

std::unique_ptr<iron_selection> choose(Call &call, const std::shared_ptr<Device> &device,
                                       const DeviceDescription &description, const Veto &veto) {
  call.imagineBuffers();
  Expansion chosen = expandOp(call.bundle->manifest, call.entry, call.arguments, description,
                              /*explain=*/true, veto);
  std::unique_ptr<iron_selection> made = describe(call, device, call.entry, chosen);
  for (const KernelCall &step : chosen.calls)
    if (std::ranges::none_of(made->steps,
                             [&](auto &seen) { return seen->variant == step.variant; }))
      made->steps.push_back(
          describe(call, device, *step.entry,
                   {.index = static_cast<size_t>(step.variant - step.entry->variants.data()),
                    .ruleCount = step.variant->rules.size(),
                    .flops = NAN,
                    .bytes = NAN}));
  return made;
}

} // namespace

iron_status iron_entry_query(const iron_call *given, const char *name, iron_tensor_info *info) {
  return guard([&] {
    // Only the tag is read, since the rest is ours to write.
    if (required(info, "info").struct_size < sizeof *info)
      checkStructSize(info, sizeof *info, "iron_tensor_info");
    Call call(given, nullptr);
    Tensor tensor = queryTensor(call, requiredText(name, "name"));
    std::optional<uint64_t> bytes = tensor.denseBytes();
    if (!bytes)
      fail(IRON_ERROR_UNSUPPORTED, call.entry.name, ": the size of ", name, " overflows 64 bits");
    info->dtype = tensor.typeName();
    info->rank = tensor.rank;
    std::ranges::copy(tensor.shape, info->shape);
    info->byte_size = *bytes;
  });
}

iron_status iron_tensor_bytes(const iron_bundle *bundle, const char *dtype, size_t rank,
                              const int64_t *shape, uint64_t *bytes) {
  return guard([&] {
    auto refuse = [](const auto &...parts) {
      fail(IRON_ERROR_INVALID_ARGUMENT, "the tensor ", parts...);
    };
    required(bytes, "bytes") = 0;
    const Formats formats = bundle ? bundle->shared->manifest.formats : Formats();
    Tensor tensor{.rank = rank};
    if (!tensor.setType(requiredText(dtype, "dtype"), formats))
      refuse("has the unknown dtype ", dtype, "; ",
             bundle ? formats.listing() : "a quantised format needs its bundle");
    if (rank > IRON_MAX_RANK)
      refuse("has ", rank, " axes, past the limit of ", IRON_MAX_RANK);
    if (rank && !shape)
      refuse("has no shape");
    for (size_t axis = 0; axis < rank; ++axis)
      if ((tensor.shape[axis] = shape[axis]) < 0)
        refuse("has the negative extent ", shape[axis]);
    if (std::string fault = tensor.rowFault(); !fault.empty())
      refuse(fault);
    std::optional<uint64_t> size = tensor.denseBytes();
    if (!size)
      fail(IRON_ERROR_UNSUPPORTED, "the size of the tensor overflows 64 bits");
    *bytes = *size;
  });
}

iron_status iron_launch(iron_device *device, const iron_call *call) {
  return guard([&] {
    Device &shared = *usable(device, "device").shared;
    shared.stream.add(*prepare(shared, shared.scratch, call, Streaming::IfLong).call);
  });
}

iron_status iron_device_flush(iron_device *device) {
  return guard([&] { usable(device, "device").shared->stream.flush(); });
}

iron_status iron_device_wait(iron_device *device) {
  return guard([&] {
    Device &shared = *usable(device, "device").shared;
    shared.context.interrupts.waitForAbandoned();
    shared.stream.wait();
  });
}

iron_status iron_batch_create(iron_device *device, iron_batch **batch) {
  return create(batch,
                [&] { return std::make_unique<iron_batch>(usable(device, "device").shared); });
}

iron_status iron_batch_add(iron_batch *batch, const iron_call *call) {
  return guard([&] {
    Batch &target = usable(batch, "batch");
    target.add(*prepare(*target.device, target.scratch, call, Streaming::Never).call);
  });
}

iron_status iron_batch_submit(iron_batch *batch) {
  return guard([&] { usable(batch, "batch").submit(); });
}

iron_status iron_batch_wait(iron_batch *batch, double *gpu_seconds) {
  return guard([&] { usable(batch, "batch").wait(gpu_seconds); });
}

iron_status iron_batch_run(iron_batch *batch, double *gpu_seconds) {
  return guard([&] { usable(batch, "batch").run(gpu_seconds); });
}

void iron_batch_release(iron_batch *batch) { releaseFromDevice(batch); }

iron_status iron_select(iron_device *device, const iron_call *given, iron_selection **selection) {
  return create(selection, [&] {
    const std::shared_ptr<Device> &shared = usable(device, "device").shared;
    Call call(given, shared.get());
    VariantSearch search(*shared, call.bundle);
    return search.run([&] {
      auto made = choose(call, shared, shared->context.description(), search.veto);
      for (const auto &step : made->steps)
        shared->pipelines.get(call.bundle, *step->variant);
      return made;
    });
  });
}

iron_status iron_select_for_profile(const char *profile, const char *tier, const iron_call *given,
                                    iron_selection **selection) {
  return create(selection, [&] {
    DeviceDescription description = resolveProfile(requiredText(profile, "profile"));
    if (tier && *tier)
      description = limitToTier(description, readTier(tier, "the tier"),
                                concat("is above the tier asked for, ", tier));
    Call call(given, nullptr);
    return choose(call, nullptr, description, {});
  });
}

iron_selection *iron_selection_get_step(iron_selection *selection, size_t index) {
  return selection && index < selection->steps.size() ? selection->steps[index].get() : nullptr;
}

const iron_selection_info *iron_selection_get_info(const iron_selection *selection) {
  return selection ? &selection->info : nullptr;
}

iron_status iron_selection_statistics(iron_selection *selection, const char **json) {
  return guard([&] {
    required(json, "json") = nullptr;
    std::lock_guard lock(usable(selection, "selection").mutex);
    // A profile has no driver, and an op may run no kernel.
    if (!selection->device || selection->variant->recipe)
      selection->statistics = "{}";
    if (selection->statistics.empty()) {
      Context &context = selection->device->context;
      selection->statistics = context.interrupts.run(
          [&context, bundle = selection->bundle, variant = selection->variant] {
            return pipelineStatistics(context, *bundle, *variant);
          });
    }
    *json = selection->statistics.c_str();
  });
}

void iron_selection_release(iron_selection *selection) { releaseFromDevice(selection); }
