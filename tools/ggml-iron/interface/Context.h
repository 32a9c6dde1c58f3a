// What stands behind one of ggml's devices. Every call from ggml goes through `attempt`.

#ifndef GGML_IRON_INTERFACE_CONTEXT_H
#define GGML_IRON_INTERFACE_CONTEXT_H

#include "device/Transfers.h"
#include "graph/Runner.h"

#include "ggml-backend-impl.h"

#include <mutex>

namespace ggml_iron {

struct OpenDevice {
  OpenDevice(const iron::Bundle &bundle, uint32_t index) : device(bundle, index) {}

  Device device;
  Transfers transfers{device};
  Runner runner{device};
};

class Context {
public:
  Context(const iron::Bundle &bundle, const iron_device_info &info, size_t number,
          ggml_backend_reg_t registry);

  static Context &of(ggml_backend_dev_t device) { return *static_cast<Context *>(device->context); }

  /// What a failure leaves behind.
  enum class Stakes {
    /// ggml learns of it.
    Reported,
    /// ggml's function returns nothing, so from then on the tensors cannot be trusted. Every
    /// later call fails.
    Silent
  };
  /// Opens the device if this is its first use, and logs a failure.
  ggml_status attempt(const char *action, Stakes stakes,
                      const std::function<void(OpenDevice &)> &work) noexcept;
  /// For what frees memory, which goes on after a failure.
  void release(const std::function<void(OpenDevice &)> &work) noexcept;

  const std::string name, description;
  const bool isIntegrated;
  ggml_backend_device device;
  ggml_backend_buffer_type bufferType;

private:
  const iron::Bundle &bundle;
  const uint32_t index;
  std::recursive_mutex mutex;
  std::optional<OpenDevice> open;
  std::string lastingFailure;
};

extern const ggml_backend_device_i kDeviceInterface;
extern const ggml_backend_buffer_type_i kBufferTypeInterface;

/// Null if it is not one of this back end's.
Context *contextOf(ggml_backend_buffer_t buffer);
ggml_backend_t makeBackend(ggml_backend_dev_t device);

} // namespace ggml_iron

#endif // GGML_IRON_INTERFACE_CONTEXT_H
