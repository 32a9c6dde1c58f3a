// C++17 owners for the handles of iron/runtime.h, which says what each function does.
//
// A failure throws iron::Error. Owners move and do not copy. `get()` gives the C handle for the
// rest of the C API, and each constructor from a C handle takes it over.
#ifndef IRON_RUNTIME_HPP
#define IRON_RUNTIME_HPP

#include "runtime.h"

#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace iron {

class Error : public std::runtime_error {
public:
  Error(iron_status status, const char *message) : std::runtime_error(message), code(status) {}
  iron_status status() const noexcept { return code; }

private:
  iron_status code;
};

/// Throws unless a C function succeeded.
inline void check(iron_status status) {
  if (status != IRON_OK)
    throw Error(status, iron_last_error());
}

namespace detail {

template <typename Handle, void (*release)(Handle *)>
class Owner {
public:
  explicit Owner(Handle *handle) noexcept : handle(handle) {}
  Handle *get() const noexcept { return handle.get(); }

private:
  struct Release {
    void operator()(Handle *owned) const noexcept { release(owned); }
  };
  std::unique_ptr<Handle, Release> handle;
};

template <typename Handle, typename Function, typename... Arguments>
Handle *create(Function function, Arguments... arguments) {
  Handle *handle = nullptr;
  check(function(arguments..., &handle));
  return handle;
}

} // namespace detail

class Bundle : public detail::Owner<iron_bundle, iron_bundle_release> {
public:
  using Owner::Owner;
  static Bundle loadFile(const std::string &path) {
    return Bundle(detail::create<iron_bundle>(iron_bundle_load_file, path.c_str()));
  }
  static Bundle loadMemory(const void *data, size_t size) {
    return Bundle(detail::create<iron_bundle>(iron_bundle_load_memory, data, size));
  }
  /// The size of a dense tensor of a dtype, or of one of this bundle's quantised formats.
  uint64_t tensorBytes(const std::string &dtype, const std::vector<int64_t> &shape) const {
    uint64_t bytes = 0;
    check(iron_tensor_bytes(get(), dtype.c_str(), shape.size(), shape.data(), &bytes));
    return bytes;
  }
};

class HostBuffer : public detail::Owner<iron_host_buffer, iron_host_buffer_release> {
public:
  using Owner::Owner;
  /// Waits for its copies. The memory may be used until the next one starts.
  template <typename Element = void>
  Element *access() {
    void *data = nullptr;
    check(iron_host_buffer_access(get(), &data));
    return static_cast<Element *>(data);
  }
};

class Buffer : public detail::Owner<iron_buffer, iron_buffer_release> {
public:
  using Owner::Owner;
  uint64_t size() const noexcept { return iron_buffer_size(get()); }
  void upload(uint64_t offset, const void *data, size_t bytes) {
    check(iron_buffer_upload(get(), offset, data, bytes));
  }
  void download(uint64_t offset, void *data, size_t bytes) const {
    check(iron_buffer_download(get(), offset, data, bytes));
  }
  void startUpload(uint64_t offset, HostBuffer &host, uint64_t hostOffset, uint64_t bytes) {
    check(iron_buffer_start_upload(get(), offset, host.get(), hostOffset, bytes));
  }
  void startDownload(uint64_t offset, HostBuffer &host, uint64_t hostOffset, uint64_t bytes) const {
    check(iron_buffer_start_download(get(), offset, host.get(), hostOffset, bytes));
  }
};

/// An entry with its arguments, to be launched any number of times. It copies names and shapes,
/// but the bundle and the buffers must outlive it. Setting a name again replaces its argument.
class Call {
public:
  Call(const Bundle &bundle, std::string entry) : bundle(bundle.get()), entry(std::move(entry)) {}

  /// No strides means dense and row-major.
  Call &tensor(std::string name, const Buffer &buffer, std::string dtype,
               std::vector<int64_t> shape, std::vector<int64_t> strides = {},
               uint64_t byteOffset = 0) {
    if (!strides.empty() && strides.size() != shape.size())
      throw Error(IRON_ERROR_INVALID_ARGUMENT,
                  (entry + ": " + name + " needs one stride for each axis").c_str());
    iron_argument argument{};
    argument.buffer = buffer.get();
    argument.byte_offset = byteOffset;
    return set(argument, {std::move(name), std::move(dtype), std::move(shape), std::move(strides)});
  }

  /// A scalar or a const.
  template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number>>>
  Call &value(std::string name, Number number) {
    iron_argument argument{};
    if constexpr (std::is_floating_point_v<Number>) {
      argument.kind = IRON_ARGUMENT_FLOAT;
      argument.float_value = static_cast<double>(number);
    } else if constexpr (std::is_same_v<Number, bool> || std::is_signed_v<Number>) {
      argument.kind = std::is_same_v<Number, bool> ? IRON_ARGUMENT_BOOL : IRON_ARGUMENT_INT;
      argument.int_value = number;
    } else {
      argument.kind = IRON_ARGUMENT_UINT;
      argument.uint_value = number;
    }
    return set(argument, {std::move(name), {}, {}, {}});
  }
  Call &value(std::string name, std::string text) {
    iron_argument argument{};
    argument.kind = IRON_ARGUMENT_STRING;
    return set(argument, {std::move(name), std::move(text), {}, {}});
  }

  /// Valid until the call changes or moves.
  iron_call get() const noexcept {
    iron_call call{};
    call.struct_size = sizeof call;
    call.bundle = bundle;
    call.entry = entry.c_str();
    call.argument_count = arguments.size();
    call.arguments = arguments.data();
    return call;
  }

private:
  /// What an argument points to. It never changes, so copies of the call share it.
  struct Parts {
    std::string name, text;
    std::vector<int64_t> shape, strides;
  };

  Call &set(iron_argument argument, Parts given) {
    auto kept = std::make_shared<const Parts>(std::move(given));
    argument.struct_size = sizeof argument;
    argument.name = kept->name.c_str();
    (argument.kind == IRON_ARGUMENT_TENSOR ? argument.dtype : argument.string_value) =
        kept->text.c_str();
    argument.rank = kept->shape.size();
    argument.shape = kept->shape.data();
    argument.strides = kept->strides.empty() ? nullptr : kept->strides.data();
    size_t at = 0;
    while (at < parts.size() && parts[at]->name != kept->name)
      ++at;
    if (at == parts.size()) {
      arguments.reserve(at + 1); // So that both grow, or neither.
      parts.emplace_back();
      arguments.emplace_back();
    }
    parts[at] = std::move(kept);
    arguments[at] = argument;
    return *this;
  }

  const iron_bundle *bundle;
  std::string entry;
  std::vector<iron_argument> arguments;
  std::vector<std::shared_ptr<const Parts>> parts;
};

class Batch : public detail::Owner<iron_batch, iron_batch_release> {
public:
  using Owner::Owner;
  void add(const Call &call) {
    iron_call raw = call.get();
    check(iron_batch_add(get(), &raw));
  }
  void submit() { check(iron_batch_submit(get())); }
  /// These two return the GPU's time in seconds.
  double wait() { return timed(iron_batch_wait); }
  double run() { return timed(iron_batch_run); }

private:
  double timed(iron_status (*function)(iron_batch *, double *)) {
    double seconds = 0;
    check(function(get(), &seconds));
    return seconds;
  }
};

class Selection : public detail::Owner<iron_selection, iron_selection_release> {
public:
  using Owner::Owner;
  const iron_selection_info &info() const noexcept { return *iron_selection_get_info(get()); }
};

class Device : public detail::Owner<iron_device, iron_device_release> {
public:
  using Owner::Owner;
  static Device open(const iron_device_options *options = nullptr) {
    return Device(detail::create<iron_device>(iron_device_open, options));
  }
  const iron_device_info &info() const noexcept { return *iron_device_get_info(get()); }

  Buffer createBuffer(uint64_t size) {
    return Buffer(detail::create<iron_buffer>(iron_buffer_create, get(), size));
  }
  HostBuffer createHostBuffer(uint64_t size) {
    return HostBuffer(detail::create<iron_host_buffer>(iron_host_buffer_create, get(), size));
  }
  iron_memory_info queryMemory() const {
    iron_memory_info memory{};
    memory.struct_size = sizeof memory;
    check(iron_device_query_memory(get(), &memory));
    return memory;
  }
  Batch createBatch() { return Batch(detail::create<iron_batch>(iron_batch_create, get())); }
  Selection select(const Call &call) const {
    iron_call raw = call.get();
    return Selection(detail::create<iron_selection>(iron_select, get(), &raw));
  }
  void launch(const Call &call) {
    iron_call raw = call.get();
    check(iron_launch(get(), &raw));
  }
  void flush() { check(iron_device_flush(get())); }
  void wait() { check(iron_device_wait(get())); }
};

} // namespace iron

#endif // IRON_RUNTIME_HPP
