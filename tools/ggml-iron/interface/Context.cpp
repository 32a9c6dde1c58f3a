#include "interface/Context.h"

#include "ggml-impl.h"

namespace ggml_iron {

Context::Context(const iron::Bundle &bundle, const iron_device_info &info, size_t number,
                 ggml_backend_reg_t registry)
    : name("Iron" + std::to_string(number)), description(info.name),
      isIntegrated(std::string_view(info.type) == "integrated"),
      device{kDeviceInterface, registry, this}, bufferType{kBufferTypeInterface, &device, nullptr},
      bundle(bundle), index(info.index) {}

ggml_status Context::attempt(const char *action, Stakes stakes,
                             const std::function<void(OpenDevice &)> &work) noexcept {
  std::lock_guard lock(mutex);
  if (!lastingFailure.empty()) {
    if (stakes == Stakes::Reported)
      GGML_LOG_ERROR("%s: cannot %s after an earlier failure: %s\n", name.c_str(), action,
                     lastingFailure.c_str());
    return GGML_STATUS_FAILED;
  }
  try {
    if (!open)
      open.emplace(bundle, index);
    work(*open);
    return GGML_STATUS_SUCCESS;
  } catch (const std::exception &error) {
    GGML_LOG_ERROR("%s: cannot %s: %s\n", name.c_str(), action, error.what());
    const auto *own = dynamic_cast<const iron::Error *>(&error);
    iron_status status = own ? own->status() : IRON_ERROR_INTERNAL;
    if (stakes == Stakes::Silent || !open || status == IRON_ERROR_DEVICE_LOST)
      lastingFailure = error.what();
    return status == IRON_ERROR_OUT_OF_MEMORY ? GGML_STATUS_ALLOC_FAILED : GGML_STATUS_FAILED;
  }
}

void Context::release(const std::function<void(OpenDevice &)> &work) noexcept {
  std::lock_guard lock(mutex);
  if (open)
    work(*open);
}

} // namespace ggml_iron
