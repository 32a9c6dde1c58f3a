// What the C entry points share: handles, and the wall that exceptions stop at.

#ifndef IRON_RUNTIME_API_API_H
#define IRON_RUNTIME_API_API_H

#include "device/launch/Batch.h"
#include "iron/Manifest/Text.h"

namespace iron::rt {

/// An iron_device_info and the strings that it points to.
class DeviceInfo {
public:
  explicit DeviceInfo(const PhysicalDevice &device);
  DeviceInfo(const DeviceInfo &) = delete;
  DeviceInfo &operator=(const DeviceInfo &) = delete;

private:
  std::string name, type, driver, tierReason, json;

public:
  const iron_device_info info;
};

/// Records the exception in flight as this thread's last error.
iron_status noteFailure() noexcept;

template <typename Body>
iron_status guard(Body body) noexcept {
  try {
    body();
    checkValidation();
    return IRON_OK;
  } catch (...) {
    return noteFailure();
  }
}

template <typename Pointee>
Pointee &required(Pointee *pointer, const char *name) {
  if (!pointer)
    fail(IRON_ERROR_INVALID_ARGUMENT, name, " is NULL");
  return *pointer;
}

/// For a handle whose use reaches the driver.
template <typename Handle>
Handle &usable(Handle *handle, const char *name) {
  checkOwnDriver();
  return required(handle, name);
}

inline const char *requiredText(const char *text, const char *name) {
  return &required(text, name);
}

/// Sets `*result` to the unique_ptr that `make` returns, or to NULL on failure.
template <typename Handle, typename Make>
iron_status create(Handle **result, Make make) noexcept {
  return guard([&] {
    required(result, "the pointer for the result") = nullptr;
    std::unique_ptr<Handle> handle = make();
    checkValidation();
    *result = handle.release();
  });
}

/// A release has no status to fail with, so the layer's messages go to stderr.
void reportValidationMessages() noexcept;

template <typename Handle>
void release(Handle *handle) noexcept {
  delete handle;
  reportValidationMessages();
}

/// For a handle that holds part of a device. In a forked child, that is the parent's to free.
template <typename Handle>
void releaseFromDevice(Handle *handle) noexcept {
  if (!hasInheritedDriver())
    release(handle);
}

void checkStructSize(const void *given, size_t known, const char *name);

/// Copies a size-tagged struct. One from a newer header is fine while its extra fields are zero.
template <typename Struct>
Struct readStruct(const Struct *given, const char *name) {
  checkStructSize(&required(given, name), sizeof(Struct), name);
  return *given;
}

inline Settings readOptions(const iron_device_options *options) {
  return Settings::resolve(options ? readStruct(options, "iron_device_options")
                                   : iron_device_options{});
}

} // namespace iron::rt

struct iron_device {
  explicit iron_device(const iron::rt::Settings &settings)
      : shared(std::make_shared<iron::rt::Device>(settings)), info(shared->context.physical) {}

  std::shared_ptr<iron::rt::Device> shared;
  iron::rt::DeviceInfo info;
};

struct iron_buffer {
  std::shared_ptr<iron::rt::Buffer> shared;
};

struct iron_batch : iron::rt::Batch {
  using Batch::Batch;
};

struct iron_bundle {
  std::shared_ptr<const iron::rt::Bundle> shared;
  const uint64_t identity = iron::rt::newIdentity();
  /// Made when it is first asked for, since it can be tens of megabytes.
  mutable std::string manifestText;
  mutable std::mutex manifestMutex;
  std::vector<iron_entry_info> entries;
  /// What `entries` point to. A deque's elements never move.
  std::deque<std::string> strings;
  std::deque<std::vector<const char *>> stringLists;
  std::deque<iron_parameter_info> parameters;
  std::deque<std::vector<const iron_parameter_info *>> parameterLists;
};

#endif // IRON_RUNTIME_API_API_H
