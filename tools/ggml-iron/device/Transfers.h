// Bytes to and from tensors. Callers see a file's layout, whatever the device holds.

#ifndef GGML_IRON_DEVICE_TRANSFERS_H
#define GGML_IRON_DEVICE_TRANSFERS_H

#include "device/Memory.h"

namespace ggml_iron {

class Transfers {
public:
  explicit Transfers(Device &device) : device(device) {}

  /// `data` is free on return. A small write waits for `finishWrites`.
  void write(const ggml_tensor &tensor, size_t offset, const void *data, size_t size);
  void read(const ggml_tensor &tensor, size_t offset, void *data, size_t size);
  /// Between tensors of one layout. False for quantised ones, whose rows may be packed differently.
  bool copy(const ggml_tensor &from, const ggml_tensor &to);
  void clear(Memory &memory, uint8_t value);

  /// Sends the small writes in one upload, since each upload is a round trip to the device.
  void finishWrites();
  /// Before the memory is freed.
  void forget(const Memory &memory);

private:
  struct SmallWrite {
    Memory *memory;
    int64_t offset, sourceOffset, size;
  };

  void writeRows(const View &rows, const Packing &packing, const char *bytes);
  void readRows(const View &rows, const Packing &packing, char *bytes);
  void launch(const Launch &launch);
  void copyBytes(const iron::Buffer &from, int64_t fromOffset, const iron::Buffer &to,
                 int64_t toOffset, int64_t size);

  Device &device;
  std::vector<SmallWrite> smallWrites;
  std::string smallBytes;
  iron::Buffer inbox{nullptr};
};

} // namespace ggml_iron

#endif // GGML_IRON_DEVICE_TRANSFERS_H
