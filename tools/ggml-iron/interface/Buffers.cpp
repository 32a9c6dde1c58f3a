// ggml's buffer type and buffers.

#include "interface/Context.h"

#include <cstring>

namespace ggml_iron {
namespace {

using enum Context::Stakes;

/// No device asks more of a binding's offset.
constexpr size_t kAlignment = 256;
/// Every device can allocate this much at once. A larger tensor gets a buffer to itself.
constexpr size_t kLargestBuffer = size_t{1} << 30;
constexpr size_t kMemsetBytes = 1 << 24;

Memory &memoryOf(ggml_backend_buffer_t buffer) { return *static_cast<Memory *>(buffer->context); }

PackedRows packedRows(const Packing &packing, const ggml_tensor &owner) {
  return {packing, static_cast<int64_t>(ggml_nbytes(&owner)) / packing.fileRowBytes};
}

void freeBuffer(ggml_backend_buffer_t buffer) {
  contextOf(buffer)->release([&](OpenDevice &open) {
    open.runner.forgetGraphs();
    open.transfers.forget(memoryOf(buffer));
    delete &memoryOf(buffer);
  });
}

ggml_status initTensor(ggml_backend_buffer_t buffer, ggml_tensor *tensor) {
  if (!tensor->view_src && ggml_is_quantized(tensor->type))
    contextOf(buffer)->attempt("place a tensor", Silent, [&](OpenDevice &open) {
      if (std::optional<Packing> packing = open.device.packingOf(*tensor))
        memoryOf(buffer).packed[placeOf(*tensor).ownerOffset] = packedRows(*packing, *tensor);
    });
  return GGML_STATUS_SUCCESS;
}

void setTensor(ggml_backend_buffer_t buffer, ggml_tensor *tensor, const void *data, size_t offset,
               size_t size) {
  contextOf(buffer)->attempt("write a tensor", Silent, [&](OpenDevice &open) {
    open.transfers.write(*tensor, offset, data, size);
  });
}

void memsetTensor(ggml_backend_buffer_t buffer, ggml_tensor *tensor, uint8_t value, size_t offset,
                  size_t size) {
  contextOf(buffer)->attempt("fill a tensor", Silent, [&](OpenDevice &open) {
    std::vector<uint8_t> bytes(std::min(size, kMemsetBytes), value);
    for (size_t done = 0; done < size; done += bytes.size())
      open.transfers.write(*tensor, offset + done, bytes.data(),
                           std::min(bytes.size(), size - done));
  });
}

void getTensor(ggml_backend_buffer_t buffer, const ggml_tensor *tensor, void *data, size_t offset,
               size_t size) {
  ggml_status status = contextOf(buffer)->attempt("read a tensor", Silent, [&](OpenDevice &open) {
    open.transfers.read(*tensor, offset, data, size);
  });
  // NaN in every float type, so that stale bytes never pass for a result.
  if (status != GGML_STATUS_SUCCESS)
    std::memset(data, 0xff, size);
}

bool copyTensor(ggml_backend_buffer_t buffer, const ggml_tensor *from, ggml_tensor *to) {
  bool isDone = false;
  if (contextOf(ownerOf(*from).buffer) == contextOf(buffer))
    contextOf(buffer)->attempt("copy a tensor", Silent,
                               [&](OpenDevice &open) { isDone = open.transfers.copy(*from, *to); });
  return isDone;
}

void clearBuffer(ggml_backend_buffer_t buffer, uint8_t value) {
  contextOf(buffer)->attempt("clear a buffer", Silent, [&](OpenDevice &open) {
    open.transfers.clear(memoryOf(buffer), value);
  });
}

constexpr ggml_backend_buffer_i kBufferInterface = {
    .free_buffer = freeBuffer,
    .get_base = [](ggml_backend_buffer_t) { return reinterpret_cast<void *>(kBufferBase); },
    .init_tensor = initTensor,
    .memset_tensor = memsetTensor,
    .set_tensor = setTensor,
    .get_tensor = getTensor,
    .cpy_tensor = copyTensor,
    .clear = clearBuffer,
    .reset = [](ggml_backend_buffer_t buffer) { memoryOf(buffer).packed.clear(); },
};

ggml_backend_buffer_t allocateBuffer(ggml_backend_buffer_type_t type, size_t size) {
  ggml_backend_buffer_t buffer = nullptr;
  Context::of(type->device).attempt("allocate a buffer", Reported, [&](OpenDevice &open) {
    auto *memory = new Memory{open.device.allocate(GGML_PAD(size, kAlignment))};
    buffer = ggml_backend_buffer_init(type, kBufferInterface, memory, size);
  });
  return buffer;
}

/// Repacked rows are padded.
size_t allocationSize(ggml_backend_buffer_type_t type, const ggml_tensor *tensor) {
  size_t size = ggml_nbytes(tensor);
  if (!tensor->view_src && ggml_is_quantized(tensor->type))
    Context::of(type->device).attempt("size a tensor", Silent, [&](OpenDevice &open) {
      if (std::optional<Packing> packing = open.device.packingOf(*tensor))
        size = std::max<size_t>(size, packedRows(*packing, *tensor).count * packing->rowBytes);
    });
  return size;
}

} // namespace

const ggml_backend_buffer_type_i kBufferTypeInterface = {
    .get_name =
        [](ggml_backend_buffer_type_t type) { return Context::of(type->device).name.c_str(); },
    .alloc_buffer = allocateBuffer,
    .get_alignment = [](ggml_backend_buffer_type_t) { return kAlignment; },
    .get_max_size = [](ggml_backend_buffer_type_t) { return kLargestBuffer; },
    .get_alloc_size = allocationSize,
};

Context *contextOf(ggml_backend_buffer_t buffer) {
  bool isOurs = buffer && buffer->iface.free_buffer == freeBuffer;
  return isOurs ? &Context::of(buffer->buft->device) : nullptr;
}

Place placeOf(const ggml_tensor &tensor) {
  const ggml_tensor &owner = ownerOf(tensor);
  if (!contextOf(owner.buffer) || !owner.data)
    return {nullptr, 0};
  return {&memoryOf(owner.buffer),
          static_cast<int64_t>(reinterpret_cast<uintptr_t>(owner.data) - kBufferBase)};
}

} // namespace ggml_iron
