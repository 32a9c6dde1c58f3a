#include "lower/Launch.h"

#include <algorithm>

namespace ggml_iron {
namespace {

/// No variant asks for more.
constexpr int64_t kAlignment = 16;

template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

iron::Call callOf(const Launch &launch, const iron::Bundle &bundle, bool isPlaced) {
  static const iron::Buffer nowhere(nullptr);
  iron::Call call(bundle, launch.entry);
  for (const Argument &argument : launch.arguments) {
    auto addTensor = [&](const View &view) {
      Shape strides(view.rank());
      std::ranges::transform(view.axes, strides.begin(), &Axis::stride);
      call.tensor(argument.name, isPlaced && view.buffer ? *view.buffer : nowhere,
                  std::string(view.dtype.name), view.shape(), strides, view.byteOffset);
    };
    std::visit(
        Overloaded{[](std::monostate) {}, addTensor,
                   [&](std::string_view choice) { call.value(argument.name, std::string(choice)); },
                   [&](auto number) { call.value(argument.name, number); }},
        argument.value);
  }
  return call;
}

} // namespace

iron::Call Launch::call(const iron::Bundle &bundle) const { return callOf(*this, bundle, true); }

iron::Call Launch::unplacedCall(const iron::Bundle &bundle) const {
  return callOf(*this, bundle, false);
}

std::string Launch::signature() const {
  std::string key = entry;
  auto addTensor = [&](const View &view) {
    key += view.dtype.name;
    appendBytes(key, view.byteOffset % kAlignment, view.rank());
    for (Axis axis : view.axes)
      appendBytes(key, axis);
  };
  for (const Argument &argument : arguments) {
    appendBytes(key, '\0', argument.name, static_cast<char>(argument.value.index()));
    std::visit(Overloaded{[](std::monostate) {}, addTensor,
                          [&](std::string_view choice) { key += choice; },
                          [&](auto number) { appendBytes(key, number); }},
               argument.value);
  }
  return key;
}

} // namespace ggml_iron
