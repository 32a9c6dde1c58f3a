// What stands behind a ggml buffer, and where a tensor lies in it.

#ifndef GGML_IRON_DEVICE_MEMORY_H
#define GGML_IRON_DEVICE_MEMORY_H

#include "device/Device.h"

#include "ggml-impl.h"

#include <map>

namespace ggml_iron {

/// ggml wants an address for each buffer. Nothing follows it.
inline constexpr uintptr_t kBufferBase = 0x1000;

struct PackedRows {
  Packing packing;
  int64_t count;
};

struct Memory {
  iron::Buffer buffer;
  /// Its quantised tensors, by their offsets.
  std::map<int64_t, PackedRows> packed;
};

struct Place {
  /// Null, with an offset of 0, until the tensor is in one of the back end's buffers.
  Memory *memory;
  /// Of the tensor that owns the memory, so that a view's own offset is still to be added.
  int64_t ownerOffset;

  const iron::Buffer *buffer() const { return memory ? &memory->buffer : nullptr; }
};

Place placeOf(const ggml_tensor &tensor);

inline const ggml_tensor &ownerOf(const ggml_tensor &tensor) {
  return tensor.view_src ? *tensor.view_src : tensor;
}

/// Whether it writes to another tensor's memory. No edge leads from it to that one's other readers.
inline bool writesElsewhere(const ggml_tensor &node) {
  return node.view_src && !ggml_op_is_empty(node.op);
}

} // namespace ggml_iron

#endif // GGML_IRON_DEVICE_MEMORY_H
