// An open device with the bundle, and what is known of the two together.

#ifndef GGML_IRON_DEVICE_DEVICE_H
#define GGML_IRON_DEVICE_DEVICE_H

#include "lower/Launch.h"

#include "ggml.h"

#include <unordered_map>

namespace ggml_iron {

/// How the rows of a quantised type lie on the device, and in a file.
struct Packing {
  DType format;
  int64_t length, rowBytes, fileRowBytes;

  View rows(const iron::Buffer *buffer, int64_t byteOffset, int64_t count) const {
    return {buffer, byteOffset, format, {{count, rowBytes / format.bytes}, {length, 1}}};
  }
  std::string repackEntry() const { return "repack." + std::string(format.name); }
};

class Device {
public:
  Device(const iron::Bundle &bundle, uint32_t index);

  /// Why the bundle cannot run the launch here, or nothing if it can.
  const std::string &refusalOf(const Launch &launch);
  /// Of the tensor that owns this one's memory. Nothing if that holds a file's bytes as they are.
  std::optional<Packing> packingOf(const ggml_tensor &tensor);
  std::optional<Packing> packingOf(ggml_type type, int64_t length);
  /// Its bytes are unspecified.
  iron::Buffer allocate(uint64_t bytes);

  const iron::Bundle &bundle;
  iron::Device handle;
  const uint64_t largestBuffer;
  /// For what a node's launches pass one another. It is replaced when it has to grow.
  iron::Buffer scratch{nullptr};

private:
  std::unordered_map<std::string, std::string> refusals;
};

/// Whether IRON_GGML_TRACE asks for each launch, and each reason for declining a node.
bool isTracing();

} // namespace ggml_iron

#endif // GGML_IRON_DEVICE_DEVICE_H
