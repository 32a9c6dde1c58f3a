// The C API for queries, launches, batches and selections.

#include "api/Api.h"
#include "api/CallKey.h"
#include "device/launch/Preparation.h"
#include "device/launch/VariantSearch.h"
#include "iron/Manifest/Printable.h"
#include "iron/Manifest/Targets.h"
#include "plan/Plan.h"

#include <algorithm>
#include <cmath>

using namespace iron::rt;

struct iron_selection {
  /// Null for a profile.
  std::shared_ptr<Device> device;
  std::shared_ptr<const Bundle> bundle;
  /// What the statistics are of. An op may run no kernel.
  std::optional<SpecializedVariant> kernel;
  std::string target, tuning, explanation;
  iron_selection_info info{};
  std::mutex mutex;
  std::string statistics;
  std::vector<std::unique_ptr<iron_selection>> steps;
};

namespace {

using Arguments = SmallVector<Argument, usualParameters>;

const Entry &entryOf(const iron_call &call) {
  return required(call.bundle, "the call's bundle")
      .shared->manifest.entry(requiredText(call.entry, "the call's entry"));
}

/// Without a device, its buffer is ignored.
Tensor readTensor(const Entry &entry, const iron_argument &argument, const Device *device) {
  auto refuse = [&](const auto &...parts) { refuseCall(entry, argument.name, parts...); };
  Tensor tensor;
  if (device && argument.buffer) {
    if (argument.buffer->shared->device.get() != device)
      refuse(" is in a buffer of another device");
    tensor = argument.buffer->shared->tensor();
  }
  if (!argument.dtype)
    refuse(" has no dtype");
  if (!tensor.setType(argument.dtype, entry.formats))
    refuse(" has the unknown dtype ", argument.dtype, "; ", entry.formats.listing());
  if (argument.rank > IRON_MAX_RANK)
    refuse(" has ", argument.rank, " axes, past the limit of ", IRON_MAX_RANK);
  if (argument.rank && !argument.shape)
    refuse(" has no shape");
  tensor.rank = argument.rank;
  std::copy_n(argument.shape, tensor.rank, tensor.shape.begin());
  tensor.dense = !argument.strides;
  if (argument.strides)
    std::copy_n(argument.strides, tensor.rank, tensor.strides.begin());
  tensor.byteOffset = argument.byte_offset;
  return tensor;
}

Argument readArgument(const Entry &entry, const iron_argument &argument, const Device *device) {
  std::string_view name = requiredText(argument.name, "an argument's name");
  switch (argument.kind) {
  case IRON_ARGUMENT_TENSOR:
    return {name, readTensor(entry, argument, device)};
  case IRON_ARGUMENT_INT:
    return {name, Value(argument.int_value)};
  case IRON_ARGUMENT_UINT:
    if (argument.uint_value > INT64_MAX)
      return {name, LargeUnsigned{argument.uint_value}};
    return {name, Value(static_cast<int64_t>(argument.uint_value))};
  case IRON_ARGUMENT_FLOAT:
    return {name, Value(argument.float_value)};
  case IRON_ARGUMENT_BOOL:
    return {name, Value(argument.int_value != 0)};
  case IRON_ARGUMENT_STRING:
    if (!argument.string_value)
      refuseCall(entry, name, " has no string_value");
    return {name, Value(std::string(argument.string_value))};
  default:
    refuseCall(entry, name, " has the unknown kind ", static_cast<int>(argument.kind));
  }
}

Arguments readArguments(const Entry &entry, const iron_call &call, const Device *device) {
  Arguments arguments;
  const iron_argument *next = call.arguments;
  for (size_t i = 0; i < call.argument_count; ++i) {
    iron_argument argument = readStruct(next, "iron_argument");
    arguments.push_back(readArgument(entry, argument, device));
    next = reinterpret_cast<const iron_argument *>(reinterpret_cast<const char *>(next) +
                                                   argument.struct_size);
  }
  return arguments;
}

/// Adds a call's launches to a stream or a batch.
void enqueue(auto &queue, Device &device, ScratchPool &pool, const iron_call *given,
             Streaming streaming) {
  CallKey key(given);
  auto [list, isFamiliar] = device.launches.find(key.bytes());
  std::shared_ptr<Buffer> scratch;
  if (list && list->scratchIdentity)
    scratch = pool.find(list->scratchIdentity);
  if (!list || (list->scratchIdentity && !scratch)) {
    iron_call call = readStruct(given, "iron_call");
    const Entry &entry = entryOf(call);
    Arguments arguments = readArguments(entry, call, &device);
    device.context.checkAlive();
    Request request(entry, arguments, device.context.description(), device.limits);
    list = prepareLaunches(device, pool, call.bundle->shared, request, streaming, scratch);
    if (isFamiliar && list->isRepeatable && !key.bytes().empty())
      device.launches.insert(key.bytes(), list);
  }
  queue.add(*list);
}

Tensor queryTensor(const iron_call &call, const char *name) {
  const Entry &entry = entryOf(call);
  BoundArguments bound(entry, readArguments(entry, call, nullptr));
  if (std::string_view(requiredText(name, "name")) != IRON_SCRATCH)
    return bound.expected(name);
  auto bytes = static_cast<int64_t>(scratchBytesOf(call.bundle->shared->manifest, bound));
  return {.dtype = findDType("u8"), .rank = 1, .shape = {bytes}};
}

/// Its tier, target and statistics are those of the first step of the highest tier.
std::unique_ptr<iron_selection> describe(const iron_call &call,
                                         const std::shared_ptr<Device> &device, const Entry &entry,
                                         const Plan &plan) {
  auto made = std::make_unique<iron_selection>();
  made->device = device;
  made->bundle = call.bundle->shared;
  for (const PlannedStep &step : plan.steps)
    if (!made->kernel ||
        parseTier(step.kernel.variant->tier) > parseTier(made->kernel->variant->tier))
      made->kernel = step.kernel;
  const Variant &own = entry.variants[plan.index];
  const Variant &leading = made->kernel ? *made->kernel->variant : own;
  made->target = printable(leading.target);
  made->tuning = printable(toJson(own.tuning));
  made->explanation = printable(plan.explanation);
  made->info = {sizeof made->info,         plan.index,           leading.tier.c_str(),
                made->target.c_str(),      made->tuning.c_str(), plan.ruleCount,
                made->explanation.c_str(), plan.flops,           plan.bytes,
                entry.name.c_str()};
  return made;
}

/// A tensor that has no buffer gets one of its own, which is large enough and never followed.
void pretendBuffers(Arguments &arguments) {
  for (Argument &argument : arguments) {
    if (auto *tensor = std::get_if<Tensor>(&argument.value); tensor && !tensor->buffer) {
      tensor->buffer = reinterpret_cast<Buffer *>(tensor);
      tensor->bufferSize = uint64_t{1} << 60;
    }
  }
}

/// With a device, it also makes the pipelines, which shows whether the driver refuses any.
std::unique_ptr<iron_selection> choose(const iron_call &call, const std::shared_ptr<Device> &device,
                                       const DeviceDescription &description, const Veto &veto) {
  const Entry &entry = entryOf(call);
  Arguments arguments = readArguments(entry, call, device.get());
  pretendBuffers(arguments);
  Plan plan = makePlan(call.bundle->shared->manifest, Request(entry, arguments, description),
                       /*explain=*/true, veto);
  std::unique_ptr<iron_selection> made = describe(call, device, entry, plan);
  std::set<SpecializedVariant> seen;
  for (const PlannedStep &step : plan.steps) {
    const auto &[callee, variant, indices] = step.kernel;
    if (!seen.insert(step.kernel).second)
      continue;
    if (device)
      device->pipelines.get(made->bundle, step.kernel);
    made->steps.push_back(describe(call, device, *callee,
                                   {.index = static_cast<size_t>(variant - callee->variants.data()),
                                    .steps = {{step.kernel}},
                                    .ruleCount = variant->rules.size(),
                                    .flops = NAN,
                                    .bytes = NAN}));
  }
  return made;
}

} // namespace

iron_status iron_entry_query(const iron_call *given, const char *name, iron_tensor_info *info) {
  return guard([&] {
    // Only the tag is read, since the rest is ours to write.
    if (required(info, "info").struct_size < sizeof *info)
      checkStructSize(info, sizeof *info, "iron_tensor_info");
    Tensor tensor = queryTensor(readStruct(given, "iron_call"), name);
    std::optional<uint64_t> bytes = tensor.denseBytes();
    if (!bytes)
      fail(IRON_ERROR_UNSUPPORTED, given->entry, ": the size of ", name, " overflows 64 bits");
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

iron_status iron_check_call(iron_device *device, const iron_call *given) {
  return guard([&] {
    const Device &shared = *usable(device, "device").shared;
    iron_call call = readStruct(given, "iron_call");
    const Entry &entry = entryOf(call);
    Arguments arguments = readArguments(entry, call, &shared);
    pretendBuffers(arguments);
    makePlan(call.bundle->shared->manifest,
             Request(entry, arguments, shared.context.description(), shared.limits),
             /*explain=*/false, {});
  });
}

iron_status iron_launch(iron_device *device, const iron_call *call) {
  return guard([&] {
    Device &shared = *usable(device, "device").shared;
    enqueue(shared.stream, shared, shared.scratch, call, Streaming::IfLong);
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
    enqueue(target, *target.device, target.scratch, call, Streaming::Never);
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
    iron_call call = readStruct(given, "iron_call");
    VariantSearch search(*shared, required(call.bundle, "the call's bundle").shared);
    return search.run(
        [&] { return choose(call, shared, shared->context.description(), search.veto); });
  });
}

iron_status iron_select_for_profile(const char *profile, const char *tier, const iron_call *given,
                                    iron_selection **selection) {
  return create(selection, [&] {
    DeviceDescription description = resolveProfile(requiredText(profile, "profile"));
    if (tier && *tier)
      description = limitToTier(description, readTier(tier, "the tier"),
                                concat("is above the tier asked for, ", tier));
    return choose(readStruct(given, "iron_call"), nullptr, description, {});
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
    if (!selection->device || !selection->kernel)
      selection->statistics = "{}";
    if (selection->statistics.empty()) {
      Context &context = selection->device->context;
      selection->statistics = context.interrupts.run(
          [&context, bundle = selection->bundle, kernel = *selection->kernel] {
            return pipelineStatistics(context, *bundle, kernel);
          });
    }
    *json = selection->statistics.c_str();
  });
}

void iron_selection_release(iron_selection *selection) { releaseFromDevice(selection); }
