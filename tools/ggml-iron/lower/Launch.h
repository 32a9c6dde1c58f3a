// A call of one of the bundle's entries, whose buffers need not exist yet.

#ifndef GGML_IRON_LOWER_LAUNCH_H
#define GGML_IRON_LOWER_LAUNCH_H

#include "lower/View.h"

#include <string>
#include <variant>

namespace ggml_iron {

struct Argument {
  Argument(const char *name, const View &tensor) : name(name), value(tensor) {}
  Argument(const char *name, const std::optional<View> &tensor) : name(name) {
    if (tensor)
      value = *tensor;
  }
  Argument(const char *name, int64_t number) : name(name), value(number) {}
  Argument(const char *name, int number) : name(name), value(int64_t{number}) {}
  Argument(const char *name, float number) : name(name), value(number) {}
  Argument(const char *name, bool flag) : name(name), value(flag) {}
  /// A null `choice` leaves the const at its default.
  Argument(const char *name, const char *choice) : name(name) {
    if (choice)
      value = std::string_view(choice);
  }

  const char *name;
  std::variant<std::monostate, View, int64_t, float, bool, std::string_view> value;
};

using Arguments = std::vector<Argument>;

struct Launch {
  std::string entry;
  Arguments arguments;

  iron::Call call(const iron::Bundle &bundle) const;
  /// The same wherever its tensors may come to lie.
  iron::Call unplacedCall(const iron::Bundle &bundle) const;
  /// All that decides whether `unplacedCall` has a variant.
  std::string signature() const;
};

/// Adds the bytes of values that have no padding to a key.
template <typename... Values>
void appendBytes(std::string &key, const Values &...values) {
  (key.append(reinterpret_cast<const char *>(&values), sizeof values), ...);
}

} // namespace ggml_iron

#endif // GGML_IRON_LOWER_LAUNCH_H
