// The launches that compute a graph, with the memory that they need beside its tensors.

#ifndef GGML_IRON_LOWER_PROGRAM_H
#define GGML_IRON_LOWER_PROGRAM_H

#include "device/Device.h"

#include <functional>
#include <map>

namespace ggml_iron {

/// A node, or one way to compute it, is not for this back end.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool holds, const char *otherwise) {
  if (!holds)
    throw Unsupported(otherwise);
}

using Entries = std::initializer_list<std::string_view>;

class Program {
public:
  explicit Program(Device &device) : device(device) {}
  Program(const Program &) = delete;

  /// Adds a call of the first entry that takes the arguments, if any does.
  bool tryLaunch(Entries entries, Arguments arguments);
  /// The same, but throws `Unsupported`.
  void launch(Entries entries, Arguments arguments);
  bool accepts(Entries entries, Arguments arguments);

  /// Earlier nodes' scratch is free from here on.
  void startNode();
  View scratch(DType dtype, const Shape &shape);
  /// Rewinding frees the scratch that was taken after the mark.
  int64_t scratchMark() const { return scratchEnd; }
  void rewindScratch(int64_t mark) { scratchEnd = mark; }

  /// A vector that the host gives.
  template <typename Element>
  View constant(DType dtype, const std::vector<Element> &values) {
    return constant(dtype, std::string(reinterpret_cast<const char *>(values.data()),
                                       values.size() * sizeof(Element)));
  }
  /// Adds a tensor's values, as they are at this point of the program, to a key. It may be null.
  void identify(const ggml_tensor *tensor, std::string &key);
  void noteWrite(const ggml_tensor &tensor);
  /// A tensor that nodes share. Only the first to ask for `key` has its function called.
  View shared(const std::string &key, const std::function<View()> &make);
  View shared(const std::string &key, DType dtype, const Shape &shape,
              const std::function<void(const View &)> &fill);

  int64_t scratchBytes() const { return scratchPeak; }
  int64_t ownBytes() const { return ownEnd; }
  /// Gives the program its memory. The device's scratch must be large enough by now.
  std::vector<iron::Call> place();

  Device &device;

private:
  View constant(DType dtype, const std::string &bytes);
  View reserve(DType dtype, const Shape &shape);
  std::optional<Launch> firstAccepted(Entries entries, Arguments arguments);

  std::vector<Launch> launches;
  std::string refusal;
  int64_t scratchEnd = 0, scratchPeak = 0, ownEnd = 0;
  iron::Buffer own{nullptr};
  std::map<std::string, int64_t> constantOffsets;
  std::map<std::string, View> sharedTensors;
  std::map<const ggml_tensor *, int64_t> writeCounts;
};

} // namespace ggml_iron

#endif // GGML_IRON_LOWER_PROGRAM_H
