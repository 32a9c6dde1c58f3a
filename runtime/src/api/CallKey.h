// The bytes by which the launch cache knows a call.

#ifndef IRON_RUNTIME_API_CALLKEY_H
#define IRON_RUNTIME_API_CALLKEY_H

#include "iron/runtime.h"

#include <array>
#include <string_view>

namespace iron::rt {

/// Holds all that the call's checks and plan can depend on. It is empty for a call that is
/// malformed, very long or from a newer header; those are checked afresh each time.
class CallKey {
public:
  explicit CallKey(const iron_call *call);
  std::string_view bytes() const { return {data.data(), size}; }

private:
  bool add(const iron_call &call);
  bool add(const iron_argument &argument);
  bool addBytes(const void *bytes, size_t count);
  bool addText(const char *text);
  template <typename Number>
  bool addNumber(Number number) {
    return addBytes(&number, sizeof number);
  }

  std::array<char, 4096> data;
  size_t size = 0;
};

} // namespace iron::rt

#endif // IRON_RUNTIME_API_CALLKEY_H
