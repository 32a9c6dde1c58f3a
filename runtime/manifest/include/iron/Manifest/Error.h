// The one exception of the manifest library and the runtime.

#ifndef IRON_MANIFEST_ERROR_H
#define IRON_MANIFEST_ERROR_H

#include "iron/runtime.h"

#include <stdexcept>
#include <string>

namespace iron::rt {

/// `what()` is written for the user.
class Error : public std::runtime_error {
public:
  Error(iron_status status, const std::string &message)
      : std::runtime_error(message), code(status) {}
  iron_status status() const { return code; }

private:
  iron_status code;
};

} // namespace iron::rt

#endif // IRON_MANIFEST_ERROR_H
